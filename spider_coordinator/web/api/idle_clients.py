"""Lets go of clients that have stopped sending or reading, so that they do not use up the coordinator's descriptors."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from spider_coordinator.model.errors import Refused
from spider_sdk.contracts.wire import AGENT_ROUTES

# A person may pause a download, so an answer gets longer than a request.
_READING_FACTOR = 10


class Stalled(Refused, web.RequestPayloadError):
    status = 408


class IdleClients:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        # By connection: since when it has owed its first request, or None once that has come.
        self._silent_since: dict[web.RequestHandler, float | None] = {}
        # By the id of a request whose body is not all there: how many bytes had come, and since when.
        self._bodies: dict[int, tuple[web.Request, int, float]] = {}

    @web.middleware
    async def middleware(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if self._silent_since.get(request.protocol, 0) is not None:
            self._silent_since[request.protocol] = None
            self._limit_reading(request)
        if request.content.is_eof():
            return await handler(request)
        self._bodies[id(request)] = (request, request.content.total_bytes, time.monotonic())
        try:
            return await handler(request)
        finally:
            self._bodies.pop(id(request), None)

    async def sweep_for_ever(self, server: web.Server) -> None:
        while True:
            await asyncio.sleep(self._idle_seconds / 10)
            now = time.monotonic()
            self._silent_since = {each: self._silent_since.get(each, now) for each in server.connections}
            for connection, since in self._silent_since.items():
                if since is not None and now - since > self._idle_seconds:
                    connection.force_close()
            for key, (request, size, since) in list(self._bodies.items()):
                transport = request.transport
                if transport is None or request.content.is_eof():
                    del self._bodies[key]
                elif request.content.total_bytes > size or not transport.is_reading():
                    # While reading is paused it is the coordinator that is slow.
                    self._bodies[key] = (request, request.content.total_bytes, now)
                elif now - since > self._idle_seconds:
                    del self._bodies[key]
                    self._give_up(request)

    def _give_up(self, request: web.Request) -> None:
        if request.path.startswith(AGENT_ROUTES):
            request.protocol.force_close()  # An agent sends again after a broken connection, but not after a refusal.
        else:
            message = f"No more of the body came within the limit request_idle_seconds, {self._idle_seconds:g}."
            request.content.set_exception(Stalled(message))

    def _limit_reading(self, request: web.Request) -> None:
        """Have the system close the connection when what is sent on it is not taken. Only Linux can."""
        connected = request.get_extra_info("socket")
        if connected and hasattr(socket, "TCP_USER_TIMEOUT"):
            with suppress(OSError, OverflowError, TypeError):
                milliseconds = int(self._idle_seconds * _READING_FACTOR * 1000)
                connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
