"""Tasks with their forms, and the public forms of triggers."""

from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.services.runs.tasks import is_for
from spider_coordinator.web.api import task_routes, trigger_routes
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

    is_theirs = visit.may(task_routes.submit_task) and is_for(shown.users, visit.admission.user)
    # Whoever submits a form that has just been closed is told why by the API, and keeps what they typed.
    if not is_theirs or (shown.status is not TaskStatus.OPEN and visit.request.method == "GET"):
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
