"""A form hands out a task, and takes it back while the run has failed."""

from functools import partial

from pydantic_core import to_json

from spider_coordinator.engine import flow
from spider_coordinator.engine.cancellation import end_attempt
from spider_coordinator.engine.effects import FormOpened
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import LoadedAttempt, Run
from spider_coordinator.engine.scheduling import begin_again
from spider_coordinator.engine.values import Checked, Checker, Values
from spider_coordinator.language.nodes.form import PARTS
from spider_coordinator.language.plan import SUBMITTED_BY, FormStep
from spider_coordinator.model.accounts import user_names
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits, Status
from spider_sdk.contracts.values import file_ids
from spider_sdk.contracts.work import Level

WITHDRAWN = "The form was withdrawn, because the run failed"


def evaluate(evaluation: Evaluation, step: FormStep) -> Action:
    parts, problems = evaluation.fields(step.parts, PARTS.schema)
    if lines := [*problems.values(), *PARTS.problems(parts, "part")]:
        raise Invalid("\n".join(["The form is not valid", *lines]))
    users = user_names(parts.pop("users", []))
    content = to_json({"title": evaluation.run.title(evaluation.node)} | parts).decode()
    return partial(_open, users=users, content=content, files=set(file_ids(list(parts.values()))))


def _open(run: Run, node: NodeRow, users: list[str], content: str, files: set[str]) -> None:
    why, nobody_can = run.lookups.form_obstacles(run.row.organization_id, users)
    if why:
        run.log(node, Level.WARNING, f"The form is for users who cannot submit it. {why}")
    loaded, streak = LoadedAttempt(run, node, run.new_attempt(node)), node.streak
    run.log(node, Level.INFORMATION, "Waiting for the form to be submitted")
    run.change(node, status=Status.WAITING_FOR_FORM, awaits=Awaits.FORM, streak=0)
    run.changes.file_ids.update(files)
    run.emit(FormOpened(loaded, users, content, why if nobody_can else None))
    # The form may be all that is left beside a failure. Then it has not waited, and its streak goes on.
    if run.row.tally.failed:
        flow.settle(run, run.parent(node), streak)


def submit(run: Run, node: NodeRow, user: str, given: Values) -> Checked:
    """Return the answers with their defaults. Raise Invalid, having changed nothing, if they do not fit."""
    step = run.planned(node).step
    assert isinstance(step, FormStep)
    answers = Checker(run.row.organization_id, run.limits, run.lookups).answers(step.fields, given)
    run.changes.file_ids.update(answers.file_ids)
    run.log(node, Level.INFORMATION, f"The form was submitted by {user}")
    flow.succeed(run, node, answers.encoded | {SUBMITTED_BY: to_json(user).decode()})
    return answers


def withdraw_if_failed(run: Run) -> None:
    """The nodes still count as waiting, so that what is around them stays unfinished."""
    if not (run.row.status is Status.FAILED and run.row.tally.for_form) or run.row.backlog:
        return
    if forms := [node for node in run.unfinished_below(None) if node.awaits is Awaits.FORM]:
        run.failures += flow.counting_failures(run, None)  # No `retry` or `on_error` could deal with them.
    for node in forms:
        run.log(node, Level.INFORMATION, WITHDRAWN)
        end_attempt(run, node, WITHDRAWN)
        run.change(node, awaits=Awaits.RECOVERY)


def offer_again(run: Run) -> None:
    """Hand out the withdrawn forms again, if the run has just got past its failures."""
    row = run.row
    if (run.tally_before.failed or run.backlog_before) and row.tally.for_form and not (row.tally.failed or row.backlog):
        for node in run.unfinished_below(None):
            if node.awaits is Awaits.RECOVERY:
                begin_again(run, node)
