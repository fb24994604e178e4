"""The routes for connections, and for the key that seals their settings."""

import asyncio

from spider_coordinator.model.paging import Page, page_of
from spider_coordinator.model.permissions import Permission
from spider_coordinator.services.resources import connections, rotation
from spider_coordinator.services.resources.connections import ConnectionView, KindView, NewConnection, SetSettings
from spider_coordinator.services.resources.operations import Named
from spider_coordinator.services.resources.rotation import Resealed
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, resources
from spider_coordinator.store.resources import Resource
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.resource_kinds import Kind
from spider_coordinator.web.api.routing import API, ORGANIZATION, Call, Paged, route
from spider_sdk.contracts.resources import ResourceKind

CONNECTIONS = f"{ORGANIZATION}/connections"
CONNECTION = f"{CONNECTIONS}/{{name}}"
MANAGE = Permission.MANAGE_CONNECTIONS
SEE = (Permission.VIEW, Permission.DESIGN, MANAGE)


def _kind(call: Call) -> Kind[ConnectionView]:
    def view(connection: Connection, resource: Resource) -> ConnectionView:
        coordinator, in_full = call.coordinator, call.user.may(MANAGE, call.organization.id)
        return connections.view(connection, coordinator.catalogue.committed, coordinator.keyring, resource, in_full)

    return Kind(call, ResourceKind.CONNECTION, view)


@route("list_connection_kinds", "GET", f"{ORGANIZATION}/connection-kinds", *SEE)
async def list_connection_kinds(call: Call, query: Paged) -> Page[KindView]:
    """List the kinds of connection that published modules declare, each with the JSON Schema of its settings."""
    kinds = await asyncio.to_thread(connections.list_kinds, call.coordinator.catalogue.committed)
    return page_of(kinds, query.cursor, query.limit, lambda kind: kind.name)


@route("list_connections", "GET", CONNECTIONS, *SEE)
async def list_connections(call: Call, query: Paged) -> Page[ConnectionView]:
    """List the connections."""
    return await _kind(call).list(query)


@route("create_connection", "POST", CONNECTIONS, MANAGE, status=201)
async def create_connection(call: Call, body: NewConnection) -> ConnectionView:
    """Make a connection that has no settings yet."""
    return await _kind(call).write(lambda unit: connections.create(unit, call.organization, body.name, body.kind))


@route("show_connection", "GET", CONNECTION, *SEE)
async def show_connection(call: Call, name: str) -> ConnectionView:
    """Show a connection, without its secrets."""
    return await _kind(call).show(name)


@route("rename_connection", "PATCH", CONNECTION, MANAGE)
async def rename_connection(call: Call, name: str, body: Named) -> ConnectionView:
    """Rename a connection. Published processes keep it."""
    return await _kind(call).change(name, body.name)


@route("remove_connection", "DELETE", CONNECTION, MANAGE, status=204)
async def remove_connection(call: Call, name: str) -> None:
    """Delete a connection, with its settings."""
    await _kind(call).remove(name)


@route("set_connection_settings", "PUT", f"{CONNECTION}/settings/{{environment}}", MANAGE)
async def set_connection_settings(call: Call, name: str, environment: str, body: SetSettings) -> ConnectionView:
    """Set a connection's settings for one environment. With `kind`, the connection is made if there is none."""
    return await _kind(call).write(
        lambda unit: connections.set_settings(unit, call.organization, name, environment, body)
    )


@route("remove_connection_settings", "DELETE", f"{CONNECTION}/settings/{{environment}}", MANAGE)
async def remove_connection_settings(call: Call, name: str, environment: str) -> ConnectionView:
    """Delete a connection's settings for one environment."""
    kind = _kind(call)

    def remove(unit: UnitOfWork) -> Resource:
        resource, part = kind.part(unit.connection, name, environment)
        resources.set_sealed_settings(unit.connection, part, None)
        return resource

    return await kind.write(remove)


@route("rotate_key", "POST", f"{API}/key-rotations", Access.ADMINISTRATOR, status=201)
async def rotate_key(call: Call) -> Resealed:
    """Add a new secret key to the key file, and seal everything with it."""
    return await call.write(lambda connection: rotation.rotate(connection, call.coordinator.keyring))
