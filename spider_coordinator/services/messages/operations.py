"""Sending, listing and removing messages, as people and other systems do."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictFloat, StrictInt, StrictStr

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict, Invalid, KeyReused, NotFound
from spider_coordinator.model.messages import KEEP_SECONDS, Address, Message, MessageFilter, MessageStatus, checked_keep
from spider_coordinator.model.paging import Page, sized_page
from spider_coordinator.model.permissions import is_among
from spider_coordinator.model.requests import Request, Seconds, Text
from spider_coordinator.model.times import parse_duration
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.computing import Computing
from spider_coordinator.services.messages import delivery, views
from spider_coordinator.services.messages.views import MessageView, Receipt, WaitView
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import Connection, message_waits, messages
from spider_coordinator.store.messages import MessageRow
from spider_sdk.contracts.model import otherwise

_Duration = Annotated[
    Seconds,
    BeforeValidator(
        lambda given: parse_duration(given) if isinstance(given, str) else given, json_schema_input_type=str | float
    ),
]


class NewMessage(Request):
    name: Text
    key: Annotated[StrictStr | StrictInt | StrictFloat, otherwise("it must be text or a number")] = Field(
        default="", description='It is text, so 4711 is "4711"'
    )
    environment: Text
    value: Any = None
    keep: _Duration | None = Field(
        default=None, description="For how long it is kept if no node waits: seconds, or such as `2h`. By default a day"
    )
    all: bool = Field(default=False, description="Send it to all nodes that wait now, and do not keep it")


@dataclass(frozen=True)
class Messages:
    units: UnitsOfWork
    computing: Computing

    async def send(
        self, organization: Organization, request: NewMessage, key: str | None = None, user: str | None = None
    ) -> Receipt:
        """Repeating a request with the same key gives the message that the first one sent, as that is now."""
        message = await self._message(organization, request)
        asked = (message.address, request.environment.strip().lower(), message.keep_seconds, message.to_all)
        digest = key and hashlib.sha256(f"{asked!a}{message.value}".encode()).hexdigest()

        def send(unit: UnitOfWork) -> Receipt:
            if key and (earlier := messages.find_by_idempotency_key(unit.connection, organization.id, key)):
                if earlier.request_digest != digest:
                    raise KeyReused(
                        f"This Idempotency-Key has sent message {earlier.id}, with a different request.",
                        f"That sent message {earlier.id}.",
                    )
                return views.receipt(earlier)
            environment = environment_named(unit.connection, organization, request.environment)
            origin: dict[str, Any] = {"sent_by": user, "idempotency_key": key, "request_digest": digest}
            return views.receipt(delivery.send(unit, organization.id, environment, message, **origin))

        return await self.units.run(send, (), organization.id)

    async def _message(self, organization: Organization, request: NewMessage) -> Message:
        address = Address.of(request.name, request.key)
        if request.all and request.keep is not None:
            raise Invalid("A message to all is not kept. Leave out 'keep' or 'all'.")
        given = await self.computing.values(organization.id, {"value": request.value})
        if given.problem:
            raise Invalid(f"The message is not valid\n{given.problem}")
        try:
            keep_seconds = KEEP_SECONDS if request.keep is None else checked_keep(request.keep, self.units.limits)
        except ValueError as error:
            raise Invalid(f"keep: {error}") from None
        return Message(address, given.encoded["value"], given.file_ids, keep_seconds, request.all)

    async def list_all(
        self,
        organization: Organization,
        wanted: MessageFilter,
        statuses: Collection[MessageStatus],
        values_in: Collection[str] | None,
        before: str,
        limit: int,
    ) -> Page[MessageView]:
        """Only the messages of the environments `values_in` have their values. None stands for all."""

        def read(connection: Connection) -> Page[MessageView]:
            def load(row: MessageRow) -> tuple[MessageView, int]:
                view = views.message_view(connection, row, is_among(row.environment, values_in))
                return view, row.size if view.has_value else 0

            named = _with_environment(connection, organization, wanted)
            among = statuses or list(MessageStatus)
            rows = messages.newest(connection, organization.id, named, among, before, limit + 1)
            return sized_page(rows, limit, load, lambda view: view.id)

        return await self.units.database.read(read)

    async def show(self, organization: Organization, message_id: str, with_value: bool) -> MessageView:
        return await self.units.database.read(
            lambda each: views.message_view(each, _find(each, organization, message_id), with_value)
        )

    async def remove(self, organization: Organization, message_id: str) -> None:
        """It stays in the list for a while, and its Idempotency-Key stays taken."""

        def remove(unit: UnitOfWork) -> None:
            row = _find(unit.connection, organization, message_id, lock=True)
            if row.status is not MessageStatus.KEPT:
                raise Conflict(f"Only a kept message can be removed; this one is {row.status}.")
            delivery.end_kept(unit, row, MessageStatus.REMOVED)

        await self.units.run(remove, (), organization.id)

    async def list_waits(
        self, organization: Organization, wanted: MessageFilter, after: str, limit: int
    ) -> Page[WaitView]:
        def read(connection: Connection) -> Page[WaitView]:
            named = _with_environment(connection, organization, wanted)
            rows = message_waits.oldest(connection, organization.id, named, after, limit + 1)
            items = [views.wait_view(connection, self.units.plans, row) for row in rows[:limit]]
            return Page(items=items, next=rows[limit - 1].attempt_id if len(rows) > limit else None)

        return await self.units.database.read(read)


def _with_environment(connection: Connection, organization: Organization, wanted: MessageFilter) -> MessageFilter:
    if wanted.environment is None:
        return wanted
    return wanted._replace(environment=environment_named(connection, organization, wanted.environment))


def _find(connection: Connection, organization: Organization, message_id: str, lock: bool = False) -> MessageRow:
    row = messages.get(connection, organization.id, message_id, lock)
    if row is None:
        raise NotFound(f"There is no message with the id '{message_id[:100]}'. One that has ended is shown for a week.")
    return row
