"""The routes that sum up: counts of runs, a run's outline, and diagrams."""

import time
from datetime import datetime

from pydantic import Field

from spider_coordinator.model.errors import NotFound
from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.requests import Moment, Request, Text
from spider_coordinator.model.statuses import Status
from spider_coordinator.model.times import moment
from spider_coordinator.services.processes import operations
from spider_coordinator.services.runs import recovery, views
from spider_coordinator.services.runs.diagram import Diagram, diagram
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.runs.views import RunView
from spider_coordinator.store import Connection, overview, processes
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.web.api.process_routes import PROCESS
from spider_coordinator.web.api.routing import ORGANIZATION, Call, Number, route
from spider_coordinator.web.api.run_routes import RUN, WhichRuns
from spider_sdk.contracts.model import Contract


class Counting(WhichRuns):
    trigger_runs: bool = False
    after: Text = Field(default="", description="Only those made after the run with this id")
    periods: list[Moment] = Field(default=[], max_length=100, description="Each lasts from this time until the next")


class Period(Contract):
    since: datetime | None = Field(description="Null if no periods were asked for")
    counts: dict[Status, int] = Field(description="The runs that were made in it, by their present status")


class RunCounts(Contract):
    periods: list[Period]


class OfNodes(Request):
    key: list[Number] = Field(default=[], max_length=100, description="The nodes whose commands are wanted")


class Outline(Contract):
    run: RunView = Field(description="Its variables are left empty")
    commands: list[str] = Field(description="Of retry, abort, start-now, reschedule and variables, those possible now")
    node_commands: dict[str, list[str]] = Field(description="By key: of retry, retry-from-here and cancel, likewise")


class OneVersion(Request):
    version: Number | None = Field(default=None, ge=1, description="By default the latest")


@route("count_runs", "GET", f"{ORGANIZATION}/run-counts", Permission.VIEW)
async def count_runs(call: Call, query: Counting) -> RunCounts:
    """Count runs by status, in all or by period."""
    starts = sorted(query.periods)

    def read(connection: Connection) -> list[tuple[int, Status, int]]:
        wanted = query.as_filter(connection, call)._replace(trigger_runs=query.trigger_runs)
        return overview.count_runs(connection, call.organization.id, wanted, query.after, starts)

    rows = await call.read(read)
    return RunCounts(
        periods=[
            Period(since=moment(start), counts={status: number for period, status, number in rows if period == index})
            for index, start in enumerate(starts or [None])
        ]
    )


@route("show_outline", "GET", f"{RUN}/outline", Permission.VIEW)
async def show_outline(call: Call, id: str, query: OfNodes) -> Outline:
    """Show a run without its variables, and the commands that its status allows, to those who have the permission."""

    def read(connection: Connection) -> Outline:
        row, process = views.find_run(connection, call.organization, id)
        run = LiveRun(Transaction(connection, time.time()), row, call.coordinator.plans.of(connection, row))
        nodes = filter(None, map(run.find, query.key))
        return Outline(
            run=views.run_view(row, process, {}),
            commands=recovery.possible_on_run(row.status),
            node_commands={str(node.key): recovery.possible_on_node(run, node) for node in nodes},
        )

    return await call.read(read)


@route("show_run_diagram", "GET", f"{RUN}/diagram", Permission.VIEW)
async def show_run_diagram(call: Call, id: str) -> Diagram:
    """A run's process as nodes and arrows, with the path that it has taken. Replaced nodes are left out of that."""

    def read(connection: Connection) -> Diagram:
        row, _ = views.find_run(connection, call.organization, id)
        plan = call.coordinator.plans.of(connection, row).plan
        return diagram(plan, overview.visits(connection, id), overview.moves(connection, id))

    return await call.read(read)


@route("show_diagram", "GET", f"{PROCESS}/diagram", Permission.VIEW, Permission.DESIGN)
async def show_diagram(call: Call, name: str, query: OneVersion) -> Diagram:
    """A published version as nodes and arrows."""

    def read(connection: Connection) -> Diagram:
        process = operations.find(connection, call.organization, name)
        number = query.version or process.version or 1
        if not (found := processes.list_versions(connection, process.id, number - 1, 1)):
            raise NotFound(f"Process '{name}' has no version {number}.")
        return diagram(call.coordinator.plans.get(connection, found[0][1]).plan)

    return await call.read(read)
