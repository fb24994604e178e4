"""The one thread that writes. Transactions that arrive together share a commit."""

import asyncio
import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import Connection

from spider_coordinator.store.engines import (
    begin_writing,
    control,
    is_clash,
    is_postgres,
    is_storage_error,
    storage_error,
)
from spider_coordinator.store.locks import EVERYTHING, Lock, NeedsEverything
from spider_coordinator.store.postgres import require_primary
from spider_coordinator.store.transaction import Transaction, Work

log = logging.getLogger("spider.coordinator")
BeforeCommit = Callable[[Transaction, Any], None]
_BATCH_SECONDS = 0.02
_LINGER_SECONDS = 0.01


class Membership(Protocol):
    """A coordinator's place among those that share the database. It is asked on the writer's thread."""

    def enter(self, connection: Connection) -> Work | None:
        """At the start of each batch. Return what has to be done, alone, before any other work."""

    def has_committed(self, connection: Connection) -> bool:
        """Whether the batch that it entered last is in the database."""


@dataclass
class _Job:
    work: Work
    future: asyncio.Future[Any] | None
    before_commit: BeforeCommit | None = None
    locks: frozenset[Lock] = frozenset()
    lane: str | None = None
    transaction: Transaction | None = None
    result: Any = None
    error: BaseException | None = None

    @property
    def alongside(self) -> bool:
        return EVERYTHING not in self.locks


class _NeedsCare(Exception):
    pass


