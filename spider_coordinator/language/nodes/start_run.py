"""A node that starts a run of a process, and does not wait for it."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, OUTPUTS, NodeKind
from spider_coordinator.model.schemas import Fields
from spider_coordinator.model.times import parse_moment

_START_RUN = keys.section(
    Key("process", keys.NAME, "The process whose latest version is started", required=True),
    Key("parameters", keys.ENTRIES, "`parameter: value`"),
    Key("start_at", keys.formula("string"), "The time at which the run starts; by default now"),
)


def _read(node: plan.Node, values: Values) -> plan.Step:
    start = values["start_run"]
    process, parameters = start["process"], start["parameters"]
    if process is None:
        return plan.EventStep()
    return plan.StartRunStep(process, values.reader.formulas(parameters), parameters.key_places, start["start_at"])


def _check(checker: Checker, node: plan.Node, step: plan.StartRunStep) -> None:
    checker.time(step.start_at, parse_moment)
    checker.outputs(node, ["id"])
    name, place = step.process
    if name == checker.process.name:
        parameters: Fields | None = checker.process.parameters
    elif checker.context.parameters_of is None:
        return
    else:
        parameters = checker.context.parameters_of(name)
    if parameters is None:
        # If this were an error, two processes that start each other could never be published.
        checker.findings.warn(place, f"No process '{name}' is published yet.")
    else:
        checker.fields(parameters, "parameter", step.parameters, step.parameter_places, place)


KIND = NodeKind(
    Key("start_run", _START_RUN, "[Starts another run](#waiting-and-starting-other-runs)"),
    (NEXT, LOOP, OUTPUTS),
    _read,
    {plan.StartRunStep: _check},
)
