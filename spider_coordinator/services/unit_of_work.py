"""All that the engine does in one transaction."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from spider_coordinator.dispatch.live_catalogue import LiveCatalogue
from spider_coordinator.dispatch.peers import REST, Peers
from spider_coordinator.dispatch.roster import AgentConnection
from spider_coordinator.model.catalogue import Unusable
from spider_coordinator.model.ids import Ids
from spider_coordinator.model.runs import AttemptRow, NodeRow, RunRow
from spider_coordinator.model.settings import CoordinatorSettings
from spider_coordinator.model.statuses import AT_REST
from spider_coordinator.services.issues import run_issues
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.store import runs
from spider_coordinator.store.database import Database
from spider_coordinator.store.keyring import Keyring
from spider_coordinator.store.locks import EVERYTHING, Locks
from spider_coordinator.store.plans import Plans
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts import wire
from spider_sdk.contracts.model import Contract

T = TypeVar("T")


@dataclass(frozen=True)
class UnitsOfWork:
    """What outlives a turn. The callbacks run on the event loop, after the commit."""

    database: Database
    limits: CoordinatorSettings
    ids: Ids
    plans: Plans
    catalogue: LiveCatalogue
    keyring: Keyring
    peers: Peers
    wake_clock: Callable[[float], None]
    defer: Callable[[Callable[["UnitOfWork"], None]], None]
    came_to_rest: Callable[[str], None]
    observe_step: Callable[[float, float], None]
    finish: Callable[["UnitOfWork"], None]

    def run(
        self, work: Callable[["UnitOfWork"], T], locks: Locks = (EVERYTHING,), lane: str | None = None
    ) -> asyncio.Future[T]:
        def in_unit(transaction: Transaction) -> T:
            with self.within(transaction) as unit:
                return work(unit)

        return self.database.write(in_unit, locks, lane)

    @contextmanager
    def within(self, transaction: Transaction) -> Iterator["UnitOfWork"]:
        """After the block, whatever follows from what it did is carried out and saved."""
        unit = UnitOfWork(self, transaction)
        yield unit
        self.finish(unit)


class Task(NamedTuple):
    run: LiveRun
    node: NodeRow
    attempt: AttemptRow


class UnitOfWork:
    def __init__(self, surroundings: UnitsOfWork, transaction: Transaction) -> None:
        self.transaction = transaction
        self.connection = transaction.connection
        self.now = transaction.now
        self.limits, self.ids = surroundings.limits, surroundings.ids
        self.plans, self.roster, self.keyring = surroundings.plans, surroundings.catalogue.roster, surroundings.keyring
        self.peers = surroundings.peers
        self.agenda: deque[tuple[LiveRun, NodeRow]] = deque()
        self.freed: deque[AgentConnection] = deque()
        self._surroundings = surroundings
        self._runs: dict[str, LiveRun] = {}
        self._tasks: dict[str, Task] = {}
        self._new_attempts: dict[str, AttemptRow] = {}
        self._changed_attempts: dict[str, AttemptRow] = {}
        self._wake_at: float | None = None
        self._sent: list[Contract] = []

    @property
    def runs(self) -> list[LiveRun]:
        return list(self._runs.values())

    def run(self, run_id: str) -> LiveRun | None:
        if run_id not in self._runs and (row := runs.get_run(self.connection, run_id, lock=True)):
            self.adopt(row)
        return self._runs.get(run_id)

    def adopt(self, row: RunRow, is_new: bool = False) -> LiveRun:
        if row.id not in self._runs:
            self._runs[row.id] = LiveRun(self.transaction, row, self.plans.of(self.connection, row), is_new)
        return self._runs[row.id]

    def task(self, attempt_id: str) -> Task | None:
        """The attempt, with its node and run. What is changed in the attempt is saved."""
        if attempt_id not in self._tasks:
            loaded = runs.get_attempt(self.connection, attempt_id, lock=True)
            if loaded is None:
                return None
            run = self.adopt(loaded[2])
            self._tasks[attempt_id] = Task(run, run.adopt(loaded[1]), loaded[0])
        task = self._tasks[attempt_id]
        if attempt_id not in self._new_attempts:
            self._changed_attempts[attempt_id] = task.attempt
        return task

    def new_attempt(self, run: LiveRun, node: NodeRow) -> Task:
        attempt = AttemptRow(self.ids.new(), run.row.id, node.key, node.attempt, self.now)
        self._new_attempts[attempt.id] = attempt
        self._tasks[attempt.id] = task = Task(run, node, attempt)
        run.change(node, attempt_id=attempt.id)
        return task

    def seat_of(self, agent_id: str) -> AgentConnection | None:
        """For an agent about which something has changed. If another coordinator has it, that one will look."""
        if agent_id not in self.roster.seats:
            self.peers.tell_of_agent(self.transaction, agent_id)
        return self.roster.seats.get(agent_id)

    def send(self, seat: AgentConnection, message: Contract) -> None:
        self._sent.append(message)
        self.transaction.after_commit(partial(seat.send, message))

    def reload_catalogue(self) -> None:
        """Reload the catalogue after a change, and tell the other coordinators."""
        self._surroundings.catalogue.load(self.transaction)
        self.peers.tell_of_change(self.transaction)
        self.rematch()

    def rematch(self) -> None:
        """Releases, activations or demands have changed."""
        self.roster.forget_resolutions(self.transaction)
        for key, group in self.roster.groups.items():
            try:
                self.roster.resolve(self.transaction, group.need)
            except Unusable:
                runs.wake_group(self.connection, key, self.now)  # they fail as the clock gets to them, a few at a time
                self.wake_clock(self.now)
        self.freed.extend(self.roster.seats.values())

    def observe_step(self, attempt: AttemptRow) -> None:
        handed_at = attempt.handed_at or self.now
        seconds = (max(handed_at - attempt.created_at, 0), max(self.now - handed_at, 0))  # the clock can be set back
        self.transaction.after_commit(partial(self._surroundings.observe_step, *seconds))

    def wake_clock(self, at: float) -> None:
        self._wake_at = min(at, self._wake_at or at)

    def defer(self, work: Callable[["UnitOfWork"], None]) -> None:
        """Have it done in a turn of its own, soon. It is lost if that fails, or the coordinator stops."""
        self.transaction.after_commit(partial(self._surroundings.defer, work))

    def save(self) -> None:
        for run in self._runs.values():
            run.save()
        runs.save_attempts(self.connection, self._new_attempts.values(), self._changed_attempts.values())
        self._new_attempts, self._changed_attempts = {}, {}

    def close(self) -> None:
        for run in self._runs.values():
            run_issues.review(run, self.ids)
            if run.row.status in AT_REST:
                self.transaction.after_commit(partial(self._surroundings.came_to_rest, run.row.id))
                self.peers.tell(self.transaction, REST, run.row.id)
        if self._wake_at is not None:
            self.transaction.after_commit(partial(self._surroundings.wake_clock, self._wake_at))
        self.save()
        self.transaction.is_awaited = not self._only_ended_runs()

    def _only_ended_runs(self) -> bool:
        """Whether it recorded a result after which nothing goes on, neither in its run nor on its agent."""
        match self._sent:
            case [wire.Acknowledgement(finished=True)] if self._wake_at is None:
                return all(run.row.status in AT_REST for run in self._runs.values())
        return False
