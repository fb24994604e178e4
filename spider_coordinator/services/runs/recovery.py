"""What a person can do to a run. Each command refuses, with Conflict, a run or node whose status forbids it."""

from collections.abc import Iterable
from contextlib import suppress
from types import MappingProxyType
from typing import Any

from spider_coordinator.language.plan import END, POLL, START
from spider_coordinator.model.errors import Conflict, Invalid
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import FINAL, Status
from spider_coordinator.services.runs import flow, starting
from spider_coordinator.services.runs.live_run import LiveRun, weight
from spider_coordinator.services.runs.scheduling import add_node, begin_again
from spider_coordinator.services.runs.scopes import RUN_SCOPE
from spider_coordinator.services.runs.withdrawal import discard_children, end_attempt, withdraw
from spider_coordinator.services.triggers.firing import require_no_poll
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import runs, variables
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.values import BadValue, encode_values
from spider_sdk.contracts.work import Cause, Failure, Level

_NOT_FINAL = frozenset(Status) - FINAL
_NEEDED = MappingProxyType(
    {
        "Retry": (Status.FAILED,),
        "Start now": (Status.SCHEDULED,),
        "Reschedule": (Status.SCHEDULED,),
        "Editing variables": (Status.FAILED,),
        "Abort": _NOT_FINAL,
        "Retry node": _NOT_FINAL,
        "Retry from here": (Status.FAILED, Status.RUNNING_WITH_ERRORS),
        "Cancel node": _NOT_FINAL,
    }
)
_CANCELLED = Failure(message="Node cancelled by user", cause=Cause.CANCELLED)


def start_now(unit: UnitOfWork, run: LiveRun) -> None:
    _require(run, "Start now")
    starting.start_now(unit, run)


def reschedule(unit: UnitOfWork, run: LiveRun, start_at: float) -> None:
    _require(run, "Reschedule")
    starting.schedule(unit, run, start_at)


def edit_variables(unit: UnitOfWork, run: LiveRun, values: dict[str, Any]) -> None:
    _require(run, "Editing variables")
    known = run.plan.variable_names
    for name in values:
        if name not in known:
            if owner := next((node for node in run.plan.nodes.values() if node.owns(name)), None):
                raise Invalid(
                    f"'{owner.name}' has '{name}' to itself, so it cannot be edited. Edit the variable that it comes "
                    "from, and use Retry from here on an earlier node."
                )
            raise Invalid(f"The run has no variable '{name[:100]}'.{hint(name, known)}")
    try:
        encoded = encode_values(values, unit.limits.values)
    except BadValue as error:
        raise Invalid(f"The value is not valid. {error}") from None
    for name, text in encoded.items():
        run.journal(RUN_SCOPE, name, text, None)
        run.log(None, Level.INFORMATION, f"Variable {name} was edited")
    starting.link_files(run, values)


def abort(unit: UnitOfWork, run: LiveRun, stop: bool) -> None:
    _require(run, "Abort")
    withdraw(unit, run, run.below(None), "The run was aborted", replace=False, stop=stop)
    run.log(None, Level.INFORMATION, "The run was aborted")
    run.row.status, run.row.due_at, run.row.finished_at = Status.ABORTED, None, unit.now


def retry(unit: UnitOfWork, run: LiveRun) -> None:
    _require(run, "Retry")
    run.log(None, Level.INFORMATION, "The run is retried")
    _retry_each(unit, run, flow.counting_failures(run, None))