class Writer:
    def __init__(self, connection: Connection, now: Callable[[], float], changed: Callable[[], None]) -> None:
        """`changed` is called on the event loop after each batch that may have changed more than runs."""
        self.membership: Membership | None = None
        self._connection, self._now, self._changed = connection, now, changed
        self._is_shared = is_postgres(connection)
        self._last_error: str | None = None
        self._loop = asyncio.get_running_loop()
        self._jobs: deque[_Job] = deque()
        self._arrived = queue.SimpleQueue[None]()
        self._closing = self._hurries = False
        self._thread = threading.Thread(target=self._write_for_ever, name="spider-writer", daemon=True)
        self._thread.start()

    def submit(
        self, work: Work, before_commit: BeforeCommit | None, locks: frozenset[Lock], lane: str | None
    ) -> asyncio.Future[Any]:
        future = self._loop.create_future()
        self._jobs.append(_Job(work, future, before_commit, locks, lane))
        self._arrived.put(None)
        return future

    def hurry(self, hurries: bool) -> None:
        """While it hurries, no commit waits for another transaction to share it."""
        self._hurries = hurries
        self._arrived.put(None)

    async def close(self) -> None:
        self._closing = True
        self._arrived.put(None)
        await asyncio.to_thread(self._thread.join)

    def _write_for_ever(self) -> None:
        with self._connection:
            while self._jobs or not self._closing:
                self._arrived.get()
                while self._jobs:
                    self._loop.call_soon_threadsafe(self._announce, self._write([self._jobs.popleft()]))

    def _write(self, batch: list[_Job]) -> list[_Job]:
        careful = not batch[0].alongside
        try:
            try:
                self._carry_out(batch, careful)
            except Exception as error:
                if not self._is_shared and (careful or is_storage_error(error)):
                    raise
                self._undo(batch)
                self._carry_out(batch, careful=True)
            self._commit()
            self._last_error = None
        except Exception as error:
            self._undo(batch)
            self._fail(batch, error)
        return batch

    def _carry_out(self, batch: list[_Job], careful: bool) -> None:
        """A careful batch is alone, and has a savepoint for each job. Any other holds only work that is `alongside`."""
        connection, began = self._connection, time.monotonic()
        begin_writing(connection, alone=careful)
        if first := self.membership and self.membership.enter(connection):
            if not careful:
                raise _NeedsCare
            batch.insert(0, _Job(first, None, locks=frozenset([EVERYTHING])))
        for job in batch:  # which grows
            is_only = len(batch) == 1
            if careful and not is_only:
                control(connection, "SAVEPOINT job")
            if not self._run(job, careful):
                if is_only:
                    connection.rollback()
                    return
                if not careful:
                    raise _NeedsCare
                control(connection, "ROLLBACK TO job")
            if careful and not is_only:
                control(connection, "RELEASE job")
            if job is batch[-1] and time.monotonic() < began + _BATCH_SECONDS:
                if not any(each.error or (each.transaction and each.transaction.is_awaited) for each in batch):
                    self._linger(until=began + _LINGER_SECONDS)
                if self._jobs and (careful or self._jobs[0].alongside):
                    batch.append(self._jobs.popleft())

    def _linger(self, until: float) -> None:
        with suppress(queue.Empty):
            while not (self._jobs or self._closing or self._hurries):
                self._arrived.get(timeout=max(until - time.monotonic(), 0))

    def _run(self, job: _Job, careful: bool) -> bool:
        job.transaction, job.error = Transaction(self._connection, self._now(), careful or not self._is_shared), None
        try:
            for lock in sorted(job.locks):
                job.transaction.lock(lock)
            job.result = job.work(job.transaction)
            if job.before_commit:
                job.before_commit(job.transaction, job.result)
        except NeedsEverything:
            raise _NeedsCare from None
        except Exception as error:
            if is_storage_error(error) or job.future is None or (not careful and is_clash(error)):
                raise
            job.transaction.roll_back()
            job.error = error
        return job.error is None

    def _commit(self) -> None:
        try:
            self._connection.commit()
        except Exception as error:
            if not (self.membership and self._arrived_anyway(self.membership, error)):
                raise

    def _arrived_anyway(self, membership: Membership, error: Exception) -> bool:
        """The connection broke during a commit. Nothing more can be written until it is known what became of that."""
        while not self._closing:
            try:
                self._reset()
                begin_writing(self._connection)  # waits until the old transaction has ended
                outcome = membership.has_committed(self._connection)
                self._connection.rollback()
                return outcome
            except Exception:
                self._loop.call_soon_threadsafe(self._announce, self._fail([], error))
                time.sleep(0.2)
        return False

    def _reset(self) -> None:
        """A connection that is broken, or to a demoted server, is dropped. The next batch makes a new one."""
        connection = self._connection
        with suppress(Exception):
            connection.rollback()
            # After a failed COMMIT SQLAlchemy takes the transaction for ended, though SQLite may still have it open.
            if not connection.invalidated:
                connection.connection.rollback()
                if self._is_shared:
                    require_primary(connection.connection.driver_connection)
                return
        if self._is_shared:
            connection.invalidate()
            connection.rollback()

    def _undo(self, batch: list[_Job]) -> None:
        self._reset()
        for job in reversed(batch):
            if job.transaction:
                job.transaction.roll_back()
        batch[:] = [job for job in batch if job.future]

    def _fail(self, batch: list[_Job], error: Exception) -> list[_Job]:
        failure = storage_error(error)
        if self._last_error != str(failure):
            log.error("%s", failure)
        self._last_error = str(failure)
        # With the server out of reach, each of those that wait would take long to find that out for itself.
        while self._jobs and self._connection.invalidated:
            batch.append(self._jobs.popleft())
        for job in batch:
            job.error = failure
        return batch

    def _announce(self, batch: list[_Job]) -> None:
        if not all(lock.is_for_runs for job in batch if job.transaction for lock in job.transaction.locks):
            self._changed()
        # Those who await a result go on after the effects, and ahead of any task that an effect wakes.
        for job in batch:
            if job.future is None or job.future.cancelled():
                continue
            if job.error:
                job.future.set_exception(job.error)
            else:
                job.future.set_result(job.result)
        for job in batch:
            for effect in job.transaction.effects if job.transaction else ():
                try:
                    effect()
                except Exception:
                    log.exception("An effect of a committed transaction failed")
