"""What a case expects of a run that it plays again. It leaves out whatever would differ from one time to the next."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json

from spider_coordinator.engine import scopes
from spider_coordinator.engine.failures import counting_failures
from spider_coordinator.language.formulas import Formula, scalars
from spider_coordinator.language.plan import END, RUN, START, Node, ParallelStep, Plan, SetStep
from spider_coordinator.model.statuses import Status
from spider_coordinator.services.cases.stand_ins import KINDS, is_skipped, runs_for_real
from spider_coordinator.services.cases.story import Story, Visit
from spider_coordinator.services.cases.timing import is_concurrent

_READS_CLOCK = re.compile(r"\b(now|today)\s*\(")
_LONGEST_VALUE = 1000  # A longer one is hardly read, and is most often an output that the case has already.


def expectations(story: Story, masked: set[str]) -> dict[str, Any]:
    """`masked` are the variables that get another value in the test, since the real one holds a secret."""
    plan, parents = story.run.plan, {visit.row.parent_key for visit in story.visits}
    ran = [
        visit
        for visit in story.visits
        if visit.is_in_file
        and not is_skipped(visit)
        and (not visit.row.is_loop or (visit.error and visit.row.key not in parents))
    ]
    counts = Counter(visit.node.id for visit in ran)
    in_order = dict.fromkeys(visit.node.id for visit in ran if not _may_overtake(visit.node, plan))
    in_file = dict.fromkeys(
        node.id for node in plan.nodes.values() if "/" not in node.id and node.id not in (START, END)
    )
    unsteady = _unsteady(story, masked)
    latest = {(each.scope, each.name): each for each in story.writes}

    def values(scope: int, names: Iterable[str]) -> dict[str, Any]:
        found = [each for name in names if (each := latest.get((scope, name))) and each.characters <= _LONGEST_VALUE]
        return {each.name: from_json(story.run.records.written(each.number)) for each in found}

    outputs = [name for name, formula in plan.outputs.items() if not _is_unsteady(formula, unsteady)]
    expect = {
        "status": story.status and story.status.value,
        "failure": _failure(story),
        "ran": list(in_order),
        "times": {name: count for name, count in counts.items() if count > 1 or name not in in_order},
        "not_ran": [name for name in in_file if name not in counts],
        "variables": values(scopes.RUN_SCOPE, sorted({*plan.variables, *plan.written_names} - unsteady)),
        "outputs": values(scopes.OUTPUTS_SCOPE, outputs) if story.status is Status.SUCCEEDED else None,
    }
    unknown = ("not_ran", "variables") if story.was_moved else ()  # The plan may have more than that version had.
    return {key: value for key, value in expect.items() if value and key not in unknown}


def failed_visit(story: Story) -> Visit | None:
    """Return a failure that counted when the story ended."""
    run, last = story.run, {visit.row.key: visit for visit in story.visits}
    if story.stepped_in_at is None and story.status is not Status.ABORTED:
        return next((last[node.key] for node in counting_failures(run, None) if node.key in last), None)
    failed = [each for each in last.values() if each.error and each.is_finished]
    if story.stepped_in_at is None:
        return next((each for each in reversed(failed) if each.error == run.row.message), None)
    unhandled = [each for each in failed if not any(around.excused for around in run.outwards(each.row))]
    return unhandled[-1] if story.status is Status.FAILED and len({each.node.id for each in unhandled}) == 1 else None


def _failure(story: Story) -> dict[str, str] | None:
    if (visit := failed_visit(story)) is None or "/" in visit.node.id:
        return None
    code = visit.row.failure.code if visit.row.failure and visit.number == visit.row.attempt else None
    return {"node": visit.node.id} | ({"code": code} if code else {})


def _may_overtake(node: Node, plan: Plan) -> bool:
    """Whether it may begin at the same moment as a node of another branch, round or undoing."""
    return any(
        (isinstance(each.step, ParallelStep) and each is not node)
        or (each.loop and each.loop.parallel > 1 and each is not node)
        or ("/" in each.id and is_concurrent(plan))
        for each in node.outwards()
    )


def _is_unsteady(formula: Formula | None, names: set[str]) -> bool:
    if formula is None:
        return False
    return bool(formula.names & names) or any(_READS_CLOCK.search(each.text) for _, each in scalars(formula.tree))


def _unsteady(story: Story, masked: set[str]) -> set[str]:
    """Return the variables that may follow from the clock, an id or a secret."""
    plan, names = story.run.plan, set(masked)
    names |= set() if plan.has_variable_named_run else {RUN}
    real = {visit.node.id for visit in story.visits if runs_for_real(visit)}
    flows: list[tuple[list[str], list[Formula | None], list[str]]] = [
        ([name], [each], []) for name, each in plan.variables.items()
    ]
    for node in plan.nodes.values():
        outputs = [each.variable.text for each in node.outputs]
        flows += [([name], [each], []) for name, each in node.step.own_variables().items()]
        flows += [([node.loop.item], [node.loop.over], [])] if node.loop else []
        if isinstance(node.step, SetStep):
            flows += [([name], [each], []) for name, each in node.step.values.items()]
        elif node.lists:
            flows += [([each.variable.text], [], [each.source.text]) for each in node.outputs]
        elif node.id in real:
            flows.append((outputs, list(node.step.formulas()), []))
        elif node.step.kind not in KINDS:  # It gives the id of a run or message.
            names.update(outputs)
        # A failure's message often names a run or a time.
        names.update(each.variable.text for each in node.on_error if each.variable)
    while (
        more := {
            name
            for written, formulas, read in flows
            if names.intersection(read) or any(_is_unsteady(each, names) for each in formulas)
            for name in written
        }
        - names
    ):
        names |= more
    return names
