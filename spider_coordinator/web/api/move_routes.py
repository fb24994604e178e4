"""The routes that move a run to another version, and skip a failed node."""

from typing import Any

from pydantic import Field

from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.requests import Request
from spider_coordinator.services.runs.moves import Destination, MoveChoices
from spider_coordinator.services.runs.skips import SkipOutputs
from spider_coordinator.services.runs.views import RunView
from spider_coordinator.web.api.routing import Call, route
from spider_coordinator.web.api.run_routes import NODE, RUN, IfUnchanged, NodeMap, Retry, VersionNumber, as_allowed


class Move(Request):
    version: VersionNumber = Field(description="It must have been given to the run's environment")
    map: NodeMap = {}


class Skip(Retry):
    outputs: dict[str, Any] = Field(default={}, description="By the outputs' own names, not those of their variables")


@route("move_run", "POST", f"{RUN}/move", Permission.RUN_ACTIONS)
async def move_run(call: Call, id: str, query: IfUnchanged, body: Move) -> RunView:
    """Have a run go on in another version of its process. What has failed stays failed until it is retried."""
    to = Destination(body.version, body.map, call.user.name)
    return as_allowed(call, await call.coordinator.runs.move(call.organization, id, to, query.precondition))


@route("show_move_choices", "GET", f"{RUN}/move", Permission.VIEW, Permission.RUN_ACTIONS)
async def show_move_choices(call: Call, id: str) -> MoveChoices:
    """Show the versions that have been given to the run's environment."""
    return await call.coordinator.runs.move_choices(call.organization, id)


@route("skip_node", "POST", f"{NODE}/skip", Permission.RUN_ACTIONS)
async def skip_node(call: Call, id: str, key: str, query: IfUnchanged, body: Skip) -> RunView:
    """Let a failed node count as succeeded. Giving outputs also takes `Edit variables`."""
    if body.outputs:
        call.require(Permission.EDIT_VARIABLES)
    run = await call.coordinator.skips.skip(
        call.organization, id, key, body.outputs, call.user.name, query.precondition, body.if_entry_changed
    )
    return as_allowed(call, run)


@route("show_skip_outputs", "GET", f"{NODE}/outputs", Permission.VIEW, Permission.RUN_ACTIONS)
async def show_skip_outputs(call: Call, id: str, key: str) -> SkipOutputs:
    """Show the outputs that a skip of this node takes. It answers 409 if the node cannot be skipped."""
    return await call.coordinator.skips.outputs(call.organization, id, key)
