"""Tells the coordinator who is signed in. It is a service of its own, so it goes on while the agent is stopped."""

import asyncio
import logging
import time

from spider_agent.errors import CannotServe, TransferRefused
from spider_agent.folder import AgentFolder
from spider_agent.network import Network
from spider_agent.settings import AgentSettings
from spider_agent.transfers import PASSING_ERRORS, Transfers
from spider_agent.windows import win32
from spider_client.network import described
from spider_sdk.contracts.wire import MACHINE_HEARTBEAT_SECONDS, Heartbeat

log = logging.getLogger("spider.agent")
_LOOK_SECONDS = 2


async def beat(settings: AgentSettings, heard: asyncio.Event) -> None:
    """Send a heartbeat every half minute, and when someone signs in or out. `heard` is set while they get through."""
    folder, told, due_at, last_problem = AgentFolder(settings.data), None, 0.0, None
    async with Network(settings).session() as session:
        transfers = Transfers(session, settings.url)
        while True:
            try:
                sessions = await asyncio.to_thread(win32.sessions)
                present = {(each.account, each.session, each.state) for each in sessions}
                if present != told or time.monotonic() >= due_at:
                    transfers.credential = folder.credential()  # the agent may have registered anew
                    async with asyncio.timeout(MACHINE_HEARTBEAT_SECONDS):
                        await transfers.beat(Heartbeat(signed_in=sessions, robot_account=settings.robot_account))
                    if present != told:
                        names = (f"{account} ({state})" for account, _, state in sorted(present))
                        log.info("Signed in: %s", ", ".join(names) or "nobody")
                    told, due_at, last_problem = present, time.monotonic() + MACHINE_HEARTBEAT_SECONDS, None
                    heard.set()
            except (*PASSING_ERRORS, OSError, TransferRefused, CannotServe) as error:
                if (problem := described(error)) != last_problem:
                    log.warning("The heartbeat does not get through: %s. Trying again until it does.", problem)
                told, last_problem = None, problem
                heard.clear()
                transfers.next_coordinator()
            await asyncio.sleep(_LOOK_SECONDS)
