"""The routes for counters and collections."""

from typing import Any

from pydantic import Field

from spider_coordinator.model.paging import Page
from spider_coordinator.model.permissions import READ_DATA, Permission
from spider_coordinator.model.requests import Request, Text
from spider_coordinator.services.resources.contents import CollectionView, CounterView, ItemView
from spider_coordinator.services.resources.operations import Named
from spider_coordinator.services.resources.preconditions import expected_in
from spider_coordinator.web.api.routing import ORGANIZATION, Call, Paged, route
from spider_coordinator.web.api.scopes import Scope
from spider_sdk.contracts.resources import CounterValue, ItemKey

COUNTERS, COLLECTIONS = f"{ORGANIZATION}/counters", f"{ORGANIZATION}/collections"
COUNTER, COLLECTION = f"{COUNTERS}/{{name}}", f"{COLLECTIONS}/{{name}}"
MANAGE = Permission.MANAGE_RESOURCES
SEE = (Permission.VIEW, Permission.DESIGN, *READ_DATA)


class InEnvironment(Request):
    environment: Text


class NewValue(Request):
    value: Any
    if_value: Any = Field(default=None, description="If given, the answer is 409 unless this is the present value")


class SetCounter(NewValue, InEnvironment):
    value: CounterValue


class IncreaseCounter(InEnvironment):
    by: CounterValue = 1


class WhichItem(InEnvironment):
    key: ItemKey


class SetItem(NewValue, WhichItem):
    if_absent: bool = Field(default=False, description="With true, the answer is 409 if the key has an item")


class WhichItems(InEnvironment, Paged):
    cursor: str = Field(default="", max_length=3000)
    prefix: ItemKey = ""


def _as_allowed(call: Call, counter: CounterView) -> CounterView:
    return counter.model_copy(update={"values": call.theirs(counter.values, *READ_DATA)})


def _with_their_counts(call: Call, collection: CollectionView) -> CollectionView:
    return collection.model_copy(update={"items": call.theirs(collection.items, *SEE)})


@route("list_counters", "GET", COUNTERS, *SEE, scope=Scope.EACH)
async def list_counters(call: Call, query: Paged) -> Page[CounterView]:
    """List the counters."""
    found = await call.coordinator.counters.list_all(call.organization, query.cursor, query.limit)
    return Page(items=[_as_allowed(call, counter) for counter in found.items], next=found.next)


@route("create_counter", "POST", COUNTERS, MANAGE, scope=Scope.ANY, status=201)
async def create_counter(call: Call, body: Named) -> CounterView:
    """Make a counter."""
    return await call.coordinator.counters.create(call.organization, body.name)


@route("show_counter", "GET", COUNTER, *SEE, scope=Scope.EACH)
async def show_counter(call: Call, name: str) -> CounterView:
    """Show a counter."""
    return _as_allowed(call, await call.coordinator.counters.show(call.organization, name))


@route("rename_counter", "PATCH", COUNTER, MANAGE, scope=Scope.ALL)
async def rename_counter(call: Call, name: str, body: Named) -> CounterView:
    """Rename a counter. Published processes keep it."""
    return await call.coordinator.counters.change(call.organization, name, body.name)


@route("remove_counter", "DELETE", COUNTER, MANAGE, scope=Scope.ALL, status=204)
async def remove_counter(call: Call, name: str) -> None:
    """Delete a counter, in every environment."""
    await call.coordinator.counters.remove(call.organization, name)


@route("set_counter", "PUT", f"{COUNTER}/value", MANAGE, scope=Scope.NAMED)
async def set_counter(call: Call, name: str, body: SetCounter) -> CounterView:
    """Give a counter a value, in one environment."""
    expected = expected_in(body, "if_value")
    counter = await call.coordinator.counters.set(call.organization, name, body.environment, body.value, expected)
    return _as_allowed(call, counter)


@route("increase_counter", "POST", f"{COUNTER}/increase", MANAGE, scope=Scope.NAMED)
async def increase_counter(call: Call, name: str, body: IncreaseCounter) -> CounterView:
    """Add to a counter, in one environment. No other caller gets the value that this answers with."""
    counter = await call.coordinator.counters.increase(call.organization, name, body.environment, body.by)
    return _as_allowed(call, counter)


@route("list_collections", "GET", COLLECTIONS, *SEE, scope=Scope.EACH)
async def list_collections(call: Call, query: Paged) -> Page[CollectionView]:
    """List the collections."""
    found = await call.coordinator.collections.list_all(call.organization, query.cursor, query.limit)
    return Page(items=[_with_their_counts(call, collection) for collection in found.items], next=found.next)


@route("create_collection", "POST", COLLECTIONS, MANAGE, scope=Scope.ANY, status=201)
async def create_collection(call: Call, body: Named) -> CollectionView:
    """Make a collection."""
    return await call.coordinator.collections.create(call.organization, body.name)


@route("show_collection", "GET", COLLECTION, *SEE, scope=Scope.EACH)
async def show_collection(call: Call, name: str) -> CollectionView:
    """Show a collection."""
    return _with_their_counts(call, await call.coordinator.collections.show(call.organization, name))


@route("rename_collection", "PATCH", COLLECTION, MANAGE, scope=Scope.ALL)
async def rename_collection(call: Call, name: str, body: Named) -> CollectionView:
    """Rename a collection. Published processes keep it."""
    return await call.coordinator.collections.change(call.organization, name, body.name)


@route("remove_collection", "DELETE", COLLECTION, MANAGE, scope=Scope.ALL, status=204)
async def remove_collection(call: Call, name: str) -> None:
    """Delete a collection, in every environment."""
    await call.coordinator.collections.remove(call.organization, name)


@route("list_items", "GET", f"{COLLECTION}/items", *READ_DATA, scope=Scope.NAMED)
async def list_items(call: Call, name: str, query: WhichItems) -> Page[ItemView]:
    """List a collection's items in one environment, in order of their keys."""
    return await call.coordinator.collections.list_items(
        call.organization, name, query.environment, query.prefix, query.cursor, query.limit
    )


@route("show_item", "GET", f"{COLLECTION}/item", *READ_DATA, scope=Scope.NAMED)
async def show_item(call: Call, name: str, query: WhichItem) -> ItemView:
    """Show one item."""
    return await call.coordinator.collections.show_item(call.organization, name, query.environment, query.key)


@route("set_item", "PUT", f"{COLLECTION}/item", MANAGE, scope=Scope.NAMED)
async def set_item(call: Call, name: str, body: SetItem) -> ItemView:
    """Add or replace one item."""
    return await call.coordinator.collections.set_item(
        call.organization, name, body.environment, body.key, body.value, expected_in(body, "if_value"), body.if_absent
    )


@route("remove_item", "DELETE", f"{COLLECTION}/item", MANAGE, scope=Scope.NAMED, status=204)
async def remove_item(call: Call, name: str, query: WhichItem) -> None:
    """Delete one item."""
    await call.coordinator.collections.remove_item(call.organization, name, query.environment, query.key)
