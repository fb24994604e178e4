"""A bulk action gives one command to many runs, one after another."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from spider_coordinator.model.statuses import Status


class Command(StrEnum):
    RETRY = "retry"
    MOVE = "move"
    SKIP = "skip"
    ABORT = "abort"


class BulkStatus(StrEnum):
    RUNNING = "Running"
    FINISHED = "Finished"
    CANCELLED = "Cancelled"
    DELETING = "Deleting"  # Nobody sees it any more.


class Outcome(StrEnum):
    DONE = "done"
    REFUSED = "refused"
    PASSED_OVER = "passed_over"


@dataclass(slots=True)
class BulkRow:
    """Its fields are the table's columns, in order."""

    id: str
    organization_id: str
    name: str
    requested_by: str
    environments: list[str]
    created_at: float
    total: int
    idempotency_key: str | None
    request_digest: str | None
    status: BulkStatus
    due_at: float
    coordinator_id: str | None = None
    position: int = 0
    done: int = 0
    refused: int = 0
    passed_over: int = 0
    finished_at: float | None = None
    cancelled_by: str | None = None
    request: str = ""
    outputs: str | None = None

    def count(self, outcome: Outcome) -> None:
        self.done += outcome is Outcome.DONE
        self.refused += outcome is Outcome.REFUSED
        self.passed_over += outcome is Outcome.PASSED_OVER


class Match(NamedTuple):
    """A run as it stood when the action was asked for."""

    id: str
    environment: str
    status: Status
    finished_at: float | None
    root_id: str
    depth: int
    caller_key: int | None


class Stage(StrEnum):
    """A called run that is to be moved and retried has two turns, since its caller's retry retries it too."""

    WHOLE = ""
    MOVE = "move"
    REST = "rest"


class Target(NamedTuple):
    """One turn of a run."""

    run_id: str
    failed_at: float | None  # It tells the failure that was meant from a later one.
    stage: Stage


def targets_of(matches: Sequence[Match], moves_and_retries: bool) -> list[Target]:
    """Callers come before the runs that they have called, and otherwise the oldest come first."""
    ahead: list[Target] = []
    turns: list[Target] = []
    least_depths: dict[str, int] = {}
    for match in sorted(matches, key=lambda each: (each.depth, each.id)):
        target = Target(match.id, match.finished_at if match.status is Status.FAILED else None, Stage.WHOLE)
        is_below_another = least_depths.setdefault(match.root_id, match.depth) < match.depth
        if moves_and_retries and is_below_another and match.caller_key is not None:
            ahead.append(target._replace(stage=Stage.MOVE))
            target = target._replace(stage=Stage.REST)
        turns.append(target)
    return ahead + turns
