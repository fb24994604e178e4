"""Publishing a process file."""

import asyncio
import json
from typing import Any

from spider_coordinator.model.errors import Invalid, Refused
from spider_coordinator.services.processes.drafts import UnpublishedDraft
from spider_coordinator.web.api import process_routes
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.forms import Form, Values
from spider_coordinator.web.console.process_environments import Environments
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, View, address, dialog
from spider_coordinator.web.console.visit import Visit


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
        body["environment"] = values["environment"]
        try:
            saved = await publish(body | {"replace_draft": False})
        except UnpublishedDraft as draft:
            question = f"{draft} This file would replace it. It can be restored from the designer's History."
            visit.confirm(question, "Replace the draft")
            saved = await publish(body)
        where = (
            f" to {', '.join(saved.published_to)}"
            if saved.published_to and (saved.passed_over or values["environment"])
            else ""
        )
        done = f"Version {saved.version} of {saved.name} is published{where}."
        onwards = address("orgs", visit.org, values["environment"] or visit.environment, "processes", saved.name)
        if warnings := [*saved.changes, *map(_located, saved.problems)]:
            return View("verdict.html", "Published", done=done, warnings=warnings, to=onwards)
        return Redirect(onwards, done)

    field = Field("file", "Process file", "file", required=True, help="YAML or JSON. It is checked first.")
    limit = visit.admission.coordinator.settings.process_bytes
    return Form(
        "Publish a file",
        "Publish",
        visit.at("processes"),
        submit,
        [field, _target_field(Environments(visit))],
        most_file_bytes=limit,
    )


def _target_field(places: Environments) -> Field:
    everywhere = (", ".join(places.to_publish) or "No environment") if places.passed_over else "All environments"
    choices = {"": everywhere} | {name: f"Only {name}" for name in places.to_publish}
    notes = " ".join(f"{name} is passed over, since {reason}." for name, reason in places.passed_over.items())
    return Field("environment", "Publish to", "select", help=notes, choices=choices)


def _located(problem: Any) -> str:
    return f"Line {problem.line}, column {problem.column}: {problem.message}"
