"""The designer's page. Its scripts do the rest, through the API."""

from spider_coordinator.web.api import process_routes
from spider_coordinator.web.console.routing import ENVIRONMENT, View, page
from spider_coordinator.web.console.visit import Visit


@page(f"{ENVIRONMENT}/processes/{{name}}/design", process_routes.save_draft)
async def design(visit: Visit, name: str) -> View:
    process = await visit.call(process_routes.show_process, name=name)
    return View("designer.html", f"Design {process.title}", process=process)
