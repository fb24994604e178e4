"""The web console. Nothing more of it is imported until a browser asks for a page."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING

from aiohttp import web

from spider_coordinator.services.coordinator import Coordinator

if TYPE_CHECKING:
    from spider_coordinator.web.console.request_handler import Console

ROOT = "/console"


def mount(application: web.Application, coordinator: Coordinator) -> None:
    @cache
    def load() -> "Console":
        from spider_coordinator.web.console.request_handler import Console

        return Console(coordinator)

    async def serve(request: web.Request) -> web.StreamResponse:
        console = load() if load.cache_info().currsize else await asyncio.to_thread(load)
        return await console.serve(request)

    async def lead_in(request: web.Request) -> web.Response:
        return web.Response(status=302, headers={"Location": f"{ROOT}/"})

    application.router.add_get("/", lead_in)
    application.router.add_get(ROOT, lead_in)
    application.router.add_route("*", ROOT + r"/{rest:[\s\S]*}", serve)
