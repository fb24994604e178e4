"""The routes for messages, and for the nodes that wait for one."""

from typing import Annotated

from pydantic import Field

from spider_coordinator.model.messages import MessageFilter, MessageStatus
from spider_coordinator.model.paging import Page
from spider_coordinator.model.permissions import READ_DATA, Permission
from spider_coordinator.model.requests import ANY_CASE, Text
from spider_coordinator.services.messages.operations import NewMessage
from spider_coordinator.services.messages.views import MessageView, Receipt, WaitView
from spider_coordinator.web.api.routing import ORGANIZATION, Call, Paged, route
from spider_coordinator.web.api.scopes import Scope

MESSAGES = f"{ORGANIZATION}/messages"
MESSAGE = f"{MESSAGES}/{{id}}"
SEE = (Permission.VIEW, *READ_DATA)
_ONCE = {"Idempotency-Key": "Repeating the request with the same key sends nothing, and gives the first message"}


class WhichWaits(Paged):
    environment: Text | None = None
    name: Text | None = None
    key: Text | None = None

    def as_filter(self, call: Call) -> MessageFilter:
        return MessageFilter(
            self.environment, self.name and self.name.strip(), self.key and self.key.strip(), call.environments
        )


class WhichMessages(WhichWaits):
    status: list[Annotated[MessageStatus, ANY_CASE]] = Field(default=[], description="By default all")
    values: bool = Field(default=True, description="With false they are left out, which is quicker")


@route("send_message", "POST", MESSAGES, Permission.SEND_MESSAGES, scope=Scope.NAMED, status=201, headers=_ONCE)
async def send_message(call: Call, body: NewMessage) -> Receipt:
    """Send a message to the node that has waited longest for it. If none waits, it is kept."""
    return await call.coordinator.messages.send(call.organization, body, call.idempotency_key, call.user.name)


@route("list_messages", "GET", MESSAGES, *SEE, scope=Scope.EACH)
async def list_messages(call: Call, query: WhichMessages) -> Page[MessageView]:
    """List the kept messages and those that ended in the last week, newest first. Values take `View data`."""
    values_in = call.environments_with(*READ_DATA) if query.values else ()
    return await call.coordinator.messages.list_all(
        call.organization, query.as_filter(call), query.status, values_in, query.cursor, query.limit
    )


@route("show_message", "GET", MESSAGE, *SEE)
async def show_message(call: Call, id: str) -> MessageView:
    """Show a message. Its value takes `View data`."""
    return await call.coordinator.messages.show(call.organization, id, call.user.reads_data(call.organization.id))


@route("remove_message", "DELETE", MESSAGE, Permission.MANAGE_RESOURCES, status=204)
async def remove_message(call: Call, id: str) -> None:
    """Remove a kept message, so that no node gets it."""
    await call.coordinator.messages.remove(call.organization, id)


@route("list_message_waits", "GET", f"{ORGANIZATION}/message-waits", Permission.VIEW, scope=Scope.EACH)
async def list_message_waits(call: Call, query: WhichWaits) -> Page[WaitView]:
    """List the nodes that wait for a message, longest first."""
    return await call.coordinator.messages.list_waits(
        call.organization, query.as_filter(call), query.cursor, query.limit
    )
