"""Holds a request to its environment, for a user who has a role for some environments only."""

from dataclasses import replace
from typing import Any

from spider_coordinator.model.permissions import ANYWHERE, Place
from spider_coordinator.web.api.access import require
from spider_coordinator.web.api.routing import Call, Route
from spider_coordinator.web.api.scopes import Scope


async def in_its_environment(call: Call, route: Route, arguments: dict[str, Any]) -> Call:
    """Refuse the request, or return it with a user whose permissions are those that they have there."""
    user, organization = call.caller.user, call.caller.organization
    if user is None or organization is None or not user.is_limited(organization.id):
        return call
    place = await _place(call, route, arguments)
    if route.scope is not Scope.EACH or place is not None:
        require(user, route.needs, call.caller, place)
    theirs = user.environments_with(organization.id, *route.needs) if isinstance(route.needs, tuple) else None
    return replace(call, caller=call.caller._replace(user=user.within(place)), environments=theirs)


async def _place(call: Call, route: Route, arguments: dict[str, Any]) -> Place:
    match route.scope:
        case Scope.RUN | Scope.TASK | Scope.MESSAGE | Scope.ENTRY:
            kind = route.scope.name.lower()
            return await call.coordinator.callers.environment_of(call.organization, kind, arguments["id"])
        case Scope.NAMED | Scope.EACH:
            in_models = (getattr(arguments.get(part), "environment", None) for part in ("body", "query"))
            return arguments.get("environment") or next(filter(None, in_models), None)
        case Scope.ANY:
            return ANYWHERE
    return None
