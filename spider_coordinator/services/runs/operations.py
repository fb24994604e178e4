"""Starting, awaiting, commanding and purging runs."""

import asyncio
import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import Field

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.requests import Moment, Request, Text
from spider_coordinator.model.runs import NodeRow, RunRow
from spider_coordinator.model.statuses import AT_REST, FINAL
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.coordinator import Coordinator
from spider_coordinator.services.processes import operations as process_operations
from spider_coordinator.services.resources.resource_names import Names
from spider_coordinator.services.runs import views
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.runs.reports import label
from spider_coordinator.services.runs.starting import create_run
from spider_coordinator.services.runs.views import RunView
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, history, runs, variables
from spider_coordinator.store.locks import EVERYTHING
from spider_coordinator.store.run_lists import RunFilter
from spider_coordinator.store.transaction import Transaction

_PURGE_BATCH = 20
_HANG_UP_SECONDS = 1  # how often a waiter looks whether its client is still there


class StartRun(Request):
    process: Text
    environment: Text
    parameters: dict[str, Any] | None = None
    start_at: Moment | None = None
    name: Text | None = Field(default=None, description="By default the process's title")
    draft: bool = Field(default=False, description="Run the draft instead of the latest version")


async def start(coordinator: Coordinator, organization: Organization, request: StartRun, key: str | None) -> RunView:
    """Repeating a request with the same key gives the run that the first one made."""
    digest = key and hashlib.sha256(json.dumps(request.model_dump(), sort_keys=True).encode()).hexdigest()
    draft = None
    if request.draft:
        source = await coordinator.processes.draft_of(organization, request.process)
        draft = source, *await coordinator.processes.valid_plan(organization, source)

    def create(transaction: Transaction) -> RunView:
        connection = transaction.connection
        if key and (earlier := runs.find_by_idempotency_key(connection, organization.id, key)):
            if earlier.request_digest != digest:
                raise Invalid(f"This Idempotency-Key has started run {earlier.id}, with a different request.")
            return views.show_run(connection, organization, earlier.id)
        process = process_operations.find(connection, organization, request.process)
        version_id = process.version_id
        if draft:
            bound = Names(connection, organization.id, process.name).bind(draft[2].uses)
            with coordinator.units.within(transaction) as unit:
                version_id = process_operations.add_version(unit, process, None, draft[0], draft[1], bound)
        if version_id is None:
            raise Conflict(f"Process '{process.name}' has only a draft. Publish it, or ask to run the draft.")
        row = RunRow(
            id=coordinator.ids.new(),
            organization_id=organization.id,
            process_id=process.id,
            version_id=version_id,
            version=None if draft else process.version,
            environment=environment_named(connection, organization, request.environment),
            screenshots=organization.screenshots,
            name=label(request.name or ""),
            start_at=request.start_at,
            idempotency_key=key,
            request_digest=digest,
        )
        with coordinator.units.within(transaction) as unit:
            create_run(unit, row, request.parameters or {})
        return views.run_view(row, process.name, variables.read_all(connection, row.id) if row.write_count else {})

    return await coordinator.database.write(create, locks=[EVERYTHING] if draft else ())


async def await_rest(
    coordinator: Coordinator, organization: Organization, run_id: str, seconds: float, has_hung_up: Callable[[], bool]
) -> RunView:
    """The run as soon as it has succeeded, failed or been aborted, or else as it is when the time is up.

    While it waits it holds nothing of the run. It raises ConnectionError soon after the client has hung up.
    """
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds

    def view_if_done(connection: Connection) -> RunView | None:
        is_over = coordinator.watchers.is_stopping or clock() >= deadline
        if is_over or views.find_run(connection, organization, run_id)[0].status in AT_REST:
            return views.show_run(connection, organization, run_id)
        return None

    with coordinator.watchers.watching(run_id) as changed:
        while (run := await coordinator.database.read(view_if_done)) is None:
            while not changed.is_set() and clock() < deadline:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(min(deadline, clock() + _HANG_UP_SECONDS)):
                        await changed.wait()
                if has_hung_up():
                    raise ConnectionResetError("The client has hung up.")
            changed.clear()
    return run


async def command(
    coordinator: Coordinator, organization: Organization, run_id: str, act: Callable[[UnitOfWork, LiveRun], None]
) -> RunView:
    def carry_out(transaction: Transaction) -> RunView:
        row, process = views.find_run(transaction.connection, organization, run_id)
        with coordinator.units.within(transaction) as unit:
            act(unit, unit.adopt(row))
        return views.run_view(row, process, variables.read_all(transaction.connection, run_id))

    return await coordinator.database.write(carry_out)


def node_at(run: LiveRun, key: str) -> NodeRow:
    node = run.find(int(key)) if key.isascii() and key.isdigit() and len(key) < 10 else None
    if node is None:
        raise NotFound(f"The run has no node with the key '{key[:100]}'. Its list of nodes shows their keys.")
    return node


async def purge_one(coordinator: Coordinator, organization: Organization, run_id: str) -> None:
    def select(connection: Connection) -> list[str]:
        run, _ = views.find_run(connection, organization, run_id)
        if run.status not in FINAL:
            raise Conflict(f"Only a run that has succeeded or was aborted can be purged; this one is {run.status}.")
        if not history.is_purgeable(connection, run_id):
            raise Conflict("An agent is still running one of this run's activities.")
        return [run_id]

    await _purge(coordinator, select)


async def purge_many(
    coordinator: Coordinator, organization: Organization, wanted: RunFilter, finished_before: float
) -> int:
    """A few runs to a transaction, so that other work goes on."""
    count, after = 0, ""

    def select(connection: Connection) -> list[str]:
        return history.purgeable(connection, organization.id, wanted, finished_before, after, _PURGE_BATCH)

    while purged := await _purge(coordinator, select):
        count, after = count + len(purged), purged[-1]
    return count


async def _purge(coordinator: Coordinator, select: Callable[[Connection], list[str]]) -> list[str]:
    def delete(transaction: Transaction) -> tuple[list[str], list[str]]:
        run_ids = select(transaction.connection)
        return run_ids, history.purge(transaction.connection, run_ids) if run_ids else []

    async with coordinator.blobs.deleting():
        run_ids, file_ids = await coordinator.database.write(delete)
        for file_id in file_ids:
            await asyncio.to_thread(coordinator.blobs.of_file(file_id).unlink, missing_ok=True)
    return run_ids
