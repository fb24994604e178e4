"""Lets a failed node count as succeeded, with outputs that a person gives.

The node waits for its turn, as a retried one does. Only then are its outputs written, since the rounds of a plain loop
share their variables.
"""

from pydantic_core import to_json

from spider_coordinator.engine import cancellation, flow, guards, scopes, skip_outputs
from spider_coordinator.engine.reopening import reopen
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.scheduling import admit, progress_of
from spider_coordinator.engine.values import Checked, Checker, Values
from spider_coordinator.language.plan import SUBMITTED_BY, FormStep
from spider_coordinator.model.runs import NodeRow, Span, WorkKind
from spider_coordinator.model.schemas import Fields
from spider_coordinator.model.statuses import Status
from spider_sdk.contracts.work import Level

NOT_VALID = "The outputs are not valid"


def outputs_of(run: Run, node: NodeRow) -> Fields:
    """Raise Conflict if the node cannot be skipped."""
    guards.require_skippable(run, node)
    return skip_outputs.fields_of(run, node)


def check(run: Run, node: NodeRow, given: Values) -> Checked:
    """Return the outputs with their defaults. This changes nothing."""
    checker = Checker(run.row.organization_id, run.limits, run.lookups)
    return checker.check(outputs_of(run, node), given, "output", NOT_VALID)


def skip(run: Run, node: NodeRow, given: Values, user: str) -> None:
    checked, planned = check(run, node, given), run.planned(node)
    outputs = checked.encoded | ({SUBMITTED_BY: to_json(user).decode()} if isinstance(planned.step, FormStep) else {})
    for name in dict.fromkeys(output.source.text for output in planned.outputs):
        text = outputs[name] if name in outputs else scopes.read_json(run, node, name)
        run.journal(scopes.SKIP_SCOPE, scopes.given_as(node, name), text, node)
    run.changes.file_ids.update(checked.file_ids)
    with_outputs = f", with the output(s) {', '.join(given.encoded)}" if given.encoded else ""
    run.log(node, Level.INFORMATION, f"{run.title(node)} is skipped by {user}{with_outputs}")
    cancellation.release_child(run, node, stop=False, undo=False)
    if (block := run.block(node)) and not block.tally.live:
        run.log(block, Level.WARNING, f"{run.title(block)} goes on without what was kept for it before the failure")
        progress_of(block).lost_agent = False
    reopen(run, run.outwards(run.parent(node)))
    fresh = {"failure": None, "finished_at": None, "awaits": None, "wake_at": None, "streak": 0}
    run.change(node, skipped_by=user, status=Status.SUCCEEDED, delegating=False, **fresh)
    if node.progress and not node.is_loop:
        cancellation.withdraw_all(run, WorkKind.DISCARD, Span(node.key), f"{run.title(node)} was skipped")
    admit(run, node)
    run.was_repaired = True
    flow.settle(run, run.parent(node), 0)
