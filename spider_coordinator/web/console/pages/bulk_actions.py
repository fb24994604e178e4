"""The groups of failed runs, and the bulk actions with their progress."""

from functools import partial

from spider_coordinator.model.bulk import BulkStatus
from spider_coordinator.web.api import bulk_routes
from spider_coordinator.web.console.forms import Form, command
from spider_coordinator.web.console.routing import ENVIRONMENT, View, dialog, page
from spider_coordinator.web.console.visit import Visit

ACTION = f"{ENVIRONMENT}/bulk-actions/{{id}}"


@page(f"{ENVIRONMENT}/failures", bulk_routes.list_failure_groups)
async def failures(visit: Visit) -> View:
    """It is not live: the groups are in order of size, so a button would move away under the pointer."""
    groups = await visit.page(bulk_routes.list_failure_groups, {"environment": visit.environment})
    return View("failures.html", "Processes", groups=groups)


@page(f"{ENVIRONMENT}/bulk-actions", bulk_routes.list_bulk_actions)
async def bulk_actions(visit: Visit) -> View:
    found = await visit.page(bulk_routes.list_bulk_actions)
    is_going = any(each.status is BulkStatus.RUNNING for each in found.items)
    return View("bulk_actions.html", "Processes", found=found, live=is_going)


@page(ACTION, bulk_routes.show_bulk_action)
async def bulk_action(visit: Visit, id: str) -> View:
    action = await visit.call(bulk_routes.show_bulk_action, id=id)
    outcome = visit.query.get("outcome") or (
        "refused" if action.refused else "passed_over" if action.passed_over else "done"
    )
    return View(
        "bulk_action.html",
        action.name,
        action=action,
        outcome=outcome,
        found=await visit.page(bulk_routes.list_bulk_outcomes, {"outcome": outcome}, id=id),
        crumbs=[("Bulk actions", visit.at("bulk-actions"))],
        live=action.status is BulkStatus.RUNNING,
    )


@dialog(f"{ACTION}/cancel", bulk_routes.cancel_bulk_action)
async def cancel_bulk_action(visit: Visit, id: str) -> Form:
    warning = "The runs that have not had their turn are left alone. What was done to the others stays."
    act = partial(visit.call, bulk_routes.cancel_bulk_action, id=id)
    form = command("Cancel this bulk action?", visit.at("bulk-actions", id), act, "It is cancelled.", warning)
    form.button = "Cancel the rest"
    return form
