"""Form nodes: handing out a task, and taking it back while the run has failed."""

from pydantic_core import to_json

from spider_coordinator.language.nodes.form import PARTS
from spider_coordinator.language.plan import FormStep
from spider_coordinator.model.accounts import user_names
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits, Status, TaskStatus
from spider_coordinator.services.accounts import form_users
from spider_coordinator.services.issues import form_issues
from spider_coordinator.services.runs import flow
from spider_coordinator.services.runs.inputs import evaluate_fields
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.runs.scheduling import begin_again
from spider_coordinator.services.runs.starting import link_files
from spider_coordinator.services.runs.withdrawal import end_attempt
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import tasks
from spider_sdk.contracts.work import Level

WITHDRAWN = "The form was withdrawn, because the run failed"


def begin_form(unit: UnitOfWork, run: LiveRun, node: NodeRow, step: FormStep) -> None:
    parts, problems = evaluate_fields(unit, run, node, step.parts, PARTS.schema)
    if lines := [*problems.values(), *PARTS.problems(parts, "part")]:
        flow.fail(unit, run, node, flow.final("\n".join(["The form is not valid", *lines])))
        return
    names = user_names(parts.pop("users", []))
    obstacles = form_users.obstacles(unit.connection, run.row.organization_id, names)
    if why := form_users.worded(obstacles):
        run.log(node, Level.WARNING, f"The form is for users who cannot submit it. {why}")
    attempt, streak = unit.new_attempt(run, node).attempt, node.streak
    run.log(node, Level.INFORMATION, "Waiting for the form to be submitted")
    run.change(node, status=Status.WAITING_FOR_FORM, awaits=Awaits.FORM, streak=0)
    run.save()
    link_files(run, parts)
    task = tasks.TaskRow(
        attempt.id, run.row.id, run.row.organization_id, node.node_id, TaskStatus.OPEN, names, unit.now
    )
    tasks.add(unit.connection, task, to_json({"title": run.title(node)} | parts).decode())
    if why and len(obstacles) == len(names):
        form_issues.open_issue(unit.transaction, unit.ids, run.row, task, why)
    # The form may be all that is left beside a failure. Then it has not waited, and its streak goes on.
    if run.row.tally.failed:
        flow.settle(unit, run, run.parent(node), streak)


def withdraw_if_failed(unit: UnitOfWork, run: LiveRun) -> None:
    """The nodes still count as waiting, so that what is around them stays unfinished."""
    if not (run.row.status is Status.FAILED and run.row.tally.for_form):
        return
    if open_tasks := list(filter(None, map(unit.task, tasks.open_in_run(unit.connection, run.row.id)))):
        run.failures += flow.counting_failures(run, None)  # no `retry` or `on_error` could deal with them
    for _, node, _ in open_tasks:
        run.log(node, Level.INFORMATION, WITHDRAWN)
        end_attempt(unit, run, node, WITHDRAWN)
        run.change(node, awaits=Awaits.RECOVERY)


def offer_again(unit: UnitOfWork) -> bool:
    """In the runs that have got past their failures. Return whether that has put anything on the agenda."""
    for run in unit.runs:
        if run.tally_before.failed and run.row.tally.for_form and not run.row.tally.failed:
            for node in run.open_nodes(run.below(None)):
                if node.awaits is Awaits.RECOVERY:
                    begin_again(unit, run, node)
    return bool(unit.agenda)
