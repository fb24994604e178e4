"""Finds the runs that an order is for, and tries it on them without changing any."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from spider_coordinator.engine import guards
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.values import Values
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.bulk import Command, Match, Outcome
from spider_coordinator.model.errors import Invalid, Refused
from spider_coordinator.model.filters import RunFilter
from spider_coordinator.services.bulk.commands import RunCommand
from spider_coordinator.services.bulk.orders import Order
from spider_coordinator.services.bulk.views import NodeOfRun, OutcomeView, Preview, name_of
from spider_coordinator.services.computing import Computing
from spider_coordinator.services.processes.finding import find, find_version
from spider_coordinator.services.runs.lookups import snapshot
from spider_coordinator.services.runs.views import with_spellings
from spider_coordinator.services.unit_of_work import UnitsOfWork
from spider_coordinator.store import Connection, run_matches, runs

T = TypeVar("T")
Environments = frozenset[str] | None  # Those in which a user has a permission. None stands for all.
_CHECKED_AT_A_TIME = 200
_MOST_REFUSALS = 1000


@dataclass(frozen=True)
class Selection:
    units: UnitsOfWork
    computing: Computing

    async def matches(self, organization: Organization, order: Order, within: Environments) -> list[Match]:
        return await self._search(organization, order, within, run_matches.find)

    async def _search(
        self,
        organization: Organization,
        order: Order,
        within: Environments,
        search: Callable[[Connection, str, RunFilter, int], list[T]],
    ) -> list[T]:
        """It also refuses an order that is not valid."""
        order.require_valid()
        await self.computing.values(organization.id, order.outputs)
        order.encoded_outputs()
        most = self.units.limits.bulk_runs

        def read(connection: Connection) -> list[T]:
            process = None if order.runs.process is None else find(connection, organization, order.runs.process)
            if process and order.version:
                find_version(connection, process, order.version)
            found: list[T] = []
            for wanted in with_spellings(connection, organization, order.filter._replace(within=within)):
                found += search(connection, organization.id, wanted, most + 1 - len(found))
            return found

        if len(found := await self._read(organization, read)) > most:
            raise Invalid(f"More than {most:,} runs match, which is the limit bulk_runs. Narrow the filter.")
        return found

    async def preview(
        self,
        organization: Organization,
        order: Order,
        within: Environments,
        most_checked: int | None,
        has_hung_up: Callable[[], bool],
    ) -> Preview:
        found = await self._search(organization, order, within, run_matches.ids)
        ids, outputs = sorted(found), await self.computing.values(organization.id, order.outputs)
        example = await self._read(organization, partial(self._example, order, outputs, ids[:_CHECKED_AT_A_TIME]))
        ids, refused, refusals = ids[:most_checked], 0, list[OutcomeView]()
        for first in range(0, len(ids), _CHECKED_AT_A_TIME):
            if has_hung_up():
                raise ConnectionResetError("The client has hung up.")
            check = partial(self._refusals, order, outputs, ids[first : first + _CHECKED_AT_A_TIME])
            more = await self._read(organization, check)
            refused, refusals = refused + len(more), (refusals + more)[:_MOST_REFUSALS]
        name = name_of(order, len(found))
        return Preview(
            name=name, total=len(found), checked=len(ids), refused=refused, refusals=refusals, example=example
        )

    def _example(self, order: Order, outputs: Values, ids: Sequence[str], connection: Connection) -> NodeOfRun | None:
        if order.command is not Command.SKIP:
            return None
        for run in self._snapshots(connection, ids):
            with suppress(Refused):
                node = RunCommand(connection, order, outputs, "").to_skip(run)[0]
                guards.require_skippable(run, node)
                return NodeOfRun(run=run.row.id, key=str(node.key))
        return None

    def _snapshots(self, connection: Connection, ids: Sequence[str]) -> Iterator[Run]:
        """A run with a backlog is left out: its turn would wait for that, and nobody knows how it stands then."""
        for row in filter(None, (runs.get_run(connection, each) for each in ids)):
            if not row.backlog:
                yield snapshot(self.units, connection, row)

    def _refusals(self, order: Order, outputs: Values, ids: Sequence[str], connection: Connection) -> list[OutcomeView]:
        command, refusals = RunCommand(connection, order, outputs, ""), []
        for run in self._snapshots(connection, ids):
            try:
                command.check(run)
            except Refused as error:
                about = {"run": run.row.id, "name": run.row.name, "environment": run.row.environment}
                refusals.append(OutcomeView(**about, outcome=Outcome.REFUSED, reason=str(error)))
        return refusals

    async def _read(self, organization: Organization, work: Callable[[Connection], T]) -> T:
        """It may take long, so it waits for its organization's turn and holds none of the readers' threads."""
        return await self.computing.run(organization.id, partial(self.units.database.read_on_this_thread, work))
