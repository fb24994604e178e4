"""A run's page, but for its logs; and the drawer about one of its nodes."""

from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from spider_coordinator.model.errors import NotFound
from spider_coordinator.model.statuses import FINAL, Status
from spider_coordinator.services.runs.explanation import Hold
from spider_coordinator.services.runs.views import NodeView
from spider_coordinator.web.api import overview_routes, run_routes, task_routes
from spider_coordinator.web.console.routing import ENVIRONMENT, View, page
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.work import Level

RUN = f"{ENVIRONMENT}/runs/{{id}}"
_MOST_HOLDS = 10


async def run_tab(visit: Visit, run_id: str, tab: str, keys: Iterable[str] = (), **values: Any) -> View:
    """`keys` are of the nodes whose commands the tab offers."""
    outline = await visit.call(overview_routes.show_outline, id=run_id, query={"key": list(keys)})
    run = outline.run
    visit.environment = run.environment
    if run.is_trigger_run:
        crumbs = [("Triggers", visit.at("triggers")), ("Trigger runs", visit.at("trigger-runs"))]
    else:
        crumbs = [("Processes", visit.at("processes")), (run.process, visit.at("processes", run.process, "runs"))]
    frame = {"outline": outline, "run": run, "tab": tab, "crumbs": crumbs, "live": run.status not in FINAL}
    return View(f"run_{tab.lower()}.html", run.name, **frame, **values)


async def nodes_by_key(visit: Visit, run_id: str, keys: Iterable[str | None]) -> dict[str, NodeView]:
    wanted = list(set(filter(None, keys)))
    return (
        {each.key: each for each in await visit.all(run_routes.list_nodes, {"key": wanted}, id=run_id)}
        if wanted
        else {}
    )


async def find_node(visit: Visit, run_id: str, key: str) -> NodeView:
    if found := await nodes_by_key(visit, run_id, [key]):
        return found.popitem()[1]
    raise NotFound(f"The run has no node {key[:20]}.")


async def _open_tasks(visit: Visit, run_id: str, holds: list[Hold]) -> dict[str, Any]:
    """By the key of the node that waits for each."""
    if not any(hold.status is Status.WAITING_FOR_FORM for hold in holds):
        return {}
    tasks = (await visit.call(task_routes.list_tasks, query={"run": run_id})).items
    return {hold.key: task for hold in holds for task in tasks if task.id in hold.reason}


@page(RUN, run_routes.show_run)
async def run_details(visit: Visit, id: str) -> View:
    holds = sorted(
        (await visit.call(run_routes.explain_run, id=id)).nodes, key=lambda each: each.status != Status.FAILED
    )
    shown = holds[:_MOST_HOLDS]
    troubles = await visit.page(run_routes.list_log_lines, {"level": [Level.ERROR, Level.WARNING]}, id=id)
    return await run_tab(
        visit,
        id,
        "Details",
        [hold.key for hold in shown],
        holds=shown,
        has_more_holds=len(holds) > len(shown),
        tasks=await _open_tasks(visit, id, shown),
        troubles=troubles,
        nodes=await nodes_by_key(visit, id, (line.key for line in troubles.items)),
        milestones=await visit.page(run_routes.list_milestones, {"cursor": visit.query.get("milestones")}, id=id),
    )


@page(f"{RUN}/process", run_routes.show_run)
async def run_process(visit: Visit, id: str) -> View:
    is_update = "X-Live" in visit.request.headers
    diagram = await visit.call(overview_routes.show_run_diagram, id=id, query={"drawing": not is_update})
    holds = (await visit.call(run_routes.explain_run, id=id)).nodes
    reasons = {(hold.node_id, hold.status): hold.reason for hold in reversed(holds)}
    notes = {
        node.id: "nobody has submitted it yet" if node.status is Status.WAITING_FOR_FORM else reason[:200]
        for node in diagram.nodes
        if (reason := reasons.get((node.id, node.status)))
    }
    progress = to_json({"nodes": diagram.nodes, "arrows": diagram.arrows, "notes": notes}).decode()
    return await run_tab(visit, id, "Process", drawing=diagram.drawing, progress=progress)


@page(f"{RUN}/variables", run_routes.show_run)
async def run_variables(visit: Visit, id: str) -> View:
    shown = await visit.call(run_routes.show_run, id=id)
    return await run_tab(visit, id, "Variables", variables=shown.variables, withheld=shown.withheld)


@page(f"{RUN}/files", run_routes.list_files)
async def run_files(visit: Visit, id: str) -> View:
    return await run_tab(visit, id, "Files", files=await visit.page(run_routes.list_files, id=id))


@page(f"{RUN}/nodes/{{key}}", run_routes.list_nodes)
async def run_node(visit: Visit, id: str, key: str) -> View:
    node = await find_node(visit, id, key)
    outline = await visit.call(overview_routes.show_outline, id=id, query={"key": [key]})
    holds = [hold for hold in (await visit.call(run_routes.explain_run, id=id)).nodes if hold.key == node.key]
    return View(
        "run_node.html",
        node.name,
        node=node,
        outline=outline,
        run=outline.run,
        holds=holds,
        tasks=await _open_tasks(visit, id, holds),
        crumbs=[(outline.run.name, visit.at("runs", id, "process"))],
    )
