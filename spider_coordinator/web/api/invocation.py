"""Calls a route's handler, with its admission and its audit entry. The API and the console both come through here."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from aiohttp import web
from pydantic import ValidationError

from spider_coordinator.model.errors import Invalid, NotFound
from spider_coordinator.services.coordinator import Coordinator
from spider_coordinator.web.api.access import WITHOUT_TOKEN, Access, Admitted, Needs, admit
from spider_coordinator.web.api.audit import Auditor
from spider_coordinator.web.api.routing import Call, Route
from spider_sdk.contracts.model import explain

T = TypeVar("T")


async def admitted_call(
    coordinator: Coordinator, request: web.Request, needs: Needs, token: str, path: dict[str, str]
) -> Call:
    if not all(value.isprintable() for value in path.values()):
        raise NotFound("The address holds a character that no name or id has.")
    admitted = Admitted()
    if needs not in WITHOUT_TOKEN:
        # Within an organization nothing else of the path counts.
        key = (needs, token, path["org"]) if "org" in path else None
        admitted = await coordinator.catalogue.read_cached(
            partial(admit, needs=needs, token=token, path=dict(path)), key
        )
    return Call(coordinator, request, admitted)


def parse(validate: Callable[[], T], what: str) -> T:
    try:
        return validate()
    except ValidationError as error:
        raise Invalid(f"The {what} is not valid: {'; '.join(explain(error))}") from None


async def perform(call: Call, route: Route, arguments: dict[str, Any], path: str) -> Any:
    """`path` is the route's, filled in, for the audit trail."""
    coordinator, arguments = call.coordinator, {name: value for name, value in arguments.items() if name != "org"}
    audited = route.method != "GET" and route.needs not in (Access.POOL, Access.AGENT, Access.ADDRESS, Access.METRICS)
    auditor = Auditor(call, route, arguments, path) if audited else None
    earlier = coordinator.database.before_commit.set(auditor.record if auditor else None)
    try:
        answer = await route.handler(call, **arguments)
    finally:
        coordinator.database.before_commit.reset(earlier)
    if auditor:
        await auditor.complete(answer)
    return answer
