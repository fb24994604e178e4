"""Asks before a run that goes on would ignore an edit of the run's queue entry, or do that entry's work again."""

from typing import Any

from spider_coordinator.services.resources.mended_entries import EntryChanged
from spider_coordinator.web.api.routing import Route
from spider_coordinator.web.console.visit import Visit


async def call_retry(
    visit: Visit, route: Route, body: dict[str, Any] | None = None, button: str = "Retry anyway", **more: Any
) -> Any:
    """Use this in place of `visit.call` for any of the three retries, and for cancelling a node."""
    try:
        return await visit.call(route, body=(body or {}) | {"if_entry_changed": "refuse"}, **more)
    except EntryChanged as error:
        visit.confirm(str(error), button)
    return await visit.call(route, body=(body or {}) | {"if_entry_changed": "retry"}, **more)
