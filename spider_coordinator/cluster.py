"""Keeps a coordinator in step with the others on its PostgreSQL database, and settles what a dead one leaves."""

import asyncio
import itertools
import logging
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial

from spider_coordinator.coordinator import Coordinator
from spider_coordinator.errors import StorageError
from spider_coordinator.fleet import presence
from spider_coordinator.peers import CHANGE, REST, WORK
from spider_coordinator.runs.handover import rematch
from spider_coordinator.runs.turn import Turn
from spider_coordinator.store import Connection, coordinators, runs, server_values
from spider_coordinator.store.signals import Signals
from spider_coordinator.store.transaction import Transaction, Work
from spider_coordinator.timekeeper import Timekeeper

log = logging.getLogger("spider.coordinator")


class Cluster:
    def __init__(self, coordinator: Coordinator, timekeeper: Timekeeper) -> None:
        assert coordinator.peers.me
        self._coordinator, self._peers, self._id = coordinator, coordinator.peers, coordinator.peers.me
        self._timekeeper = timekeeper
        self._batch = 0
        self._started_at: float | None = None
        self._beats = itertools.count()
        self._heard: set[str] = set()
        self._has_heard = asyncio.Event()

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        database, loop = self._coordinator.database, asyncio.get_running_loop()
        database.writer.membership = self
        signals = Signals(database.engine, self._id, lambda words: loop.call_soon_threadsafe(self._hear, words))
        self._peers.send = signals.send
        heeding = asyncio.create_task(self._heed_for_ever())
        try:
            await self.keep_up()
            yield
        finally:
            heeding.cancel()
            with suppress(StorageError):
                await database.write(partial(self._dismiss, ids=[self._id]))
            signals.close()

    def enter(self, connection: Connection) -> Work | None:
        self._batch += 1
        clock = self._coordinator.database.clock
        asked_at = clock.now()
        renewed = coordinators.renew(connection, self._id, self._batch)
        now, epoch = renewed or (coordinators.now(connection), None)
        if jump := clock.follow(now, asked_at):
            return partial(self._take_jump, jump=jump)
        if renewed is None:
            return self._take_lease
        return None if epoch == self._coordinator.epoch else self._catch_up

    def has_committed(self, connection: Connection) -> bool:
        return coordinators.last_batch(connection, self._id) == self._batch

    async def keep_up(self) -> None:
        """Every second: renews the lease, and makes up for signals that were lost."""

        def look(turn: Turn) -> bool:
            others = [each for each in coordinators.running(turn.connection) if each != self._id]
            turn.transaction.assign(self._peers, "others", others)
            _offer(turn, runs.waiting_groups(turn.connection))
            return bool(coordinators.expired(turn.connection))

        if await self._coordinator.transact(look, alongside=True):
            await self._coordinator.database.write(self._dismiss_expired)
        if next(self._beats) % 5 == 0:
            self._coordinator.wake_watchers()

    def _take_jump(self, transaction: Transaction, jump: float) -> None:
        self._timekeeper.take_jump(transaction, jump)
        self._take_lease(transaction)

    def _take_lease(self, transaction: Transaction) -> None:
        connection = transaction.connection
        nobody_was_working = not coordinators.running(connection)
        if nobody_was_working and self._started_at:
            coordinators.extend_all(connection)  # the database was away, and the others will find it again too
        transaction.assign(self, "_started_at", self._started_at or transaction.now)
        coordinators.take_lease(connection, self._id, socket.gethostname(), self._started_at or 0, self._batch)
        self._dismiss_expired(transaction)
        presence.start_grace(transaction, self._coordinator.settings, anew=nobody_was_working)
        self._catch_up(transaction)

    def _dismiss_expired(self, transaction: Transaction) -> None:
        if expired := coordinators.expired(transaction.connection):
            self._dismiss(transaction, expired)

    def _dismiss(self, transaction: Transaction, ids: list[str]) -> None:
        """Their agents start their time to come back."""
        for each in ids:
            coordinators.end_lease(transaction.connection, each)
        presence.start_grace(transaction, self._coordinator.settings, anew=False)
        transaction.after_commit(partial(self._coordinator.clock.wake, transaction.now))

    def _catch_up(self, transaction: Transaction) -> None:
        self._coordinator.load_catalogue(transaction)
        epoch = server_values.get(transaction.connection, coordinators.EPOCH)
        transaction.assign(self._coordinator, "epoch", epoch)
        transaction.after_commit(partial(setattr, self._coordinator, "committed_epoch", epoch))
        with self._coordinator.turn(transaction) as turn:
            presence.catch_up(turn, coordinators.seated_at(turn.connection, self._id))
            turn.roster.note_groups(transaction, runs.waiting_groups(turn.connection))
            rematch(turn)

    def _hear(self, words: set[str]) -> None:
        for word in words:
            what, _, subject = word.partition(":")
            if what == REST:
                self._coordinator.wake_watchers(subject)
            elif what == CHANGE or subject not in self._coordinator.roster.groups or self._has_free_agent():
                self._heard.add(word)
                self._has_heard.set()

    def _has_free_agent(self) -> bool:
        now = self._coordinator.database.now()
        return any(seat.is_free(now) for seat in self._coordinator.roster.seats.values())

    async def _heed_for_ever(self) -> None:
        def look(turn: Turn, keys: list[str]) -> None:
            _offer(turn, [group for key in keys for group in runs.waiting_group(turn.connection, key)])

        while await self._has_heard.wait():
            self._has_heard.clear()
            keys = [word.partition(":")[2] for word in self._heard if word.startswith(WORK)]
            self._heard.clear()
            try:
                await self._coordinator.transact(partial(look, keys=keys), alongside=True)
            except StorageError:
                pass  # the database has logged it
            except Exception:
                log.exception("Work that another coordinator has announced could not be taken")


def _offer(turn: Turn, groups: Iterable[tuple[str, str, str]]) -> None:
    if turn.roster.note_groups(turn.transaction, groups):
        turn.freed.extend(turn.roster.seats.values())
