"""The routes for heartbeats, robots, keep-alives and background jobs."""

from spider_coordinator.model.paging import Page
from spider_coordinator.model.robots import RobotLink
from spider_coordinator.services.fleet.heartbeats import HeartbeatView
from spider_coordinator.services.health.vitals import KeepAlive, StatusView
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.fleet_routes import AGENT
from spider_coordinator.web.api.routing import API, Call, Paged, route
from spider_sdk.contracts.wire import AGENT_ROUTES, Heartbeat


@route("send_heartbeat", "PUT", f"{AGENT_ROUTES}/heartbeat", Access.AGENT, status=204)
async def send_heartbeat(call: Call, body: Heartbeat) -> None:
    """For agents: say who is signed in on their machine."""
    await call.coordinator.heartbeats.record(call.credential.agent_id or "", body)


@route("list_heartbeats", "GET", f"{API}/heartbeats", Access.FLEET)
async def list_heartbeats(call: Call, query: Paged) -> Page[HeartbeatView]:
    """List the agents that have a heartbeat or a robot: who is signed in there, and how the robot stands."""
    return await call.coordinator.heartbeats.page(call.user, query.cursor, query.limit)


@route("show_heartbeat", "GET", f"{AGENT}/heartbeat", Access.FLEET)
async def show_heartbeat(call: Call, agent: str) -> HeartbeatView:
    """Show who is signed in on an agent's machine, and how its robot stands."""
    return await call.coordinator.heartbeats.show(call.user, agent)


@route("link_robot", "PUT", f"{AGENT}/robot", Access.ADMINISTRATOR)
async def link_robot(call: Call, agent: str, body: RobotLink) -> HeartbeatView:
    """Link an agent to a robot of the RPA server, which is then asked for whenever it is missing."""
    await call.coordinator.heartbeats.link(call.user, agent, body)
    return await call.coordinator.heartbeats.show(call.user, agent)


@route("unlink_robot", "DELETE", f"{AGENT}/robot", Access.ADMINISTRATOR, status=204)
async def unlink_robot(call: Call, agent: str) -> None:
    """Take away an agent's link to a robot."""
    await call.coordinator.heartbeats.link(call.user, agent, None)


@route("show_status", "GET", f"{API}/status", Access.METRICS)
async def show_status(call: Call) -> StatusView:
    """Show the answering coordinator's last keep-alives, and when each of its background jobs last ran."""
    return await call.coordinator.vitals.status()


@route("keep_alive", "POST", f"{API}/keep-alives", Access.METRICS)
async def keep_alive(call: Call, body: KeepAlive) -> StatusView:
    """Note a keep-alive, and answer with the coordinator's status."""
    call.coordinator.vitals.keep_alive(body)
    return await call.coordinator.vitals.status()
