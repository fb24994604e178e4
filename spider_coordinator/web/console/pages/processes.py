"""Processes: their list, a definition's tabs, publishing a file, and starting a run."""

import asyncio
import json
from datetime import UTC, datetime
from typing import Any

from spider_coordinator.model.errors import Conflict, Invalid, Refused
from spider_coordinator.services.processes.drafts import UnpublishedDraft
from spider_coordinator.web.api import overview_routes, process_routes, run_routes, trigger_routes
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.forms import Form, Values
from spider_coordinator.web.console.pages.run_lists import listed_runs
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, View, address, dialog, page
from spider_coordinator.web.console.schema_form import SchemaForm
from spider_coordinator.web.console.visit import Visit

PROCESS = f"{ENVIRONMENT}/processes/{{name}}"


@page(f"{ENVIRONMENT}/processes", process_routes.list_processes)
async def processes(visit: Visit) -> View:
    return View("processes.html", "Processes", processes=await visit.page(process_routes.list_processes), live=True)


async def _tab(visit: Visit, name: str, tab: str, **values: Any) -> View:
    process = await visit.call(process_routes.show_process, name=name)
    crumbs = [("Processes", visit.at("processes"))]
    return View(f"process_{tab.lower()}.html", process.title, process=process, tab=tab, crumbs=crumbs, **values)


@page(PROCESS, process_routes.list_versions)
async def process_overview(visit: Visit, name: str) -> View:
    is_published = (await visit.call(process_routes.list_versions, name=name, query={"limit": 1})).items
    diagram = is_published and await visit.call(overview_routes.show_diagram, name=name, query={"drawing": True})
    return await _tab(visit, name, "Overview", drawing=diagram.drawing if diagram else None)


@page(f"{PROCESS}/runs", run_routes.list_runs)
async def process_runs(visit: Visit, name: str) -> View:
    return await _tab(visit, name, "Runs", **await listed_runs(visit, process=name))


@page(f"{PROCESS}/versions", process_routes.list_versions)
async def process_versions(visit: Visit, name: str) -> View:
    return await _tab(visit, name, "Versions", versions=await visit.all(process_routes.list_versions, name=name))


@page(f"{PROCESS}/versions/{{version}}", process_routes.export_process)
async def process_version(visit: Visit, name: str, version: str) -> View:
    file = await visit.call(process_routes.export_process, name=name, query={"version": version})
    crumbs = [("Processes", visit.at("processes")), (name, visit.at("processes", name, "versions"))]
    return View("process_file.html", f"Version {version}", file=file, crumbs=crumbs)


@page(f"{PROCESS}/triggers", trigger_routes.list_triggers)
async def process_triggers(visit: Visit, name: str) -> View:
    triggers = await visit.page(trigger_routes.list_triggers, {"process": name})
    return await _tab(visit, name, "Triggers", triggers=triggers, live=True)


@page(f"{PROCESS}/demands", process_routes.list_versions)
async def process_demands(visit: Visit, name: str) -> View:
    return await _tab(visit, name, "Demands")


@dialog(f"{ENVIRONMENT}/new-process", process_routes.save_draft)
async def new_process(visit: Visit) -> Form:
    async def submit(values: Values) -> Redirect:
        name = values["name"].strip()
        title = f"title: {json.dumps(values['title'], ensure_ascii=False)}\n" if values["title"] else ""
        source = f"process: {name if name.replace('-', '_').isidentifier() else json.dumps(name)}\n{title}nodes: []\n"
        try:
            saved = await visit.call(process_routes.save_draft, body={"source": source, "revision": 0})
        except Conflict:
            raise Conflict(f"name: there is already a process '{name}'.") from None
        except Invalid as error:
            raise Invalid(f"name: {error.problems[0].message if error.problems else error}") from None
        return Redirect(visit.at("processes", saved.name, "design"))

    fields = [
        Field("name", "Name", required=True, help="For addresses and commands, such as ship-order."),
        Field("title", "Title", help="For people, such as: Ship an order."),
    ]
    return Form("New process", "Create", visit.at("processes"), submit, fields)


@dialog(f"{ENVIRONMENT}/publish", process_routes.publish_process)
async def publish_file(visit: Visit) -> Form:
    async def publish(body: dict[str, Any]) -> Any:
        try:
            return await visit.call(process_routes.publish_process, body=body)
        except Refused as error:
            if not error.problems:
                raise
            lines = ["The file does not pass the check.", *map(_located, error.problems)]
            raise Refused("\n".join(lines)) from None

    async def submit(values: Values) -> Redirect | View:
        file = values["file"][0]
        data = await asyncio.to_thread(file.file.read)
        try:
            source = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError:
            raise Invalid("file: it is not text in UTF-8. Save it with that encoding.") from None
        body = {"source": source, "format": "json" if file.filename.lower().endswith(".json") else "yaml"}
        try:
            saved = await publish(body | {"replace_draft": False})
        except UnpublishedDraft as draft:
            question = f"{draft} This file would replace it. It can be restored from the designer's History."
            visit.confirm(question, "Replace the draft")
            saved = await publish(body)
        done, onwards = f"Version {saved.version} of {saved.name} is published.", visit.at("processes", saved.name)
        if warnings := [*saved.changes, *map(_located, saved.problems)]:
            return View("verdict.html", "Published", done=done, warnings=warnings, to=onwards)
        return Redirect(onwards, done)

    field = Field("file", "Process file", "file", required=True, help="YAML or JSON. It is checked first.")
    limit = visit.admission.coordinator.settings.process_bytes
    return Form("Publish a file", "Publish", visit.at("processes"), submit, [field], most_file_bytes=limit)


def _located(problem: Any) -> str:
    return f"Line {problem.line}, column {problem.column}: {problem.message}"


@dialog(f"{PROCESS}/start", run_routes.start_run)
async def start(visit: Visit, name: str) -> Form:
    draft = "draft" in visit.query
    process = await visit.call(process_routes.show_process, name=name, query={"draft": draft})
    schema_form = SchemaForm(process.parameters)

    async def submit(values: Values) -> Redirect:
        if values["start_at"] and datetime.fromisoformat(values["start_at"]) < datetime.now(UTC):
            visit.confirm("That time has passed, so the run would start at once.", "Start now")
        body = {"process": name, "draft": draft, "parameters": await schema_form.answers(visit, values)}
        if revision := visit.query.get("revision"):
            body["revision"] = revision
        run = await visit.call(
            run_routes.start_run, body=body | {each: values[each] for each in ("environment", "start_at")}
        )
        if not visit.may(run_routes.show_run):
            return Redirect(flash=f"Run {run.id} is {run.status}.")
        return Redirect(address("orgs", visit.org, run.environment, "runs", run.id))

    fields = [
        Field("environment", "Environment", "select", visit.environment, choices=visit.environments_to_start(name)),
        *schema_form.fields,
        Field("start_at", "Start at", "moment", help="Leave it empty to start now."),
    ]
    back = visit.at("processes", name) if visit.may(process_routes.list_versions) else visit.at("processes")
    title = f"Start the draft: {process.title}" if draft else f"Start: {process.title}"
    return Form(title, "Start", back, submit, fields, process.description, is_keyed=True)
