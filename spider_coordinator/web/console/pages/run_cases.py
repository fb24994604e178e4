"""A run as a test case, for downloading."""

from urllib.parse import quote

from aiohttp import web

from spider_coordinator.web.api import case_routes
from spider_coordinator.web.console.pages.run_tabs import RUN
from spider_coordinator.web.console.routing import page
from spider_coordinator.web.console.visit import Visit


@page(f"{RUN}/case", case_routes.show_run_case)
async def run_case(visit: Visit, id: str) -> web.Response:
    recorded = await visit.call(case_routes.show_run_case, id=id)
    name = quote(f"{recorded.process}-{id}.test.yaml", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return web.Response(text=recorded.source, content_type="application/yaml", headers=headers)
