"""A case as its file gives it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spider_coordinator.model.statuses import Status
from spider_coordinator.services.messages.operations import NewMessage
from spider_sdk.contracts.resources import ResourceKind
from spider_sdk.contracts.work import Failure

Contents = dict[tuple[ResourceKind, str], Any]  # These are counters, collections and queues, by kind and name.


class Difference(NamedTuple):
    """Why a case fails, with the line of the test file that it is about."""

    line: int
    text: str


@dataclass(frozen=True)
class StandIn:
    line: int
    outputs: dict[str, Any] | None = None
    failure: Failure | None = None
    after_seconds: float = 0  # It is infinite for one that never answers.


@dataclass(frozen=True)
class Given:
    """A node's stand-ins: one for each time that it runs, or else one for every time."""

    line: int
    stand_ins: list[StandIn]
    is_list: bool

    def at(self, turn: int) -> StandIn | None:
        if not self.is_list:
            return self.stand_ins[0]
        return self.stand_ins[turn] if turn < len(self.stand_ins) else None


class Sending(NamedTuple):
    line: int
    after_seconds: float
    message: NewMessage


class Abort(NamedTuple):
    after_seconds: float
    undo: bool


class Expectation(NamedTuple):
    """`subject` is the variable, node or the like that it is about, under those keys that name one."""

    line: int
    key: str
    subject: str
    value: Any


@dataclass
class Case:
    name: str
    line: int
    environment: str = "Test"
    started_by: str | None = None
    now: float | None = None
    stop_after_seconds: float | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    given: dict[str, Given] = field(default_factory=dict)
    messages: list[Sending] = field(default_factory=list)
    abort: Abort | None = None
    contents: Contents = field(default_factory=dict)
    expectations: list[Expectation] = field(default_factory=list)
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # These are all that its values hold, by id.
    misfits: list[Difference] = field(default_factory=list)  # These are where stand-ins contradict what they stand for.

    def expecting_success(self) -> None:
        """A case that expects nothing could not fail."""
        if not self.expectations:
            self.expectations.append(Expectation(self.line, "status", "", Status.SUCCEEDED))
