"""The routes for counters and collections."""

from typing import Any

from pydantic import Field
from pydantic_core import from_json

from spider_coordinator.model.paging import Page
from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.requests import Request, Text
from spider_coordinator.services.resources import contents
from spider_coordinator.services.resources.contents import CollectionView, CounterView, ItemView
from spider_coordinator.services.resources.operations import Named
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, items
from spider_coordinator.store.resources import Resource
from spider_coordinator.web.api.resource_kinds import Kind
from spider_coordinator.web.api.routing import ORGANIZATION, Call, Paged, route
from spider_sdk.contracts.resources import CounterValue, ItemKey, ResourceKind

COUNTERS, COLLECTIONS = f"{ORGANIZATION}/counters", f"{ORGANIZATION}/collections"
COUNTER, COLLECTION = f"{COUNTERS}/{{name}}", f"{COLLECTIONS}/{{name}}"
MANAGE = Permission.MANAGE_RESOURCES
SEE = (Permission.VIEW, Permission.DESIGN, MANAGE)


class InEnvironment(Request):
    environment: Text


class SetCounter(InEnvironment):
    value: CounterValue


class IncreaseCounter(InEnvironment):
    by: CounterValue = 1


class WhichItem(InEnvironment):
    key: ItemKey


class SetItem(WhichItem):
    value: Any


class WhichItems(InEnvironment, Paged):
    cursor: str = Field(default="", max_length=3000)
    prefix: ItemKey = ""


def _counters(call: Call) -> Kind[CounterView]:
    return Kind(call, ResourceKind.COUNTER, contents.counter_view)


def _collections(call: Call) -> Kind[CollectionView]:
    return Kind(call, ResourceKind.COLLECTION, contents.collection_view)


@route("list_counters", "GET", COUNTERS, *SEE)
async def list_counters(call: Call, query: Paged) -> Page[CounterView]:
    """List the counters."""
    return await _counters(call).list(query)


@route("create_counter", "POST", COUNTERS, MANAGE, status=201)
async def create_counter(call: Call, body: Named) -> CounterView:
    """Make a counter."""
    return await _counters(call).create(body.name)


@route("show_counter", "GET", COUNTER, *SEE)
async def show_counter(call: Call, name: str) -> CounterView:
    """Show a counter."""
    return await _counters(call).show(name)


@route("rename_counter", "PATCH", COUNTER, MANAGE)
async def rename_counter(call: Call, name: str, body: Named) -> CounterView:
    """Rename a counter. Published processes keep it."""
    return await _counters(call).change(name, body.name)


@route("remove_counter", "DELETE", COUNTER, MANAGE, status=204)
async def remove_counter(call: Call, name: str) -> None:
    """Delete a counter, in every environment."""
    await _counters(call).remove(name)


@route("set_counter", "PUT", f"{COUNTER}/value", MANAGE)
async def set_counter(call: Call, name: str, body: SetCounter) -> CounterView:
    """Give a counter a value, in one environment."""

    def change(unit: UnitOfWork) -> Resource:
        counter, part = _counters(call).part(unit.connection, name, body.environment)
        items.set_counter(unit.connection, part, body.value)
        return counter

    return await _counters(call).write(change)


@route("increase_counter", "POST", f"{COUNTER}/increase", MANAGE)
async def increase_counter(call: Call, name: str, body: IncreaseCounter) -> CounterView:
    """Add to a counter, in one environment. No other caller gets the value that this answers with."""

    def change(unit: UnitOfWork) -> Resource:
        counter, part = _counters(call).part(unit.connection, name, body.environment)
        contents.increase(unit.connection, part, body.by)
        return counter

    return await _counters(call).write(change)


@route("list_collections", "GET", COLLECTIONS, *SEE)
async def list_collections(call: Call, query: Paged) -> Page[CollectionView]:
    """List the collections."""
    return await _collections(call).list(query)


@route("create_collection", "POST", COLLECTIONS, MANAGE, status=201)
async def create_collection(call: Call, body: Named) -> CollectionView:
    """Make a collection."""
    return await _collections(call).create(body.name)


@route("show_collection", "GET", COLLECTION, *SEE)
async def show_collection(call: Call, name: str) -> CollectionView:
    """Show a collection."""
    return await _collections(call).show(name)


@route("rename_collection", "PATCH", COLLECTION, MANAGE)
async def rename_collection(call: Call, name: str, body: Named) -> CollectionView:
    """Rename a collection. Published processes keep it."""
    return await _collections(call).change(name, body.name)


@route("remove_collection", "DELETE", COLLECTION, MANAGE, status=204)
async def remove_collection(call: Call, name: str) -> None:
    """Delete a collection, in every environment."""
    await _collections(call).remove(name)


@route("list_items", "GET", f"{COLLECTION}/items", Permission.VIEW, MANAGE)
async def list_items(call: Call, name: str, query: WhichItems) -> Page[ItemView]:
    """List a collection's items in one environment, in order of their keys."""

    def read(connection: Connection) -> Page[ItemView]:
        _, part = _collections(call).part(connection, name, query.environment)
        return contents.list_items(connection, part, query.prefix, query.cursor, query.limit)

    return await call.read(read)


@route("show_item", "GET", f"{COLLECTION}/item", Permission.VIEW, MANAGE)
async def show_item(call: Call, name: str, query: WhichItem) -> ItemView:
    """Show one item."""
    text = await call.read(
        lambda each: items.get(each, _collections(call).part(each, name, query.environment)[1], query.key)
    )
    if text is None:
        raise contents.no_item(query.key)
    return ItemView(key=query.key, value=from_json(text))


@route("set_item", "PUT", f"{COLLECTION}/item", MANAGE)
async def set_item(call: Call, name: str, body: SetItem) -> ItemView:
    """Add or replace one item."""

    def change(unit: UnitOfWork) -> ItemView:
        return contents.set_item(
            unit, _collections(call).part(unit.connection, name, body.environment)[1], body.key, body.value
        )

    return await call.coordinator.units.run(change)


@route("remove_item", "DELETE", f"{COLLECTION}/item", MANAGE, status=204)
async def remove_item(call: Call, name: str, query: WhichItem) -> None:
    """Delete one item."""

    def remove(connection: Connection) -> None:
        if not items.remove(connection, _collections(call).part(connection, name, query.environment)[1], query.key):
            raise contents.no_item(query.key)

    await call.write(remove)
