"""Why a run cannot go on in another version. Each line names a node and, where there is one, the remedy."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from spider_coordinator.engine.counterparts import Counterparts
from spider_coordinator.engine.nodes import activity
from spider_coordinator.engine.requirements import Part
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.ways_ahead import WaysAhead
from spider_coordinator.language.plan import ActivityStep, Node
from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits, Status

_MOST_LINES = 20


def refusal(version: int, *lines: str) -> Conflict:
    return Conflict("\n".join([f"The run cannot move to version {version}, and nothing was changed.", *lines]))


def require_none(
    run: Run, version: int, counterparts: Counterparts, open_rows: Sequence[NodeRow], succeeded: Collection[str]
) -> WaysAhead:
    _refuse(version, _without_counterpart(run, version, counterparts, open_rows))
    ways, at_work = WaysAhead(counterparts, open_rows), _at_work(run, counterparts, open_rows)
    _refuse(version, chain(_done_twice(run, ways, succeeded), at_work))
    return ways


def _refuse(version: int, obstacles: Iterator[str]) -> None:
    if lines := dict.fromkeys(islice(obstacles, _MOST_LINES)):
        raise refusal(version, *lines)


def _named(node: Node) -> str:
    return f"'{node.name}'" if node.name == node.id or "/" in node.id else f"'{node.name}' ({node.id})"


def _without_counterpart(run: Run, version: int, counterparts: Counterparts, rows: Sequence[NodeRow]) -> Iterator[str]:
    """What is inside such a node has none either, which says nothing more."""
    for row in rows:
        is_outermost = (parent := run.parent(row)) is None or counterparts.of(parent.node_id)
        if is_outermost and (why := counterparts.why_none(row.node_id)):
            state = "has failed" if row.status is Status.FAILED else "is open"
            yield f"{_named(run.planned(row))} {state}, and version {version} {why}"


def _done_twice(run: Run, ways: WaysAhead, succeeded: Collection[str]) -> Iterator[str]:
    def named(node_id: str) -> str:
        return _named(run.plan.nodes[node_id])

    told = set()
    for done, at in ways.repeated(succeeded):
        if done not in told:
            told.add(done)
            yield (
                f"{named(done)} has succeeded, and would lie ahead of the run again, which is at {named(at)}. "
                "Publish a version that keeps it behind."
            )
    for one, other in ways.merged():
        yield f"{named(one)} and {named(other)} are open in two branches, which that version makes into one."


def _at_work(run: Run, counterparts: Counterparts, rows: Sequence[NodeRow]) -> Iterator[str]:
    """An agent goes on with what it was given, so the new version must be able to take what comes of that."""
    for row in rows:
        old, new = run.planned(row), counterparts.of(row.node_id)
        assert new
        if row.is_loop:
            continue
        has_begun = row.status is Status.RUNNING and row.attempt_id and row.awaits is not Awaits.BEGIN
        if has_begun and isinstance(old.step, ActivityStep):
            if lack := _lack_in_result(run, row, new):
                yield f"{_named(old)} is running on an agent, and {lack}. Wait until it has ended, or cancel it."
        elif old.same_agent and _may_hold_agent(row) and not _needs(new) <= _needs(old):
            yield (
                f"{_named(old)} holds an agent, and would get other activities or demands. "
                "Wait until it has ended, or cancel it."
            )


def _lack_in_result(run: Run, row: NodeRow, new: Node) -> str | None:
    assert isinstance(new.step, ActivityStep)
    running, wanted = activity.step_of(run, row).reference, new.step.reference
    if (running.module, running.activity) != (wanted.module, wanted.activity):
        return f"would become {wanted.module}/{wanted.activity}"
    given = activity.offer_of(run, row).outputs.names
    lacking = (each.source.text for each in new.outputs if each.source.text not in given)
    return next((f"will not give the output '{name}'" for name in lacking), None)


def _may_hold_agent(block: NodeRow) -> bool:
    """The row also stands for the other rounds that have its status, and one of those may hold an agent."""
    return bool(block.progress and (block.progress.agent_id or block.status in (Status.RUNNING, Status.WAITING)))


def _needs(block: Node) -> set[str]:
    return {Part.of(each).model_dump_json() for each in block.inwards() if isinstance(each.step, ActivityStep)}
