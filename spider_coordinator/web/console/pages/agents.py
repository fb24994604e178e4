"""Agents: their status, capabilities, maintenance and robot."""

from functools import partial

from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.fleet.operations import AgentView
from spider_coordinator.web.api import fleet_routes as api
from spider_coordinator.web.api import service_routes
from spider_coordinator.web.console.arrangement_dialogs import arrangement_dialogs
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.formatters import typed_duration
from spider_coordinator.web.console.forms import Form, Values, command
from spider_coordinator.web.console.routing import Redirect, View, address, dialog, page
from spider_coordinator.web.console.visit import Visit

AGENT = "/agents/{agent}"


async def _find(visit: Visit, agent: str) -> AgentView:
    found: AgentView = await visit.call(api.show_agent, agent=agent)
    return found


arrangements = arrangement_dialogs("agent", _find, api.change_agent)


@page("/agents", api.list_agents)
async def agents(visit: Visit) -> View:
    return View("agents.html", "Agents and pools", agents=await visit.page(api.list_agents, {"limit": 100}), live=True)


@page(AGENT, api.show_agent)
async def agent(visit: Visit, agent: str) -> View:
    shown = await _find(visit, agent)
    pool = next((each for each in await visit.all(api.list_pools) if each.id == shown.pool_id), None)
    sees_tokens = pool and visit.may(api.list_pool_tokens, pool.organization)
    return View(
        "agent.html",
        shown.name,
        agent=shown,
        pool=pool,
        tokens=await visit.all(api.list_pool_tokens, pool=shown.pool_id) if sees_tokens else None,
        heartbeat=await visit.call(service_routes.show_heartbeat, agent=agent),
        crumbs=[("Agents and pools", address("agents"))],
        live=True,
    )


async def _maintenance(visit: Visit, agent: str, wanted: bool) -> Form:
    if (await _find(visit, agent)).maintenance == wanted:
        raise Conflict("The agent is in maintenance already." if wanted else "The agent is not in maintenance.")
    act = partial(visit.call, api.change_agent, agent=agent, body={"maintenance": wanted})
    title, done = ("Start", "started") if wanted else ("End", "ended")
    return command(f"{title} maintenance", address("agents", agent), act, f"The maintenance has {done}.")


@dialog(f"{AGENT}/start-maintenance", api.change_agent)
async def start_maintenance(visit: Visit, agent: str) -> Form:
    return await _maintenance(visit, agent, True)


@dialog(f"{AGENT}/end-maintenance", api.change_agent)
async def end_maintenance(visit: Visit, agent: str) -> Form:
    return await _maintenance(visit, agent, False)


@dialog(f"{AGENT}/settings", api.change_agent)
async def agent_settings(visit: Visit, agent: str) -> Form:
    shown = await _find(visit, agent)
    advice = "How long it has to reconnect while it runs an activity, such as 30s. Leave it empty for its pool's."
    fields = [Field("reconnect_grace", "Time to reconnect", "duration", typed_duration(shown.reconnect_grace), advice)]
    if visit.admission.user.is_administrator:
        owners = {"": "Shared by all"} | {name: name for name in visit.organizations}
        fields.append(Field("organization", "Organization", "select", shown.organization or "", choices=owners))

    async def submit(values: Values) -> Redirect:
        if values.get("organization") == shown.organization:
            values.pop("organization", None)
        await visit.call(api.change_agent, agent=agent, body=values)
        return Redirect(flash="The settings are saved.")

    return Form(f"Settings of {shown.name}", "Save", address("agents", agent), submit, fields)


@dialog(f"{AGENT}/remove", api.remove_agent)
async def remove_agent(visit: Visit, agent: str) -> Form:
    warning = "Its credential is revoked. An activity that it is running fails, with an unknown outcome."
    title, act = f"Remove {(await _find(visit, agent)).name}?", partial(visit.call, api.remove_agent, agent=agent)
    return command(title, address("agents"), act, "The agent is removed.", warning, gone=True)


@dialog(f"{AGENT}/robot", service_routes.link_robot)
async def link_robot(visit: Visit, agent: str) -> Form:
    robot = (await visit.call(service_routes.show_heartbeat, agent=agent)).robot
    labels = {"robot": "Robot", "machine": "Virtual machine", "bot": "Bot"}
    fields = [Field(name, label, value=getattr(robot, name, ""), required=True) for name, label in labels.items()]
    advice = "As NAME or DOMAIN\\NAME. Leave it empty for the agent's robot account."
    fields.append(Field("account", "Windows account", value=getattr(robot, "account", None) or "", help=advice))
    text = "When the robot is missing, Spider asks the RPA server to schedule it, with these values."
    submit = visit.submit_to(service_routes.link_robot, "The robot is linked.", agent=agent)
    return Form("Link a robot", "Save", address("agents", agent), submit, fields, text)


@dialog(f"{AGENT}/robot/unlink", service_routes.unlink_robot)
async def unlink_robot(visit: Visit, agent: str) -> Form:
    act, warning = partial(visit.call, service_routes.unlink_robot, agent=agent), "It will no longer be restored."
    return command("Unlink the robot?", address("agents", agent), act, "The robot is unlinked.", warning)
