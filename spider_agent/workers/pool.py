"""Keeps workers warm, least recently used out first, and retires those that are worn."""

import asyncio
import logging
import time
from collections.abc import Iterable

from spider_agent.environments.cache import Hold
from spider_agent.errors import ReleaseError
from spider_agent.settings import AgentSettings
from spider_agent.workers.retirement import reason_to_retire
from spider_agent.workers.worker import Worker
from spider_sdk.contracts import pipe
from spider_sdk.contracts.values import ValueLimits
from spider_sdk.contracts.work import Event, Level

log = logging.getLogger("spider.agent")
# Release, organization and run environment: `Test` never shares a process with `Production`.
WorkerKey = tuple[str, str, str]


class _AgentsLog:
    """Sends what a worker logs at the end of a block to the agent's log, since no attempt is there to take it."""

    limits = ValueLimits()
    log_is_full = False

    def emit(self, event: Event) -> None:
        self.say(event.level, event.text)

    def say(self, level: Level, text: str) -> None:
        if level in (Level.WARNING, Level.ERROR):
            log.warning("At the end of a same_agent block: %s", text)


class WorkerPool:
    def __init__(self, settings: AgentSettings) -> None:
        self.block: str | None = None
        self._settings = settings
        self._workers: dict[WorkerKey, Worker] = {}
        self._holds: dict[Worker, Hold] = {}
        self._in_block: set[WorkerKey] = set()

    async def take(self, key: WorkerKey) -> Worker | None:
        """Raises ReleaseError if the worker has died with what it kept for the block."""
        if key in self._in_block and (last := self._workers.get(key)) and last.keeps and not last.alive:
            raise ReleaseError(
                "What was kept for the same_agent block is gone with its worker. The block must start over."
            )
        worker = self._workers.pop(key, None)
        if worker is None or not worker.alive:
            self._release_ended()
            return None
        await self.add(key, worker, self._holds[worker])
        return worker

    async def add(self, key: WorkerKey, worker: Worker, hold: Hold) -> None:
        """Add a worker. The hold on its environment is released once it has ended."""
        self._workers[key], self._holds[worker] = worker, hold
        if self.block:
            self._in_block.add(key)
        if (surplus := len(self._workers) - self._settings.warm_workers) > 0:
            spare = [other for other in self._workers if other != key and other not in self._in_block]
            for other in spare[:surplus]:
                await self._workers.pop(other).end()
            self._release_ended()

    async def end_block(self) -> None:
        """Have the block's workers close what was kept in them. One that takes too long is ended."""
        keys, self._in_block, self.block = self._in_block, set(), None
        for worker in filter(None, map(self._workers.get, keys)):
            if worker.alive:
                closed = worker.ask(pipe.CloseKept(), _AgentsLog())
                if not (await asyncio.wait([closed], timeout=self._settings.stop_seconds))[0]:
                    await worker.end()
        await self.retire_worn(keys)

    async def retire_worn(self, keys: Iterable[WorkerKey] | None = None) -> None:
        """Retire the worn ones among these workers, or among all.

        None may be running an attempt. A block's workers stay until it ends.
        """
        for key in list(self._workers if keys is None else keys):
            worker = self._workers.get(key)
            if worker is None or not worker.alive:
                continue
            worker.measure()
            if key not in self._in_block and (
                reason := reason_to_retire(worker.wear, self._settings, time.monotonic())
            ):
                log.info("Retiring the worker of %s in %s: %s.", worker.release, key[2], reason)
                await worker.end()
                del self._workers[key]
                self._release_ended()

    async def close(self) -> None:
        await asyncio.gather(*(worker.end() for worker in self._workers.values()))
        self._release_ended()

    def _release_ended(self) -> None:
        for worker in [worker for worker in self._holds if not worker.alive]:
            self._holds.pop(worker).release()
