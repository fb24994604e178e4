"""Carries out what is due: waits, delayed retries, scheduled runs, triggers, agents' deadlines, yielded work."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from spider_coordinator.model.errors import StorageError
from spider_coordinator.services.fleet.presence import expire
from spider_coordinator.services.health.vitals import BackgroundJob
from spider_coordinator.services.runs.engine import wake_nodes, wake_run
from spider_coordinator.services.triggers.firing import fire_if_due
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, agents, runs, triggers
from spider_coordinator.store.database import Database
from spider_coordinator.store.locks import EVERYTHING, Locks

log = logging.getLogger("spider.coordinator")
# Each commit says when its work is due. This is how soon a jump of the wall clock is noticed.
_LONGEST_SLEEP_SECONDS = 1
Work = Callable[[UnitOfWork], None]


class Clock:
    def __init__(self, fires_triggers: bool) -> None:
        self._fires_triggers = fires_triggers
        self._woken = asyncio.Event()
        self._sleeps_until = math.inf
        self._deferred: list[Work] = []

    def defer(self, work: Work) -> None:
        self._deferred.append(work)
        self._woken.set()

    def wake(self, at: float) -> None:
        if at < self._sleeps_until:
            self._woken.set()

    async def run(
        self,
        database: Database,
        transact: Callable[[Work, Locks], asyncio.Future[Any]],
        check_time: Callable[[], Awaitable[None]],
        job: BackgroundJob,
    ) -> None:
        while True:
            self._woken.clear()
            self._sleeps_until = math.inf
            try:
                await check_time()
                due, next_at = await database.read(
                    partial(_due, now=database.now(), with_triggers=self._fires_triggers)
                )
                due += map(partial, self._deferred)
                self._deferred.clear()
                # One transaction for each run, so that a run which cannot be advanced holds up no other.
                results = await asyncio.gather(
                    *(transact(work, () if work.func is wake_nodes else [EVERYTHING]) for work in due),
                    return_exceptions=True,
                )
            except Exception as error:
                results, next_at = [error], 0
            errors = [result for result in results if isinstance(result, Exception)]
            job.ran(errors[0] if errors else None)
            for each in errors:
                if not isinstance(each, StorageError):
                    log.error("Work that is due could not be done", exc_info=each)
            if errors and len(errors) == len(results):
                await asyncio.sleep(1)
            elif not results:
                self._sleeps_until = min(next_at, database.now() + _LONGEST_SLEEP_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._sleeps_until - database.now()):
                        await self._woken.wait()


def _due(connection: Connection, now: float, with_triggers: bool) -> tuple[list[partial[None]], float]:
    later = [math.inf]
    due: list[partial[None]] = []
    keys: dict[str, list[int]] = {}
    for at, run_id, key in runs.next_nodes_to_wake(connection):
        if at <= now:
            keys.setdefault(run_id, []).append(key)
        later.append(at)
    due += [partial(wake_nodes, run_id=run_id, keys=some) for run_id, some in keys.items()]
    for at, run_id in runs.next_runs_to_start(connection):
        due += [partial(wake_run, run_id=run_id)] * (at <= now)
        later.append(at)
    for at, agent_id in agents.next_deadlines(connection):
        due += [partial(expire, agent_id=agent_id)] * (at <= now)
        later.append(at)
    for at, trigger_id in triggers.next_due(connection) if with_triggers else ():
        due += [partial(fire_if_due, trigger_id=trigger_id)] * (at <= now)
        later.append(at)
    return due, min(later)
