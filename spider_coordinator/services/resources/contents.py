"""Changing counters and the items of collections, for people and activities alike."""

import base64
from typing import Any

from pydantic import Field
from pydantic_core import from_json

from spider_coordinator.model.errors import Invalid, NotFound
from spider_coordinator.model.paging import Page, sized_page
from spider_coordinator.services.resources import operations
from spider_coordinator.services.resources.operations import ResourceView
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, items
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.values import BadValue, encode_value, file_ids


class CounterView(ResourceView):
    values: dict[str, int] = Field(description="By environment")


class CollectionView(ResourceView):
    items: dict[str, int] = Field(description="How many, by environment")


class ItemView(Contract):
    key: str
    value: Any


def counter_view(connection: Connection, counter: Resource) -> CounterView:
    values = {part.environment: items.read_counter(connection, part) for part in operations.parts(connection, counter)}
    return CounterView(**operations.view(connection, counter), values=values)


def collection_view(connection: Connection, collection: Resource) -> CollectionView:
    counts = {part.environment: items.count(connection, part) for part in operations.parts(connection, collection)}
    return CollectionView(**operations.view(connection, collection), items=counts)


def increase(connection: Connection, part: Part, amount: int) -> int:
    value = items.read_counter(connection, part) + amount
    if not -(2**63) <= value < 2**63:
        raise Invalid(f"The counter would be {value}, which does not fit in 64 bits.")
    items.set_counter(connection, part, value)
    return value


def set_item(unit: UnitOfWork, part: Part, key: str, value: Any) -> ItemView:
    if not key:
        raise Invalid("An item's key cannot be empty.")
    try:
        items.put(unit.connection, part, key, encode_value("value", value, unit.limits.values))
    except BadValue as error:
        raise Invalid(f"The item is not valid. {error}") from None
    items.release_files(unit.connection, part, key)
    items.hold_files(unit.connection, part, key, file_ids([value]))
    return ItemView(key=key, value=value)


def no_item(key: str) -> NotFound:
    return NotFound(f"The collection has no item '{key}' in this environment.")


def list_items(connection: Connection, part: Part, prefix: str, cursor: str, limit: int) -> Page[ItemView]:
    try:
        after = base64.urlsafe_b64decode(f"{cursor}==").decode().replace("\0", "")
    except ValueError:
        raise Invalid("The cursor is not one that this list has given.") from None

    def load(key: str) -> tuple[ItemView, int]:
        text = items.get(connection, part, key) or "null"
        return ItemView(key=key, value=from_json(text)), len(text)

    keys = list(items.keys(connection, part, prefix, after, limit + 1))
    return sized_page(keys, limit, load, lambda item: base64.urlsafe_b64encode(item.key.encode()).decode().rstrip("="))
