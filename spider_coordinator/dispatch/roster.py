"""The agents that are connected to this coordinator, and the groups of work that wait for one.

This mirrors the database, on the writer's thread, so that picking an agent takes no query. Between transactions no
free agent fits any waiting work; that is why new work may take a free agent without looking at older work.
Work that waits at another coordinator shows here a moment later.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from spider_coordinator.engine.requirements import Requirements, Resolved, resolve_requirements
from spider_coordinator.model.catalogue import Catalogue, Unusable
from spider_coordinator.store import processes
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts.demands import Capabilities
from spider_sdk.contracts.model import Contract

_MOST_REMEMBERED = 10_000
_MOST_ABLE = 1_000_000


@dataclass(eq=False)
class AgentConnection:
    """One connection of one agent."""

    agent_id: str
    instance: str
    name: str
    send: Callable[[Contract], None]
    organization_id: str | None = None
    capabilities: Capabilities = field(default_factory=dict)
    attempts: frozenset[str] = frozenset()
    # The time to confirm a hand-over counts from its sending. So the deadline that its transaction has set is extended
    # by the delay until then, and without end before the sending and after the answer.
    confirm_by: float = math.inf
    confirm_delay: float = 0
    block: str | None = None
    maintenance: bool = False
    leaving: bool = False
    # Its present or next maintenance window. It stays in force until it is replaced, which also serves the agent.
    window: tuple[float, float] = (math.inf, math.inf)
    verdicts: dict[Resolved, bool] = field(default_factory=dict)

    def is_free(self, now: float) -> bool:
        return not (self.attempts or self.maintenance or (self.leaving and not self.block) or self.window[0] <= now)

    def has(self, transaction: Transaction, attempts: frozenset[str], confirm_by: float = math.inf) -> None:
        transaction.assign(self, "attempts", attempts)
        if confirm_by < math.inf:
            transaction.assign(self, "confirm_delay", math.inf)
            transaction.after_commit(lambda: setattr(self, "confirm_delay", transaction.age_seconds))
        transaction.assign(self, "confirm_by", confirm_by)

    def is_overdue(self, now: float) -> bool:
        return self.confirm_by + self.confirm_delay <= now

    def fits(self, need: Requirements, resolved: Resolved) -> bool:
        return self.block == need.block and self.is_able(need, resolved)

    def is_able(self, need: Requirements, resolved: Resolved) -> bool:
        if self.organization_id not in (None, need.organization_id):
            return False
        verdict = self.verdicts.get(resolved)
        if verdict is None:
            if len(self.verdicts) > _MOST_REMEMBERED:
                self.verdicts.clear()
            verdict = self.verdicts[resolved] = all(demand.met_by(self.capabilities) for demand in resolved.demands)
        return verdict


@dataclass(frozen=True)
class Group:
    key: str  # as stored: another release of Spider may derive another from the same need
    need: Requirements
    oldest: str  # no waiting attempt of the group has a lower id

    def goes_before(self, other: "Group") -> bool:
        return self.oldest < other.oldest if self.need.for_trigger == other.need.for_trigger else self.need.for_trigger


class Roster:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.seats: dict[str, AgentConnection] = {}
        self.groups: dict[str, Group] = {}
        # The agents that have said hello, and whose arrival still waits for the writer. The event loop keeps this.
        self.arriving: list[str] = []
        self._resolved: dict[str, Resolved | str] = {}
        # Kept so that agents which cannot do some work cost that work no time.
        self._able: dict[Resolved, list[AgentConnection]] = {}

    def seat(self, transaction: Transaction, agent_id: str, seat: AgentConnection | None) -> None:
        # A new dictionary keeps the order of registration, also through a rollback.
        seats = {**self.seats, agent_id: seat}
        transaction.assign(self, "seats", {key: value for key, value in sorted(seats.items()) if value})
        self.forget_abilities(transaction)

    def forget_abilities(self, transaction: Transaction) -> None:
        """After a change in the seats, or in the organization or the capabilities of one."""
        transaction.assign(self, "_able", {})

    def note_groups(self, transaction: Transaction, groups: Iterable[tuple[str, str, str]]) -> bool:
        """Each is a key, need and oldest attempt, as the database has them. Return whether there were any."""
        key = None
        for key, need, oldest in groups:
            known = self.groups.get(key)
            transaction.put(
                self.groups, key, Group(key, known.need if known else Requirements.model_validate_json(need), oldest)
            )
        return key is not None

    def forget_resolutions(self, transaction: Transaction) -> None:
        transaction.assign(self, "_resolved", {})

    def resolve(self, transaction: Transaction, need: Requirements) -> Resolved:
        """Raises Unusable if a release is lacking."""
        resolved = self._resolved.get(need.group)
        if resolved is None:
            if len(self._resolved) > _MOST_REMEMBERED + len(self.groups):
                self._resolved.clear()
            try:
                resolved = resolve_requirements(
                    need, self.catalogue, partial(processes.get_demands, transaction.connection)
                )
            except Unusable as error:
                resolved = str(error)
            self._resolved[need.group] = resolved
        if isinstance(resolved, str):
            raise Unusable(resolved)
        return resolved

    def first_free(self, need: Requirements, resolved: Resolved, now: float) -> AgentConnection | None:
        able = self._able.get(resolved)
        if able is None:
            if len(self._able) * len(self.seats) > _MOST_ABLE or len(self._able) > _MOST_REMEMBERED:
                self._able.clear()
            able = self._able[resolved] = [seat for seat in self.seats.values() if seat.is_able(need, resolved)]
        return next((seat for seat in able if seat.is_free(now) and seat.block == need.block), None)

    def oldest_group_for(self, transaction: Transaction, seat: AgentConnection) -> Group | None:
        oldest = None
        for group in self.groups.values():
            if oldest is None or group.goes_before(oldest):
                try:
                    oldest = group if seat.fits(group.need, self.resolve(transaction, group.need)) else oldest
                except Unusable:
                    continue  # its nodes are about to fail
        return oldest
