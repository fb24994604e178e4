"""Counters, and collections with their items."""

import base64
from typing import Any

from pydantic import Field
from pydantic_core import from_json

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.paging import Page, sized_page
from spider_coordinator.services.resources import operations
from spider_coordinator.services.resources.operations import Encoded, Resources, ResourceView, part_of, parts
from spider_coordinator.services.resources.preconditions import Expected, require_unchanged
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, items
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.resources import ResourceKind
from spider_sdk.contracts.values import BadValue, encode_value, file_ids


class CounterView(ResourceView):
    values: dict[str, int] = Field(description="By environment. It is empty for a user who may not read data")


class CollectionView(ResourceView):
    items: dict[str, int] = Field(description="How many, by environment")


class ItemView(Contract):
    key: str
    value: Any


def increase(connection: Connection, part: Part, amount: int) -> int:
    value = items.read_counter(connection, part) + amount
    if not -(2**63) <= value < 2**63:
        raise Invalid(f"The counter would be {value}, which does not fit in 64 bits.")
    items.set_counter(connection, part, value)
    return value


def encode_item(limits: Limits, value: Any) -> Encoded:
    try:
        return Encoded(encode_value("value", value, limits.values), sorted(set(file_ids([value]))))
    except BadValue as error:
        raise Invalid(f"The item is not valid. {error}") from None


def put_item(connection: Connection, part: Part, key: str, value: Encoded) -> None:
    if not key:
        raise Invalid("An item's key cannot be empty.")
    items.put(connection, part, key, value.text)
    items.release_files(connection, part, key)
    items.hold_files(connection, part, key, value.file_ids)


class Counters(Resources[CounterView]):
    kind = ResourceKind.COUNTER

    def _view(self, connection: Connection, resource: Resource) -> CounterView:
        values = {part.environment: items.read_counter(connection, part) for part in parts(connection, resource)}
        return CounterView(**operations.view(connection, resource), values=values)

    async def set(
        self, organization: Organization, name: str, environment: str, value: int, expected: Expected | None = None
    ) -> CounterView:
        def change(unit: UnitOfWork, counter: Resource) -> CounterView:
            part = part_of(unit.connection, organization, counter, environment)
            require_unchanged("The counter", str(items.read_counter(unit.connection, part)), expected)
            items.set_counter(unit.connection, part, value)
            return self._view(unit.connection, counter)

        return await self._write(organization, name, change)

    async def increase(self, organization: Organization, name: str, environment: str, amount: int) -> CounterView:
        """The view is made under the lock, so no other caller gets its value."""

        def change(unit: UnitOfWork, counter: Resource) -> CounterView:
            increase(unit.connection, part_of(unit.connection, organization, counter, environment), amount)
            return self._view(unit.connection, counter)

        return await self._write(organization, name, change)


class Collections(Resources[CollectionView]):
    kind = ResourceKind.COLLECTION

    def _view(self, connection: Connection, resource: Resource) -> CollectionView:
        counts = {part.environment: items.count(connection, part) for part in parts(connection, resource)}
        return CollectionView(**operations.view(connection, resource), items=counts)

    async def list_items(
        self, organization: Organization, name: str, environment: str, prefix: str, cursor: str, limit: int
    ) -> Page[ItemView]:
        return await self.database.read(
            lambda each: _list_items(
                each, self._find_part(each, organization, name, environment), prefix, cursor, limit
            )
        )

    async def show_item(self, organization: Organization, name: str, environment: str, key: str) -> ItemView:
        def read(connection: Connection) -> ItemView:
            text = items.get(connection, self._find_part(connection, organization, name, environment), key)
            if text is None:
                raise _no_item(key)
            return ItemView(key=key, value=from_json(text))

        return await self.database.read(read)

    async def set_item(
        self,
        organization: Organization,
        name: str,
        environment: str,
        key: str,
        value: Any,
        expected: Expected | None = None,
        if_absent: bool = False,
    ) -> ItemView:
        def put(unit: UnitOfWork, collection: Resource) -> None:
            part = part_of(unit.connection, organization, collection, environment)
            stored = items.get(unit.connection, part, key) if expected or if_absent else None
            if if_absent and stored is not None:
                raise Conflict(f"There is already an item '{key}' in {part.environment}. Edit that one instead.")
            require_unchanged("The item", stored, expected)
            put_item(unit.connection, part, key, encoded)

        found, encoded = await self.database.read(
            lambda connection: (self._find(connection, organization, name), encode_item(self.units.limits, value))
        )
        await self._write_to(found, put)
        return ItemView(key=key, value=value)

    async def remove_item(self, organization: Organization, name: str, environment: str, key: str) -> None:
        def remove(unit: UnitOfWork, collection: Resource) -> None:
            if not items.remove(unit.connection, part_of(unit.connection, organization, collection, environment), key):
                raise _no_item(key)

        await self._write(organization, name, remove)


def _no_item(key: str) -> NotFound:
    return NotFound(f"The collection has no item '{key}' in this environment.")


def _list_items(connection: Connection, part: Part, prefix: str, cursor: str, limit: int) -> Page[ItemView]:
    try:
        after = base64.urlsafe_b64decode(f"{cursor}==").decode().replace("\0", "")
    except ValueError:
        raise Invalid("The cursor is not one that this list has given.") from None

    def load(key: str) -> tuple[ItemView, int]:
        text = items.get(connection, part, key) or "null"
        return ItemView(key=key, value=from_json(text)), len(text)

    keys = list(items.keys(connection, part, prefix, after, limit + 1))
    return sized_page(keys, limit, load, lambda item: base64.urlsafe_b64encode(item.key.encode()).decode().rstrip("="))
