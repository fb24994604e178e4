"""Putting nodes on the agenda, within the number of rounds that each loop may run at a time."""

from spider_coordinator.language.plan import Node
from spider_coordinator.model.runs import NodeRow, Progress
from spider_coordinator.model.statuses import Awaits, Status
from spider_coordinator.services.runs.live_run import LiveRun, weight
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import runs


def add_node(
    unit: UnitOfWork,
    run: LiveRun,
    planned: Node,
    parent: NodeRow | None,
    *,
    streak: int,
    branch: int = 0,
    round_number: int | None = None,
) -> NodeRow:
    node = run.make(planned, parent, branch, round_number)
    node.streak = streak
    _admit(unit, run, node)
    return node


def begin_again(unit: UnitOfWork, run: LiveRun, node: NodeRow, *, tries: int = 1, delay_seconds: float = 0) -> None:
    """Give the node a new attempt."""
    fresh = {"attempt_id": None, "failure": None, "finished_at": None, "delegating": False, "streak": 0}
    run.change(node, attempt=node.attempt + 1, tries=tries, status=Status.SUCCEEDED, awaits=None, **fresh)
    if delay_seconds:
        sleep(unit, run, node, Awaits.BEGIN, unit.now + delay_seconds)
    else:
        _admit(unit, run, node)


def sleep(unit: UnitOfWork, run: LiveRun, node: NodeRow, awaits: Awaits, until: float) -> None:
    run.change(node, status=Status.WAITING, awaits=awaits, wake_at=until, streak=0)
    unit.wake_clock(until)


def progress_of(node: NodeRow | None) -> Progress:
    assert node and node.progress, "a node with children has made them"
    return node.progress


def _has_room(run: LiveRun, loop: NodeRow | None) -> bool:
    planned = run.planned(loop).loop if loop else None
    return planned is not None and progress_of(loop).active < planned.parallel


def _admit(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    """Retried rounds wait for their turn: the rounds of a plain loop share variables, and must never overlap."""
    rounds = [each for each in run.outwards(node) if each.round is not None]
    if all(weight(each).live or _has_room(run, run.parent(each)) for each in rounds):
        run.change(node, status=Status.RUNNING, awaits=Awaits.BEGIN)
        unit.agenda.append((run, node))
        return
    run.change(node, status=Status.WAITING, awaits=Awaits.TURN)
    for each in rounds:
        if loop := run.parent(each):
            progress_of(loop).turn_key = min(progress_of(loop).turn_key, each.key)
            run.change(loop)


def fill_loop(unit: UnitOfWork, run: LiveRun, loop: NodeRow) -> None:
    """Start rounds while there is room: first those that wait for their turn, then new ones."""
    progress = progress_of(loop)
    while loop.tally.for_turn and _has_room(run, loop) and (waiting := _next_in_line(run, loop)):
        for node in [waiting, *(run.open_nodes(run.below(waiting)) if waiting.delegating else ())]:
            if node.awaits is Awaits.TURN:
                _admit(unit, run, node)
        if not weight(waiting).live:  # a loop further out has no room
            break
    while progress.made < progress.rounds and _has_room(run, loop) and not (progress.paused or loop.tally.for_turn):
        add_node(unit, run, run.planned(loop), loop, streak=loop.streak + 1, round_number=progress.made)
        progress.made += 1
    run.change(loop)


def _next_in_line(run: LiveRun, loop: NodeRow) -> NodeRow | None:
    progress = progress_of(loop)
    run.save()
    while candidates := runs.rounds_not_final(run.connection, run.row.id, loop.key, progress.turn_key):
        for candidate in map(run.adopt, candidates):
            if weight(candidate).for_turn and not weight(candidate).live:
                progress.turn_key = candidate.key
                return candidate
            progress.turn_key = candidate.key + 1
    return None
