"""Many agents in one process, which speak the real protocol and meet no demand.

As a program it takes the coordinator's URL and their number, and prints a line whenever all are connected.
"""

import asyncio
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import aiohttp
from pydantic import TypeAdapter

from benchmarks.errors import expect
from benchmarks.fleet import Fleet
from benchmarks.service import Service, running
from spider_client.retries import pauses
from spider_sdk.contracts import wire

_ALL_CONNECTED = "All are connected"


@contextmanager
def running_light_agents(fleet: Fleet, count: int, folder: Path) -> Iterator[Service]:
    command = [sys.executable, "-m", "benchmarks.light_agents", fleet.urls[0], str(count)]
    with running(command, folder / "light agents.log", SPIDER_AGENT_TOKEN=fleet.agent_token) as crowd:
        await_all(crowd, times=1)
        yield crowd


def await_all(crowd: Service, times: int) -> None:
    crowd.until(lambda: crowd.output().count(_ALL_CONNECTED) >= times)


def expect_idle(fleet: Fleet, count: int) -> None:
    expect("number of idle agents", sum(agent["status"] == "Idle" for agent in fleet.api.agents()), count)


class _Crowd:
    def __init__(self, session: aiohttp.ClientSession, count: int) -> None:
        self._session, self._count = session, count
        self._messages: TypeAdapter[wire.ToAgent] = TypeAdapter(wire.ToAgent)
        self._connected: set[str] = set()

    async def be_agent(self, name: str) -> None:
        registration = wire.Registration(name=name, credential=secrets.token_urlsafe(32))
        pool = {"Authorization": f"Bearer {os.environ['SPIDER_AGENT_TOKEN']}"}
        (await self._session.post("registrations", json=registration.model_dump(), headers=pool)).raise_for_status()
        capabilities = {f"light.{number}": "1.0" for number in range(10)} | {"instance.name": name}
        hello = wire.Hello(name=name, capabilities=capabilities, instance=secrets.token_hex(8))
        waits = pauses()
        while True:
            with suppress(aiohttp.ClientError, OSError):
                await self._connect(registration.credential, hello)
            if name in self._connected:
                self._connected.remove(name)
                waits = pauses()
            await asyncio.sleep(next(waits))

    async def _connect(self, credential: str, hello: wire.Hello) -> None:
        headers = {"Authorization": f"Bearer {credential}"}
        async with self._session.ws_connect("socket", headers=headers, heartbeat=wire.HEARTBEAT_SECONDS) as socket:
            await socket.send_str(hello.model_dump_json())
            async for frame in socket:
                if frame.type is not aiohttp.WSMsgType.TEXT:
                    break
                expect("message to an idle agent", self._messages.validate_json(frame.data), wire.Welcome())
                self._connected.add(hello.name)
                if len(self._connected) == self._count:
                    print(_ALL_CONNECTED, flush=True)


async def _serve(url: str, count: int) -> None:
    async with aiohttp.ClientSession(f"{url}{wire.AGENT_ROUTES}/", connector=aiohttp.TCPConnector(limit=0)) as session:
        crowd = _Crowd(session, count)
        await asyncio.gather(*(crowd.be_agent(f"light-{number}") for number in range(count)))


if __name__ == "__main__":
    asyncio.run(_serve(sys.argv[1], int(sys.argv[2])))
