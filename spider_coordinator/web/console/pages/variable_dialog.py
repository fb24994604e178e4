"""The dialog that edits a variable of a run."""

import asyncio
from typing import Any

from spider_coordinator.model.schemas import Schema
from spider_coordinator.web.api import run_routes
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.formatters import as_json
from spider_coordinator.web.console.forms import Form, Values
from spider_coordinator.web.console.pages.run_tabs import RUN
from spider_coordinator.web.console.routing import Redirect, dialog
from spider_coordinator.web.console.schema_form import SchemaForm, schema_of
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.work import FILE_SCHEMA


@dialog(f"{RUN}/variables/{{name}}", run_routes.edit_variables)
async def edit_variable(visit: Visit, id: str, name: str) -> Form:
    shown, way = await visit.call(run_routes.show_variable, id=id, name=name), visit.query.get("as")
    is_file = await asyncio.to_thread(visit.is_file, shown.value)
    schema: Schema = {key: part for key, part in shown.json_schema.items() if key not in ("default", "title")}
    if way == "file" or (is_file and not schema):
        schema = dict(FILE_SCHEMA)
    # The field has the variable's name, so that a refusal is put beside it.
    whole = {"properties": {name: (schema or schema_of(shown.value)) | {"title": "Value"}}}
    schema_form = SchemaForm(whole, {name: shown.value}, keeps_empty=True)
    (field,) = schema_form.fields
    if way == "json":
        field = Field(name, "Value", "json", as_json(shown.value), "As JSON. Text goes in double quotes.", True)
    elif field.control == "file":
        field.required, field.help = True, f"It is now {shown.value['name']}." if is_file else ""

    async def submit(values: Values) -> Redirect:
        value: Any = values[name] if way == "json" else (await schema_form.answers(visit, values)).get(name)
        await visit.call(run_routes.edit_variables, id=id, query={"if_revision": shown.revision}, body={name: value})
        return Redirect(flash=f"The variable {name} is saved.")

    ways = {} if field.control == "json" else {"Edit as JSON": visit.here(**{"as": "json"})}
    if field.control != "file" and not shown.json_schema:
        ways["Upload a file"] = visit.here(**{"as": "file"})
    back = visit.at("runs", id, "variables")
    return Form(f"Edit {name}", "Save", back, submit, [field], about=shown.revision, other_ways=ways)
