"""What follows when a node succeeds or fails."""

from collections.abc import Mapping
from contextlib import suppress

from pydantic_core import to_json

from spider_coordinator.language.plan import END, ActivityStep, Retry
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Status
from spider_coordinator.model.times import LONGEST_SECONDS
from spider_coordinator.services.runs import scopes
from spider_coordinator.services.runs.live_run import LiveRun, weight
from spider_coordinator.services.runs.scheduling import add_node, begin_again, fill_loop
from spider_coordinator.services.runs.withdrawal import discard_children, end_attempt, release_agent, withdraw_forms
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import variables
from spider_sdk.contracts.values import BadValue, cut, too_large
from spider_sdk.contracts.work import Cause, Failure, Level

_BY_LINE = ("Activity input is not valid\n", "Activity output is not valid\n")


def final(message: str) -> Failure:
    """A failure that trying again, with nothing changed, would not mend."""
    return Failure(message=message, cause=Cause.FINAL)


def retry_delay(retry: Retry | None, tries: int, causes: set[Cause]) -> float | None:
    """The seconds until the next automatic attempt, or None if there is none."""
    if retry is None or tries >= retry.attempts:
        return None
    if not causes <= ({Cause.ACTIVITY, Cause.TIMEOUT} if retry.after_timeout else {Cause.ACTIVITY}):
        return None
    return min(retry.delay_seconds * retry.backoff ** min(tries - 1, 100), LONGEST_SECONDS)


def succeed(
    unit: UnitOfWork, run: LiveRun, node: NodeRow, outputs: Mapping[str, str] | None = None, next_id: str | None = None
) -> None:
    if outputs is not None:
        scopes.write_outputs(run, node, outputs)
    end_attempt(unit, run, node, None)
    done = {"awaits": None, "wake_at": None, "failure": None, "finished_at": unit.now}
    run.change(node, status=Status.SUCCEEDED, delegating=False, **done)
    run.log(node, Level.FINISHED, f"Finished {run.title(node)}")
    _go_on(unit, run, node, next_id)


def fail(unit: UnitOfWork, run: LiveRun, node: NodeRow, failure: Failure) -> None:
    """Fail a node that has no children, or whose children are done."""
    delay = None if node.is_loop else retry_delay(run.planned(node).retry, node.tries, {failure.cause})
    if delay is not None:
        _report(unit, run, node, failure)
        _retry(unit, run, node, delay)
        return
    mark_failed(unit, run, node, failure)
    if failed := _for_on_error(run, node):
        _take_on_error(unit, run, node, failed)
    else:
        settle(unit, run, run.parent(node), node.streak)


def mark_failed(unit: UnitOfWork, run: LiveRun, node: NodeRow, failure: Failure, stop: bool = False) -> None:
    failure = _report(unit, run, node, failure, stop)
    done = {"awaits": None, "wake_at": None, "failure": failure, "finished_at": unit.now}
    run.change(node, status=Status.FAILED, delegating=False, **done)
    run.failures.append(node)
    run.log(node, Level.FINISHED, f"Finished {run.title(node)}: {Status.FAILED}")


def counting_failures(run: LiveRun, within: NodeRow | None) -> list[NodeRow]:
    """The failed childless nodes that make this node, or the run, fail."""
    if within and not within.delegating:
        return [within] if weight(within).failed else []
    failed = (node for node in run.open_nodes(run.below(within)) if node.status is Status.FAILED)
    return [node for node in failed if not node.delegating and all(weight(each).failed for each in run.outwards(node))]


def settle(unit: UnitOfWork, run: LiveRun, node: NodeRow | None, streak: int) -> None:
    """Something below the node has ended, failed or opened a form: see what that means for it and those around it."""
    while node and node.delegating:
        if node.is_loop:
            fill_loop(unit, run, node)
        if node.tally.busy or (node.tally.for_form and not run.row.tally.failed):
            return
        if not any(node.tally):
            run.change(node, streak=streak)
            complete(unit, run, node)
            return
        if node.tally.status is Status.FAILED and _recovers(unit, run, node, streak):
            return
        node = run.parent(node)


