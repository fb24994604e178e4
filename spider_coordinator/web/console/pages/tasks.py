"""Tasks with their forms, and the public forms of triggers."""

from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.services.runs.tasks import TaskView
from spider_coordinator.web.api import task_routes, trigger_routes
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.forms import Form, Values
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, View, dialog, page
from spider_coordinator.web.console.schema_form import SchemaForm
from spider_coordinator.web.console.visit import Visit


@page(f"{ENVIRONMENT}/tasks", task_routes.list_tasks)
async def tasks(visit: Visit) -> View:
    status = visit.query.get("status", TaskStatus.OPEN)
    # Whoever is asked need not know in which environment.
    environment = visit.environment if "here" in visit.query else None
    wanted = {"status": status, "environment": environment, "mine": "mine" in visit.query}
    statuses = {each: each for each in TaskStatus}
    found = await visit.page(task_routes.list_tasks, wanted)
    return View("tasks.html", "Tasks", tasks=found, status=status, statuses=statuses, live=True)


@dialog(f"{ENVIRONMENT}/tasks/{{id}}", task_routes.show_task)
async def task(visit: Visit, id: str) -> Form | View:
    shown = await visit.call(task_routes.show_task, id=id)
    visit.environment = shown.environment
    schema_form, about = SchemaForm(shown.fields), {"task": shown, "crumbs": [("Tasks", visit.at("tasks"))]}

    async def submit(values: Values) -> Redirect:
        await visit.call(task_routes.submit_task, id=id, body={"answers": await schema_form.answers(visit, values)})
        return Redirect(flash="The form is submitted.")

    # Whoever submits a form that has just been closed or taken is told why by the API, and keeps what they typed.
    is_sent = visit.request.method == "POST" and visit.may(task_routes.submit_task)
    if not (is_sent or (shown.may_submit and shown.status is TaskStatus.OPEN)):
        return View("task_closed.html", shown.title, **about)
    return Form(
        shown.title,
        "Submit",
        visit.at("tasks"),
        submit,
        schema_form.fields,
        shown.description,
        template="task.html",
        values=about,
    )


async def _to_assign(visit: Visit, id: str) -> tuple[TaskView, str]:
    """Return the task, and the address of its page."""
    shown = await visit.call(task_routes.show_task, id=id)
    visit.environment = shown.environment
    return shown, visit.at("tasks", id)


def _holder(shown: TaskView) -> str:
    return f"It is assigned to {shown.assignee}. " if shown.assignee else ""


@dialog(f"{ENVIRONMENT}/tasks/{{id}}/take", task_routes.assign_task)
async def take_task(visit: Visit, id: str) -> Form:
    shown, back = await _to_assign(visit, id)
    taking = visit.submit_to(task_routes.assign_task, "The task is yours.", id=id)
    text = f"{_holder(shown)}Once you take it, it leaves the lists of the others who are asked."
    return Form(f"Take {shown.title}", "Take", back, taking, text=text)


@dialog(f"{ENVIRONMENT}/tasks/{{id}}/pass-on", task_routes.assign_task)
async def pass_on_task(visit: Visit, id: str) -> Form:
    shown, back = await _to_assign(visit, id)
    names = [each.name for each in await visit.all(task_routes.list_assignees, id=id)]
    others = [name for name in names if name not in (shown.assignee, visit.admission.user.name)]

    async def submit(values: Values) -> Redirect:
        await visit.call(task_routes.assign_task, id=id, body=values)
        return Redirect(visit.at("tasks"), f"The task is passed to {values['user']}.")

    advice = "These members may fill in forms." if others else "No other member may fill in forms."
    field = Field("user", "To", "select", help=advice, required=True, choices=["", *others])
    text = f"{_holder(shown)}Whoever gets it sees all that it shows, and it is theirs alone to submit."
    return Form(f"Pass on {shown.title}", "Pass on", back, submit, [field], text)


@dialog(f"{ENVIRONMENT}/tasks/{{id}}/give-back", task_routes.assign_task)
async def give_back_task(visit: Visit, id: str) -> Form:
    shown, back = await _to_assign(visit, id)

    async def submit(_: Values) -> Redirect:
        await visit.call(task_routes.assign_task, id=id, body={"user": None})
        return Redirect(visit.at("tasks"), "The task is given back.")

    text = f"{_holder(shown)}It returns to the lists of all who are asked."
    return Form(f"Give back {shown.title}", "Give back", back, submit, text=text)


@dialog("/forms/{secret}", trigger_routes.show_public_form)
async def public_form(visit: Visit, secret: str) -> Form | View:
    shown = await visit.call(trigger_routes.show_public_form, secret=secret)
    if "sent" in visit.query:
        return View("form_sent.html", shown.title)
    schema_form = SchemaForm(shown.fields)

    async def submit(values: Values) -> Redirect:
        await visit.call(trigger_routes.submit_public_form, secret=secret, form=schema_form.typed(values))
        return Redirect(visit.here(sent="true"))

    limit = visit.admission.coordinator.settings.webhook_bytes
    # Its title and description are expressions, which may tell the time.
    return Form(
        shown.title,
        "Submit",
        "",
        submit,
        schema_form.fields,
        shown.description,
        most_bytes=limit,
        has_steady_words=False,
        is_keyed=True,
    )
