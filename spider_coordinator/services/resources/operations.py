"""Making, finding, renaming and removing connections, collections, counters and queues."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict, NotFound
from spider_coordinator.model.requests import Request
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.resources import queue_entries
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, accounts, bindings, resources
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.resources import ResourceKind
from spider_sdk.contracts.suggestions import hint


def check_resource_name(name: str) -> str:
    name = name.strip()
    if not (name.strip(".") and len(name) <= 100 and name.isprintable()) or set(name) & set("/{}"):
        raise ValueError("a name has up to 100 printable characters, and none of / { }")
    return name


ResourceName = Annotated[str, Field(max_length=200), AfterValidator(check_resource_name)]


class Named(Request):
    name: ResourceName


class ResourceView(Contract):
    id: str
    name: str
    used_by: list[str] = Field(description="The processes whose latest version names it")


def view(connection: Connection, resource: Resource) -> dict[str, Any]:
    return {"id": resource.id, "name": resource.name, "used_by": bindings.users_of(connection, resource)}


def parts(connection: Connection, resource: Resource) -> list[Part]:
    return [Part(resource.id, each) for each in accounts.list_environments(connection, resource.organization_id)]


def lacking(connection: Connection, organization_id: str, kind: ResourceKind, name: str) -> str:
    known = [each.name for each in resources.list_all(connection, organization_id, kind)]
    return f"There is no {kind} '{name[:100]}'.{hint(name, known)}"


def find(connection: Connection, organization: Organization, kind: ResourceKind, name: str) -> Resource:
    if resource := resources.named(connection, organization.id, kind, name):
        return resource
    raise NotFound(lacking(connection, organization.id, kind, name))


def find_part(
    connection: Connection, organization: Organization, kind: ResourceKind, name: str, environment: str
) -> tuple[Resource, Part]:
    resource = find(connection, organization, kind, name)
    return resource, Part(resource.id, environment_named(connection, organization, environment))


def create(
    unit: UnitOfWork, organization: Organization, kind: ResourceKind, name: str, options: dict[str, Any]
) -> Resource:
    return _save(unit, Resource(unit.ids.new(), organization.id, kind, name, options))


def change(unit: UnitOfWork, resource: Resource, name: str | None, **options: Any) -> Resource:
    return _save(unit, replace(resource, name=name or resource.name, options=resource.options | options))


def _save(unit: UnitOfWork, resource: Resource) -> Resource:
    known = resources.named(unit.connection, resource.organization_id, resource.kind, resource.name)
    if known and known.id != resource.id:
        raise Conflict(f"There is already a {resource.kind} '{known.name}'.")
    resources.save(unit.connection, resource)
    bindings.bind_loose(unit.connection, resource)
    for part in parts(unit.connection, resource) if resource.kind is ResourceKind.QUEUE else ():
        queue_entries.wake(unit, resource.organization_id, part)
    return resource
