"""Promoting a version to an environment, and archiving a process."""

from functools import partial

from spider_coordinator.web.api import process_routes
from spider_coordinator.web.api import promotion_routes as api
from spider_coordinator.web.api.routing import Route
from spider_coordinator.web.console.forms import Form, Values
from spider_coordinator.web.console.pages.processes import PROCESS
from spider_coordinator.web.console.process_environments import Environments
from spider_coordinator.web.console.routing import Redirect, View, dialog
from spider_coordinator.web.console.visit import Visit


@dialog(f"{PROCESS}/versions/{{version}}/promote/{{target}}", api.promote_process)
async def promote_version(visit: Visit, name: str, version: str, target: str) -> Form:
    promote, body = partial(visit.call, api.promote_process, name=name), {"version": version, "environment": target}
    preview = await promote(body=body | {"dry_run": True})
    process = await visit.call(process_routes.show_process, name=name)

    async def submit(_: Values) -> Redirect:
        await promote(body=body | {"if_fingerprint": preview.fingerprint})
        return Redirect(flash=f"{preview.environment} runs version {preview.version} of {name}.")

    targets = sorted({preview.environment, *Environments(visit).to_promote(process, preview.version)})
    return Form(
        f"Promote version {preview.version} of {process.title}",
        f"Promote to {preview.environment}",
        visit.at("processes", name, "versions"),
        submit,
        template="promotion.html",
        values={"preview": preview, "targets": targets},
        about=[preview.fingerprint, preview.lacks],
    )


def _archive_form(visit: Visit, name: str, route: Route, verb: str, text: str) -> Form:
    back, done = visit.at("processes", name), f"The process is {verb.lower()}d."

    async def submit(_: Values) -> Redirect | View:
        if changes := (await visit.call(route, name=name)).changes:
            return View("verdict.html", f"{verb}d", done=done, warnings=changes, to=back)
        return Redirect(flash=done)

    return Form(f"{verb} {name}?", verb, back, submit, text=text, dangerous=route is api.archive_process)


@dialog(f"{PROCESS}/archive", api.archive_process)
async def archive(visit: Visit, name: str) -> Form:
    text = (
        "Nothing starts it any more, in any environment: no person, trigger or other process. Runs that have started "
        "go on. Its versions and runs stay, and it can be unarchived."
    )
    return _archive_form(visit, name, api.archive_process, "Archive", text)


@dialog(f"{PROCESS}/unarchive", api.unarchive_process)
async def unarchive(visit: Visit, name: str) -> Form:
    text = "Each environment runs the version that it had, and its triggers fire again."
    return _archive_form(visit, name, api.unarchive_process, "Unarchive", text)
