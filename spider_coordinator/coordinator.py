"""The parts of a running coordinator, as its operations see them."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TypeVar

from spider_coordinator.accounts.passwords import Passwords
from spider_coordinator.blobs import Blobs
from spider_coordinator.catalogue.catalogue import Catalogue, Manifests
from spider_coordinator.fleet.presence import start_grace
from spider_coordinator.fleet.roster import Roster
from spider_coordinator.ids import Ids
from spider_coordinator.metrics import Metrics
from spider_coordinator.peers import Peers
from spider_coordinator.processes.plans import Plans
from spider_coordinator.readiness import Readiness
from spider_coordinator.resources.keyring import KEY_FILE, Keyring
from spider_coordinator.runs.clock import Clock
from spider_coordinator.runs.engine import take_turn
from spider_coordinator.runs.turn import Surroundings, Turn
from spider_coordinator.settings import CoordinatorSettings
from spider_coordinator.store import Connection, releases, runs, server_values
from spider_coordinator.store.coordinators import EPOCH
from spider_coordinator.store.database import Database
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.triggers.throttle import Throttle
from spider_coordinator.vitals import Vitals
from spider_sdk.contracts.manifest import Manifest

T = TypeVar("T")


class Coordinator:
    def __init__(self, settings: CoordinatorSettings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.ids = Ids(database.now)
        self.peers = Peers(self.ids, database.is_shared)
        self.blobs = Blobs(settings.data, database.is_shared)
        self.plans = Plans()
        self.clock = Clock(settings.fire_triggers)
        self.keyring = Keyring(settings.secret_key_file or settings.data / KEY_FILE)
        self.throttle = Throttle(settings.webhook_calls)
        self.metrics = Metrics()
        self.passwords = Passwords(settings.failed_sign_ins)
        self.readiness = Readiness(database, self.blobs)
        self.vitals = Vitals(database.now)
        self.stopping = False
        # What is committed. The roster's may be ahead of it, within a transaction.
        self.catalogue = Catalogue((), frozenset(), Manifests(self._load_manifest))
        self.roster = Roster(self.catalogue)
        # How far each of those two has caught up with what other coordinators have changed.
        self.committed_epoch: str | None = None
        self.epoch: str | None = None
        self._watchers: dict[str, set[asyncio.Event]] = {}
        self._surroundings = Surroundings(
            settings,
            self.ids,
            self.plans,
            self.roster,
            self.keyring,
            self.peers,
            self.clock.wake,
            self.clock.defer,
            self.wake_watchers,
            self.metrics.observe_step,
        )

    def turn(self, transaction: Transaction) -> AbstractContextManager[Turn]:
        return take_turn(self._surroundings, transaction)

    def transact(self, work: Callable[[Turn], T], alongside: bool = False) -> asyncio.Future[T]:
        def in_turn(transaction: Transaction) -> T:
            with self.turn(transaction) as turn:
                return work(turn)

        return self.database.write(in_turn, alongside)

    async def glance(self, work: Callable[[Connection], T], key: Hashable = None) -> T:
        """Read a few rows. Afterwards the catalogue has all that other coordinators had committed before."""

        def with_epoch(connection: Connection) -> tuple[T, str | None]:
            return work(connection), server_values.get(connection, EPOCH) if self.peers.me else None

        result, epoch = await self.database.glance(with_epoch, key)
        if self.peers.me and epoch != self.committed_epoch:
            await self.database.write(lambda transaction: None)
        return result

    async def catch_up(self) -> None:
        await self.glance(lambda connection: None)

    def recover(self, transaction: Transaction) -> None:
        """Pick up where the last coordinator left off, on a database that has one at a time."""
        self.load_catalogue(transaction)
        start_grace(transaction, self.settings, anew=True)
        self.roster.note_groups(transaction, runs.waiting_groups(transaction.connection))

    def reload_catalogue(self, transaction: Transaction) -> None:
        """After changing it."""
        self.load_catalogue(transaction)
        self.peers.tell_of_change(transaction)

    def load_catalogue(self, transaction: Transaction) -> None:
        connection, manifests = transaction.connection, self.catalogue.manifests
        catalogue = Catalogue(releases.list_all(connection), releases.list_activations(connection), manifests)
        transaction.assign(self.roster, "catalogue", catalogue)
        transaction.after_commit(partial(setattr, self, "catalogue", catalogue))

    @contextmanager
    def watching(self, run_id: str) -> Iterator[asyncio.Event]:
        """The event is set when the run may have come to rest, or the coordinator stops."""
        event = asyncio.Event()
        self._watchers.setdefault(run_id, set()).add(event)
        self.database.writer.hurry(True)
        try:
            yield event
        finally:
            self._watchers[run_id].remove(event)
            if not self._watchers[run_id]:
                del self._watchers[run_id]
            self.database.writer.hurry(bool(self._watchers))

    def begin_stopping(self) -> None:
        self.stopping = True
        self.wake_watchers()

    def wake_watchers(self, run_id: str | None = None) -> None:
        """Of one run, or of all."""
        for events in [self._watchers.get(run_id, set())] if run_id else self._watchers.values():
            for event in events:
                event.set()

    def _load_manifest(self, release: releases.Release) -> Manifest:
        with self.database.reading() as connection:
            return Manifest.model_validate_json(releases.get_manifest(connection, release.id))
