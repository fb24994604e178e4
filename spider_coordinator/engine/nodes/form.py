"""A form hands out a task, and waits until a person submits it."""

from functools import partial

from pydantic_core import to_json

from spider_coordinator.engine import flow, waits
from spider_coordinator.engine.effects import FormOpened
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import LoadedAttempt, Run
from spider_coordinator.engine.scheduling import start_timeout
from spider_coordinator.engine.values import Checked, Checker, Values
from spider_coordinator.language.nodes.form import PARTS
from spider_coordinator.language.plan import SUBMITTED_BY, FormStep
from spider_coordinator.model.accounts import Audience, role_names, user_names
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits, Status
from spider_coordinator.model.times import parse_due
from spider_sdk.contracts.values import file_ids
from spider_sdk.contracts.work import Level


def evaluate(evaluation: Evaluation, step: FormStep) -> Action:
    parts, problems = evaluation.fields(step.parts, PARTS.schema)
    if lines := [*problems.values(), *PARTS.problems(parts, "part")]:
        raise Invalid("\n".join(["The form is not valid", *lines]))
    audience = Audience(tuple(user_names(parts.pop("users", []))), tuple(role_names(parts.pop("roles", []))))
    try:
        due_at = parse_due(parts.pop("due"), evaluation.run.now) if "due" in parts else None
    except ValueError as error:
        raise Invalid(f"The form is not valid\ndue: {error}") from None
    content = to_json({"title": evaluation.run.title(evaluation.node)} | parts).decode()
    return partial(_open, audience=audience, due_at=due_at, content=content, files=set(file_ids(list(parts.values()))))


def _open(run: Run, node: NodeRow, audience: Audience, due_at: float | None, content: str, files: set[str]) -> None:
    why, nobody_can = run.lookups.form_obstacles(run.row.organization_id, run.row.environment, audience)
    if why:
        run.log(node, Level.WARNING, f"The form is for users who cannot submit it. {why}")
    loaded, streak = LoadedAttempt(run, node, run.new_attempt(node)), node.streak
    run.log(node, Level.INFORMATION, "Waiting for the form to be submitted")
    run.change(node, status=Status.WAITING_FOR_FORM, awaits=Awaits.FORM, streak=0)
    start_timeout(run, node)
    run.changes.file_ids.update(files)
    run.emit(FormOpened(loaded, audience, due_at, content, why if nobody_can else None))
    waits.settle_beside_failure(run, node, streak)


def submit(run: Run, node: NodeRow, user: str, given: Values) -> Checked:
    """Return the answers with their defaults. Raise Invalid, having changed nothing, if they do not fit."""
    step = run.planned(node).step
    assert isinstance(step, FormStep)
    answers = Checker(run.row.organization_id, run.limits, run.lookups).answers(step.fields, given)
    run.changes.file_ids.update(answers.file_ids)
    run.log(node, Level.INFORMATION, f"The form was submitted by {user}")
    flow.succeed(run, node, answers.encoded | {SUBMITTED_BY: to_json(user).decode()})
    return answers
