"""An agent whose every message the test decides."""

import asyncio
import json
import secrets

import aiohttp

from spider_sdk.contracts.wire import AGENT_ROUTES
from tests.harness.api import Api

_PATIENCE_SECONDS = 30


class Puppet:
    def __init__(self, fleet, name):
        self.fleet, self.name = fleet, name
        self.api = Api(fleet.url, secrets.token_urlsafe(32))
        registration = {"name": name, "credential": self.api.token}
        Api(fleet.url, fleet.agent_token).post(f"{AGENT_ROUTES}/registrations", registration)
        self._loop = asyncio.new_event_loop()
        self._session = self._socket = None

    def open(self):
        """A new socket, on which nothing has been said."""

        async def connect():
            self._session = aiohttp.ClientSession(headers={"Authorization": f"Bearer {self.api.token}"})
            self._socket = await self._session.ws_connect(f"{self.fleet.url}{AGENT_ROUTES}/socket")

        self.hang_up()
        self._wait(connect())

    def hello(self, **changes):
        capabilities = {"sdk.version": "1.0.0"}
        return {"type": "hello", "name": self.name, "capabilities": capabilities, "instance": "one"} | changes

    def connect(self, **changes):
        self.open()
        self.send(self.hello(**changes))
        self.expect("welcome")
        return self

    def send(self, message):
        """Bytes go as a binary frame, a string as it is, and a pair as a frame's payload and opcode."""
        match message:
            case bytes():
                self._wait(self._socket.send_bytes(message))
            case (bytes() as payload, opcode):
                self._wait(self._socket.send_frame(payload, opcode))
            case _:
                self._wait(self._socket.send_str(message if isinstance(message, str) else json.dumps(message)))

    def receive(self):
        """None once the socket is closed."""
        frame = self._wait(self._socket.receive())
        return frame.json() if frame.type is aiohttp.WSMsgType.TEXT else None

    def expect(self, kind):
        message = self.receive()
        assert message and message["type"] == kind, message
        return message

    def take_work(self):
        """The attempt's id."""
        return self.expect("work")["job"]["attempt"]

    def report(self, attempt, **fields):
        """Return whether the coordinator says that it has stored it."""
        self.send({"type": "report", "attempt": attempt} | fields)
        acknowledgement = self.expect("acknowledgement")
        assert acknowledgement["attempt"] == attempt
        return acknowledgement["stored"]

    def hang_up(self):
        if self._session:
            self._wait(self._session.close())

    def close(self):
        self.hang_up()
        self._loop.close()

    def _wait(self, awaitable):
        return self._loop.run_until_complete(asyncio.wait_for(awaitable, _PATIENCE_SECONDS))
