"""The routes that sum up: counts of runs, a run's outline, and diagrams."""

from datetime import datetime

from pydantic import Field

from spider_coordinator.model.paging import Page
from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.requests import Moment, Request, Text
from spider_coordinator.model.statuses import Status
from spider_coordinator.model.times import moment
from spider_coordinator.services.runs.diagram import Diagram
from spider_coordinator.services.runs.history import MilestoneName, Outline
from spider_coordinator.web.api.process_routes import PROCESS, READ
from spider_coordinator.web.api.routing import ORGANIZATION, Call, Number, Paged, route
from spider_coordinator.web.api.run_routes import RUN, WhichRuns
from spider_coordinator.web.api.scopes import Scope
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
    previews: bool = Field(default=False, description="Add what an abort would undo, and where a retry would begin")


class WithDrawing(Request):
    drawing: bool = Field(default=False, description="Whether to add what the console draws it from")


class OneVersion(WithDrawing):
    version: Number | None = Field(default=None, ge=1, description="By default the latest")


@route("count_runs", "GET", f"{ORGANIZATION}/run-counts", Permission.VIEW, scope=Scope.EACH)
async def count_runs(call: Call, query: Counting) -> RunCounts:
    """Count runs by status, in all or by period."""
    starts = sorted(query.periods)
    rows = await call.coordinator.history.count_runs(
        call.organization, query.as_filter(call, query.trigger_runs), query.after, starts
    )
    return RunCounts(
        periods=[
            Period(since=moment(start), counts={status: number for period, status, number in rows if period == index})
            for index, start in enumerate(starts or [None])
        ]
    )


@route("list_milestone_names", "GET", f"{ORGANIZATION}/milestone-names", Permission.VIEW, scope=Scope.EACH)
async def list_milestone_names(call: Call, query: Paged) -> Page[MilestoneName]:
    """List the milestones that runs are at, each once."""
    return await call.coordinator.history.milestone_names(
        call.organization, call.environments, query.cursor, query.limit
    )


@route("show_outline", "GET", f"{RUN}/outline", Permission.VIEW)
async def show_outline(call: Call, id: str, query: OfNodes) -> Outline:
    """Show a run without its variables, and the commands that its status allows, to those who have the permission."""
    return await call.coordinator.history.outline(call.organization, id, query.key, query.previews)


@route("show_run_diagram", "GET", f"{RUN}/diagram", Permission.VIEW)
async def show_run_diagram(call: Call, id: str, query: WithDrawing) -> Diagram:
    """A run's process as nodes and arrows, with the path that it has taken. Replaced nodes are left out of that."""
    return await call.coordinator.history.diagram(call.organization, id, query.drawing)


@route("show_diagram", "GET", f"{PROCESS}/diagram", *READ, scope=Scope.ANY)
async def show_diagram(call: Call, name: str, query: OneVersion) -> Diagram:
    """A published version as nodes and arrows."""
    return await call.coordinator.history.diagram_of_version(call.organization, name, query.version, query.drawing)
