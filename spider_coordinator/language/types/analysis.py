"""Goes through a process and those that it calls, and words what was found."""

from spider_coordinator.language.checker import CheckContext
from spider_coordinator.language.document import Place
from spider_coordinator.language.expressions.errors import shorten
from spider_coordinator.language.plan import CallStep, Plan
from spider_coordinator.language.reader import MOST_PROBLEMS, Findings
from spider_coordinator.language.types.contracts import Contracts
from spider_coordinator.language.types.flow import follow
from spider_coordinator.language.types.sites import Survey
from spider_coordinator.language.types.triggers import check_trigger
from spider_coordinator.language.types.work import OutOfWork, Work
from spider_coordinator.model.limits import Limits

_MOST_CALL_DEPTH = 5
_WORK_OF_WORDING = 100  # Looking for a near miss is what takes the time.


def check_types(process: Plan, context: CheckContext, findings: Findings, limits: Limits) -> None:
    """Warn of each value that may not fit its use. A place that has an error already is passed over."""
    faulty = {Place(each.line, each.column) for each in findings.problems if each.severity == "error"}
    said = set[tuple[Place, str]]()
    try:
        survey = survey_of(process, context, limits)
        for node, place, subject, source, cause in sorted(survey.findings, key=lambda each: each.place):
            survey.contracts.work.spend(_WORK_OF_WORDING)
            if place in faulty or not (text := cause()) or (place, text) in said:
                continue
            said.add((place, text))
            within = f", in ${{{shorten(source.strip(), 80)}}}" if source else ""
            with findings.about(node):
                findings.warn(place, f"{subject}{within}: {text}")
            if len(said) == MOST_PROBLEMS:
                return
    except OutOfWork:
        findings.warn(
            Place(1, 1),
            f"Checking the types takes more than the limit type_check_work, {limits.type_check_work:,}, so it is "
            "not complete. Split the process, or raise the limit.",
        )


def survey_of(process: Plan, context: CheckContext, limits: Limits) -> Survey:
    """Raises OutOfWork."""
    survey = Survey(process, Contracts(context, Work(limits.type_check_work)))
    survey.contracts.process_outputs[process.name] = {}
    _learn_calls(process, survey.contracts, _MOST_CALL_DEPTH)
    follow(survey)
    for trigger in process.triggers.values():
        check_trigger(survey, trigger)
    return survey


def _learn_calls(process: Plan, contracts: Contracts, depth: int) -> None:
    """Work out the outputs of the processes that it calls. Those of calls that lead in a circle stay unknown."""
    for node in process.nodes.values() if depth else ():
        if isinstance(node.step, CallStep) and node.outputs:
            name = node.step.process.text
            if name not in contracts.process_outputs and (called := contracts.plan(name)):
                contracts.process_outputs[name] = {}
                _learn_calls(called, contracts, depth - 1)
                contracts.process_outputs[name] = follow(Survey(called, contracts))