def complete(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    """All the node's children have ended."""
    release_agent(unit, run, node)
    try:
        outputs = _collect(unit, run, node)
    except BadValue as error:
        fail(unit, run, node, final(f"Its output is not valid. {error}"))
    else:
        succeed(unit, run, node, outputs)


def _collect(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> dict[str, str]:
    sources = {output.source.text: output.variable.text for output in run.planned(node).outputs}
    if not node.is_loop:
        return {source: scopes.read_json(run, node, source) for source in sources}
    run.save()
    outputs = {}
    for source, variable in sources.items():
        parts, size = [], 1
        for part in variables.of_rounds(run.connection, run.row.id, node.key, scopes.collected_as(source)):
            parts.append(part)
            if (size := size + len(part.encode()) + 1) > unit.limits.value_bytes:
                raise too_large(variable, size, unit.limits.values, at_least=True)
        outputs[source] = f"[{','.join(parts)}]"
    return outputs


def _go_on(unit: UnitOfWork, run: LiveRun, node: NodeRow, next_id: str | None) -> None:
    parent = run.parent(node)
    if node.round is not None:
        settle(unit, run, parent, node.streak)
    elif node.node_id != END and not run.row.is_trigger_run:
        planned = run.plan.nodes[next_id or run.planned(node).successor]
        if planned.id == END and parent:
            run.log(node, Level.VERBOSE, f"Selected next node(s): the end of {run.title(parent)}")
            settle(unit, run, parent, node.streak)
        else:
            run.log(node, Level.VERBOSE, f"Selected next node(s): {planned.name}")
            add_node(unit, run, planned, parent, branch=node.branch, streak=node.streak + 1)


def _report(unit: UnitOfWork, run: LiveRun, node: NodeRow, failure: Failure, stop: bool = False) -> Failure:
    message = cut(failure.message, unit.limits.log_line_bytes)
    for line in message.splitlines() if message.startswith(_BY_LINE) else [message]:
        run.log(node, Level.ERROR, line)
    if isinstance(run.planned(node).step, ActivityStep) and not node.is_loop:
        run.log(node, Level.ERROR, f"Activity {run.title(node)} failed")
    end_attempt(unit, run, node, message, stop)
    return Failure(message=message, cause=failure.cause, code=failure.code and cut(failure.code, 200, "of a code"))


def _retry(unit: UnitOfWork, run: LiveRun, node: NodeRow, delay: float) -> None:
    when = f"in {delay:g} s" if delay else "now"
    run.log(node, Level.INFORMATION, f"Attempt #{node.attempt + 1} of {run.title(node)} follows {when}")
    begin_again(unit, run, node, tries=node.tries + 1, delay_seconds=delay)


def _recovers(unit: UnitOfWork, run: LiveRun, node: NodeRow, streak: int) -> bool:
    """Something below the node has failed, and at most forms are open. Return whether the run goes on regardless."""
    planned = run.planned(node)
    release_agent(unit, run, node)
    if planned.retry and not node.is_loop:
        failed = counting_failures(run, node)
        run.failures += failed
        failures = [each.failure for each in failed if each.failure]
        delay = retry_delay(planned.retry, node.tries, {failure.cause for failure in failures})
        if delay is not None:
            end_attempt(unit, run, node, failures[0].message)
            discard_children(unit, run, node)
            _retry(unit, run, node, delay)
            return True
    failed = _for_on_error(run, node)
    if node.tally.for_form:
        if not failed:
            return False  # the forms stay open for as long as the run goes on elsewhere
        withdraw_forms(unit, run, node)
    if node.finished_at is None:
        run.change(node, finished_at=unit.now, streak=streak)
        run.log(node, Level.FINISHED, f"Finished {run.title(node)}: {Status.FAILED}")
    if failed:
        _take_on_error(unit, run, node, failed)
    return bool(failed)


def _for_on_error(run: LiveRun, node: NodeRow) -> list[NodeRow]:
    """The failed nodes that the node's `on_error` takes: all of them, or none."""
    if run.planned(node).on_error is None or node.round is not None:  # a looped node's `on_error` is the loop's
        return []
    failed = counting_failures(run, node)
    if all(each.failure.is_the_activitys for each in failed if each.failure):
        return failed
    run.failures += failed
    return []


def _take_on_error(unit: UnitOfWork, run: LiveRun, node: NodeRow, failed: list[NodeRow]) -> None:
    on_error, first = run.planned(node).on_error, failed[0].failure
    assert on_error and first
    if node.is_loop and node.delegating:
        with suppress(BadValue):
            scopes.write_outputs(run, node, _collect(unit, run, node))
    if on_error.variable:
        error = {"message": first.message, "code": first.code, "node": failed[0].node_id, "round": failed[0].round}
        scopes.write(run, node, on_error.variable.text, to_json(error).decode())
    run.change(node, excused=True)
    run.log(node, Level.INFORMATION, f"The run goes on, since {run.title(node)} has on_error")
    _go_on(unit, run, node, on_error.next.text if on_error.next else None)
