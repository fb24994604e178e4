"""Evaluates, outside any transaction, the expressions and results that are too costly for one."""

import asyncio
import logging
from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

from spider_coordinator.engine import steps
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import Run
from spider_coordinator.model.errors import StorageError
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits
from spider_coordinator.services.computing import Computing
from spider_coordinator.services.runs.lookups import snapshot
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import runs
from spider_coordinator.store.engines import is_storage_error

log = logging.getLogger("spider.coordinator")
# A node falls due again after this, in case its coordinator has stopped. It is longer the more nodes are in line.
_DUE_AGAIN_SECONDS, _SECONDS_PER_NODE = 5, 0.02


class _Place(NamedTuple):
    organization_id: str
    run_id: str
    key: int


class Evaluations:
    """Evaluating changes nothing, so it may be done twice. Only the first result applies."""

    def __init__(self, units: UnitsOfWork, computing: Computing) -> None:
        self._units, self._computing = units, computing
        self._asked: set[_Place] = set()
        self.under_way: dict[_Place, asyncio.Task[None]] = {}

    def take_up(self, unit: UnitOfWork, run: Run, node: NodeRow) -> None:
        if node.awaits is Awaits.EVALUATION:
            run.change(node, wake_at=unit.now + _DUE_AGAIN_SECONDS + _SECONDS_PER_NODE * len(self.under_way))
            unit.transaction.after_commit(partial(self._ask, _Place(run.row.organization_id, run.row.id, node.key)))

    def stop(self) -> None:
        for task in self.under_way.values():
            task.cancel()
        self._computing.stop()

    def _ask(self, place: _Place) -> None:
        self._asked.add(place)
        if place not in self.under_way:
            self.under_way[place] = asyncio.create_task(self._evaluate_while_asked(place))

    async def _evaluate_while_asked(self, place: _Place) -> None:
        try:
            while place in self._asked:
                self._asked.remove(place)
                await self._units.catalogue.catch_up()
                if evaluated := await self._computing.run(place.organization_id, partial(self._evaluate, place)):
                    await self._store(place, *evaluated)
        except Exception as error:  # The node falls due again.
            if not (isinstance(error, StorageError) or is_storage_error(error)):
                log.exception("Node %s of run %s could not be evaluated", place.key, place.run_id)
        finally:
            del self.under_way[place]

    def _evaluate(self, place: _Place) -> tuple[Hashable, Action] | None:
        with self._units.database.reading() as connection:
            row = runs.get_run(connection, place.run_id)
            run = row and snapshot(self._units, connection, row)
            if not (run and (node := run.find(place.key)) and (position := steps.position(run, node))):
                return None
            try:
                return position, steps.evaluate(run, node)
            except Exception as error:
                if is_storage_error(error):
                    raise
                return position, self._failure(place, error)

    async def _store(self, place: _Place, position: Hashable, action: Action) -> None:
        def apply(unit: UnitOfWork, action: Action) -> None:
            if (run := unit.run(place.run_id)) and (node := run.find(place.key)):
                steps.apply(run, node, position, action)

        try:
            await self._units.run(partial(apply, action=action), (), place.organization_id)
        except Exception as error:
            if isinstance(error, StorageError) and error.is_passing:
                raise
            await self._units.run(partial(apply, action=self._failure(place, error)), (), place.organization_id)

    def _failure(self, place: _Place, error: Exception) -> Action:
        log.error("Node %s of run %s has failed in the coordinator", place.key, place.run_id, exc_info=error)
        return partial(steps.fail_unexpectedly, error=error)
