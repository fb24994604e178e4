"""Messages, and the nodes that wait for one."""

from collections import Counter
from functools import partial

from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.messages import Address, MessageStatus
from spider_coordinator.web.api import message_routes as api
from spider_coordinator.web.api.routing import Route
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.formatters import counted
from spider_coordinator.web.console.forms import Form, Values, command
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, View, dialog, page
from spider_coordinator.web.console.schema_form import SchemaForm
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.work import FILE_SCHEMA

_OUTCOMES = {
    MessageStatus.KEPT: "No node waits for the message, so it is kept.",
    MessageStatus.SENDING: "The message is being sent to the nodes that wait for it.",
    MessageStatus.EXPIRED: "No node waits for the message, and it is not kept.",
    MessageStatus.REMOVED: "The message was sent, and has been removed.",
}
_ATTACHMENT = {
    "type": "object",
    "properties": {"field": {"type": "string"}, "file": dict(FILE_SCHEMA)},
    "required": ["field", "file"],
}
_ATTACHMENTS = {
    "properties": {
        "files": {"type": "array", "items": _ATTACHMENT, "description": "Each is added to the value, as that field."}
    }
}


async def _list(visit: Visit, template: str, route: Route, **more: object) -> View:
    wanted = {name: visit.query.get(name) for name in ("name", "key")}
    found = await visit.page(route, wanted | {"environment": visit.environment} | more)
    return View(template, "Messages", found=found, wanted=wanted, live=True)


@page(f"{ENVIRONMENT}/messages", api.list_messages)
async def messages(visit: Visit) -> View:
    status = visit.query.get("status")
    return await _list(visit, "messages.html", api.list_messages, status=[status] if status else [])


@page(f"{ENVIRONMENT}/message-waits", api.list_message_waits)
async def message_waits(visit: Visit) -> View:
    return await _list(visit, "message_waits.html", api.list_message_waits)


@dialog(f"{ENVIRONMENT}/send-message", api.send_message)
async def send_message(visit: Visit) -> Form:
    attachments = SchemaForm(_ATTACHMENTS)

    async def submit(values: Values) -> Redirect:
        given = {name: values[name] for name in ("name", "key", "value", "keep", "all") if values[name] is not None}
        if rows := attachments.typed(values).values.get("files"):
            _require_room(given.get("value"), [row["field"] for row in rows])
            stored = (await attachments.answers(visit, values))["files"]
            given["value"] = given.get("value", {}) | {row["field"]: row["file"] for row in stored}
        sent = await visit.call(api.send_message, body=given | {"environment": visit.environment})
        return Redirect(flash=_OUTCOMES.get(sent.status) or f"The message went to {counted(sent.receivers, 'node')}.")

    fields = [
        Field("name", "Name", value=visit.query.get("name", ""), required=True),
        Field("key", "Key", value=visit.query.get("key", ""), help="What tells it from others of that name."),
        Field("value", "Value", "json", help="As JSON. By default null."),
        *attachments.fields,
        Field("keep", "Keep for", "duration", help="If no node waits for it, such as 2h. By default a day."),
        Field("all", "Send it to all nodes that wait now", "checkbox", help="It is then not kept."),
    ]
    back = visit.at("messages") if visit.may(api.list_messages) else visit.at()
    return Form(f"Send a message in {visit.environment}", "Send", back, submit, fields, is_keyed=True)


def _require_room(value: object, fields: list[str]) -> None:
    """Refuse files that would replace a part of the value, or each other."""
    if not isinstance(value, dict | None):
        raise Invalid('value: with files it must be an object, such as {"number": 7}, or be left empty')
    for field, count in Counter([*(value or ()), *fields]).items():
        if count > 1:
            raise Invalid(f"files: the value would have the field '{field}' twice")


@dialog(f"{ENVIRONMENT}/messages/{{id}}/remove", api.remove_message)
async def remove_message(visit: Visit, id: str) -> Form:
    message = await visit.call(api.show_message, id=id)
    act = partial(visit.call, api.remove_message, id=id)
    warning = f"The message {Address(message.name, message.key)} is {message.status}. Once removed, no node gets it."
    return command("Remove this message?", visit.at("messages"), act, "The message is removed.", warning)
