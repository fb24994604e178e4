"""Form nodes: handing out a task, and taking it back while the run has failed."""

from pydantic_core import to_json

from spider_coordinator.accounts import form_users
from spider_coordinator.issues import of_forms
from spider_coordinator.processes.form_reader import PARTS
from spider_coordinator.processes.plan import FormStep
from spider_coordinator.runs import flow
from spider_coordinator.runs.inputs import evaluate_fields
from spider_coordinator.runs.live_run import LiveRun
from spider_coordinator.runs.scheduling import begin_again
from spider_coordinator.runs.starting import link_files
from spider_coordinator.runs.turn import Turn
from spider_coordinator.runs.withdrawal import end_attempt
from spider_coordinator.statuses import Awaits, Status, TaskStatus
from spider_coordinator.store import tasks
from spider_coordinator.store.rows import NodeRow
from spider_sdk.contracts.work import Level

WITHDRAWN = "The form was withdrawn, because the run failed"


def begin_form(turn: Turn, run: LiveRun, node: NodeRow, step: FormStep) -> None:
    parts, problems = evaluate_fields(turn, run, node, step.parts, PARTS.schema)
    if lines := [*problems.values(), *PARTS.problems(parts, "part")]:
        flow.fail(turn, run, node, flow.final("\n".join(["The form is not valid", *lines])))
        return
    names = form_users.names_in(parts.pop("users", []))
    obstacles = form_users.obstacles(turn.connection, run.row.organization_id, names)
    if why := form_users.worded(obstacles):
        run.log(node, Level.WARNING, f"The form is for users who cannot submit it. {why}")
    attempt, streak = turn.new_attempt(run, node).attempt, node.streak
    run.log(node, Level.INFORMATION, "Waiting for the form to be submitted")
    run.change(node, status=Status.WAITING_FOR_FORM, awaits=Awaits.FORM, streak=0)
    run.save()
    link_files(run, parts)
    task = tasks.TaskRow(
        attempt.id, run.row.id, run.row.organization_id, node.node_id, TaskStatus.OPEN, names, turn.now
    )
    tasks.add(turn.connection, task, to_json({"title": run.title(node)} | parts).decode())
    if why and len(obstacles) == len(names):
        of_forms.open_issue(turn.transaction, turn.ids, run.row, task, why)
    # The form may be all that is left beside a failure. Then it has not waited, and its streak goes on.
    if run.row.tally.failed:
        flow.settle(turn, run, run.parent(node), streak)


def withdraw_if_failed(turn: Turn, run: LiveRun) -> None:
    """The nodes still count as waiting, so that what is around them stays unfinished."""
    if not (run.row.status is Status.FAILED and run.row.tally.for_form):
        return
    if open_tasks := list(filter(None, map(turn.task, tasks.open_in_run(turn.connection, run.row.id)))):
        run.failures += flow.counting_failures(run, None)  # no `retry` or `on_error` could deal with them
    for _, node, _ in open_tasks:
        run.log(node, Level.INFORMATION, WITHDRAWN)
        end_attempt(turn, run, node, WITHDRAWN)
        run.change(node, awaits=Awaits.RECOVERY)


def offer_again(turn: Turn) -> bool:
    """In the runs that have got past their failures. Return whether that has put anything on the agenda."""
    for run in turn.runs:
        if run.tally_before.failed and run.row.tally.for_form and not run.row.tally.failed:
            for node in run.open_nodes(run.below(None)):
                if node.awaits is Awaits.RECOVERY:
                    begin_again(turn, run, node)
    return bool(turn.agenda)
