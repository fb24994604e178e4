"""Sums up what became of a trigger run's firing."""

from pydantic import Field

from spider_coordinator.engine.nodes.launch import SENT, SKIPPED, STARTED
from spider_coordinator.engine.scopes import RUN_SCOPE
from spider_coordinator.model.ids import ID_CHARACTERS
from spider_coordinator.model.runs import RunRow
from spider_coordinator.model.statuses import Status
from spider_coordinator.store import Connection, started_runs, variables
from spider_coordinator.store.started_runs import MOST_COUNTED
from spider_sdk.contracts.model import Contract


class StartedRuns(Contract):
    total: int | None = Field(description="How many it started, purged ones too. Null until it has succeeded")
    counts: dict[Status, int] = Field(description=f"By present status, of those not purged; each up to {MOST_COUNTED}")
    counted_up_to: int = Field(default=MOST_COUNTED, description="A count of this size means as many or more")
    skipped: bool = Field(description="It started none, since an earlier run was going and `overlap` is `skip`")
    messages: int | None = Field(default=None, description="How many it sent, if it has succeeded with `send`")


def started_by(connection: Connection, run: RunRow) -> StartedRuns | None:
    if not run.is_trigger_run:
        return None
    total = _count_ids(connection, run, STARTED)
    counts = {} if total == 0 else started_runs.counts(connection, run.id)
    sent = _count_ids(connection, run, SENT) if total == 0 else None
    return StartedRuns(total=total, counts=counts, skipped=total == 0 and run.name.endswith(SKIPPED), messages=sent)


def _count_ids(connection: Connection, run: RunRow, variable: str) -> int | None:
    # The list of ids may be megabytes long. Each id in it has two quotes, and a comma or a bracket after it.
    length = variables.length(connection, run.id, RUN_SCOPE, variable)
    return None if length is None else length // (ID_CHARACTERS + 3)