def retry_node(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    _require_retriable(run, node)
    _retry_each(unit, run, flow.counting_failures(run, node))


def cancel_node(unit: UnitOfWork, run: LiveRun, node: NodeRow, stop: bool) -> None:
    _require_cancellable(run, node)
    if node.status is Status.FAILED and node.round is not None:
        run.log(node, Level.INFORMATION, f"{run.title(node)} was cancelled by user, and is dropped from its loop")
        if block := _block_to_restart(run, node):
            run.log(block, Level.WARNING, f"{run.title(block)} goes on without what was kept for it before the failure")
        _reopen(run, run.outwards(run.parent(node)))
        run.change(node, excused=True)
        flow.settle(unit, run, run.parent(node), 0)
        return
    unfinished = [each for each in [node, *run.open_nodes(run.below(node))] if each.status is not Status.FAILED]
    if node.delegating:
        run.change(node, failure=_CANCELLED)
    for each in unfinished:
        if each.delegating and each.progress:
            each.progress.paused = True  # or a loop would go on past its cancelled round
            run.change(each)
    leaves = [each for each in unfinished if not each.delegating]
    for leaf in leaves:
        flow.mark_failed(unit, run, leaf, _CANCELLED, stop)
    for parent in dict.fromkeys(map(run.parent, leaves)):
        flow.settle(unit, run, parent, 0)


def retry_from_here(unit: UnitOfWork, run: LiveRun, node: NodeRow, restore_variables: bool) -> None:
    _require_repeatable(run, node)
    first = run.block(node) or node
    first = next((each for each in run.outwards(first) if each.is_loop), first)
    around = list(run.outwards(run.parent(first)))
    # What followed from it: the rest of its own list, and of each list whose node around it had already ended.
    spans = [runs.Span(run.row.id, first.parent_key, first.branch, first.key)]
    spans += [
        runs.Span(run.row.id, each.parent_key, each.branch, each.key + 1) for each in around if each.round is None
    ]
    run.log(None, Level.INFORMATION, f"The run is retried from {run.title(first)}")
    for span in spans:
        withdraw(unit, run, span, "The node was replaced", replace=True)
    if restore_variables:
        variables.undo(run.connection, spans, [each.key for each in around], first.first_write)
        run.values.clear()
        run.log(None, Level.INFORMATION, f"The variables are restored to before {run.title(first)}")
    excused = [each for each in around if each.excused]
    for each in around:
        run.change(each, delegating=True, excused=False, awaits=None, wake_at=None)
    _reopen(run, around)
    add_node(unit, run, run.planned(first), run.parent(first), branch=first.branch, streak=0)
    if excused:
        _resume_withdrawn(unit, run, excused[-1])
    flow.settle(unit, run, run.parent(first), 0)


def possible_on_run(status: Status) -> list[str]:
    """The commands that would not be refused, each named as in its route."""
    names = {"retry": "Retry", "start-now": "Start now", "reschedule": "Reschedule", "variables": "Editing variables"}
    return [name for name, command in (names | {"abort": "Abort"}).items() if status in _NEEDED[command]]


def possible_on_node(run: LiveRun, node: NodeRow) -> list[str]:
    """Likewise. It changes nothing."""
    guards = {"retry": _require_retriable, "retry-from-here": _require_repeatable, "cancel": _require_cancellable}
    possible = []
    for name, require in guards.items():
        with suppress(Conflict):
            require(run, node)
            possible.append(name)
    return possible


def _require(run: LiveRun, command: str) -> None:
    if run.row.status not in (statuses := _NEEDED[command]):
        needed = "not final" if statuses is _NOT_FINAL else " or ".join(statuses)
        raise Conflict(f"{command} needs a run that is {needed}; this one is {run.row.status}.")


def _require_counting(run: LiveRun, node: NodeRow) -> None:
    if node.replaced:
        raise Conflict(f"'{run.title(node)}' was replaced, and no longer counts.")
    if excused := next((each for each in run.outwards(node) if each.excused), None):
        how = "the run went on by on_error" if excused.round is None else "it was dropped from its loop"
        raise Conflict(f"'{run.title(excused)}' no longer counts: {how}.")


def _require_retriable(run: LiveRun, node: NodeRow) -> None:
    _require(run, "Retry node")
    _require_counting(run, node)
    if not weight(node).failed:
        raise Conflict(f"Only a failed node can be retried; '{run.title(node)}' is {node.status}.")


def _require_cancellable(run: LiveRun, node: NodeRow) -> None:
    _require(run, "Cancel node")
    _require_counting(run, node)
    if node.status is Status.SUCCEEDED or (node.status is Status.FAILED and node.round is None):
        around = next((each for each in run.outwards(node) if each.round is not None and weight(each).failed), None)
        advice = f" To drop its round, cancel node {around.key}." if around else ""
        raise Conflict(
            f"Only a failed round, or a node that runs or waits, can be cancelled; '{run.title(node)}' is "
            f"{node.status}.{advice}"
        )


def _require_repeatable(run: LiveRun, node: NodeRow) -> None:
    _require(run, "Retry from here")
    title = run.title(node)
    if node.node_id in (START, END):
        raise Conflict("Retry from here is not possible on the start and end events.")
    if node.replaced:
        raise Conflict(f"'{title}' was replaced, and no longer counts.")
    if node.status is not Status.SUCCEEDED:
        advice = " Use Retry node." * (node.status is Status.FAILED)
        raise Conflict(f"Retry from here needs a node that succeeded; '{title}' is {node.status}.{advice}")
    failures = flow.counting_failures(run, None)
    seems_later = (node.finished_at or 0) > max(each.finished_at or 0 for each in failures)
    # The log has the true order, also if the clock was set back in between.
    if seems_later and runs.last_to_finish(run.connection, run.row.id, [node, *failures]) in (node.key, None):
        raise Conflict(
            f"Retry from here needs a node that had succeeded by the time of the failure; '{title}' had not."
        )


def _block_to_restart(run: LiveRun, node: NodeRow) -> NodeRow | None:
    """The same_agent block around the node, if it has let go of its agent and so of what was kept there."""
    block = run.block(node)
    return block if block and not block.tally.live else None


def _reopen(run: LiveRun, nodes: Iterable[NodeRow]) -> None:
    for node in nodes:
        if node.progress:
            node.progress.paused = False
        run.change(node, finished_at=None, failure=None)


def _resume_withdrawn(unit: UnitOfWork, run: LiveRun, within: NodeRow) -> None:
    """An `on_error` is taken back, so the forms that were withdrawn for it must be answered after all."""
    run.save()
    aborted = [run.adopt(node) for node in runs.aborted_nodes(run.connection, run.below(within))]
    aborted = [node for node in aborted if not any(each.excused for each in run.outwards(node))]
    parents = {each.key for node in aborted for each in run.outwards(run.parent(node))}
    for node in aborted:
        _reopen(run, run.outwards(node))
        if node.key in parents:
            run.change(node, delegating=True)
        else:
            begin_again(unit, run, node)


def _retry_each(unit: UnitOfWork, run: LiveRun, failed: list[NodeRow]) -> None:
    if run.plan.trigger and run.plan.trigger.kind == POLL:
        require_no_poll(unit, run.row.trigger_id or "")
    targets = {(_block_to_restart(run, node) or node): node for node in failed}
    # In the order of the run's tree, so that the rounds of a loop are retried in item order.
    for target in sorted(targets, key=lambda node: [each.key for each in run.outwards(node)][::-1]):
        if target is not targets[target]:
            end_attempt(unit, run, target, f"Node '{run.title(targets[target])}' failed")
            discard_children(unit, run, target)
        _reopen(run, run.outwards(run.parent(target)))
        begin_again(unit, run, target)
    for parent in dict.fromkeys(map(run.parent, targets)):
        flow.settle(unit, run, parent, 0)
