"""What the routes for connections, collections, counters and queues have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from spider_coordinator.model.paging import Page, page_of
from spider_coordinator.services.resources import operations
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, resources
from spider_coordinator.store.resources import Part, Resource
from spider_coordinator.web.api.routing import Call, Paged
from spider_sdk.contracts.resources import ResourceKind

V = TypeVar("V")


@dataclass(frozen=True)
class Kind(Generic[V]):
    call: Call
    kind: ResourceKind
    view: Callable[[Connection, Resource], V]

    def find(self, connection: Connection, name: str) -> Resource:
        return operations.find(connection, self.call.organization, self.kind, name)

    def part(self, connection: Connection, name: str, environment: str) -> tuple[Resource, Part]:
        return operations.find_part(connection, self.call.organization, self.kind, name, environment)

    async def list(self, query: Paged) -> Page[V]:
        def read(connection: Connection) -> Page[V]:
            by_name = resources.list_all(connection, self.call.organization.id, self.kind)
            # In hexadecimal a name is safe in an address, and sorts as it did.
            found = page_of(by_name, query.cursor, query.limit, lambda each: resources.key_of(each.name).encode().hex())
            return Page(items=[self.view(connection, each) for each in found.items], next=found.next)

        return await self.call.read(read)

    async def show(self, name: str) -> V:
        return await self.call.read(lambda connection: self.view(connection, self.find(connection, name)))

    async def write(self, work: Callable[[UnitOfWork], Resource]) -> V:
        return await self.call.coordinator.units.run(lambda unit: self.view(unit.connection, work(unit)))

    async def create(self, name: str, **options: Any) -> V:
        return await self.write(lambda unit: operations.create(unit, self.call.organization, self.kind, name, options))

    async def change(self, name: str, new_name: str | None, **options: Any) -> V:
        return await self.write(
            lambda unit: operations.change(unit, self.find(unit.connection, name), new_name, **options)
        )

    async def remove(self, name: str) -> None:
        await self.call.write(lambda connection: resources.remove(connection, self.find(connection, name).id))
