"""Asks plugins to have missing robots scheduled."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from spider_coordinator.model.robots import ROBOT_SECONDS, Machine, RobotState, robot_state
from spider_coordinator.model.times import as_datetime
from spider_coordinator.store import Connection, agents, locks, machines
from spider_coordinator.store.database import Database
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts.plugins import Plugins, answer_after
from spider_sdk.contracts.values import storable
from spider_sdk.hooks import MissingRobot

log = logging.getLogger("spider.coordinator")
_HOOK_SECONDS = 30


class RobotRestorer:
    def __init__(self, database: Database, plugins: Plugins, listening_since: Callable[[], float]) -> None:
        self._database, self._plugins, self._listening_since = database, plugins, listening_since

    async def ask_for_missing_robots(self) -> None:
        for agent_id in await self._database.read(self._due):
            # The request is recorded first, so a coordinator that dies in between asks too late, never too often.
            if robot := await self._database.write(partial(self._claim, agent_id=agent_id), [locks.agent(agent_id)]):
                await self._ask(robot)

    def _due(self, connection: Connection) -> list[str]:
        now = self._database.now()
        linked = machines.linked(connection, now - ROBOT_SECONDS)
        return [machine.agent_id for machine in linked if self._missing(connection, machine, now)]

    def _claim(self, transaction: Transaction, agent_id: str) -> MissingRobot | None:
        connection, now = transaction.connection, transaction.now
        robot = self._missing(connection, machines.get(connection, agent_id), now)
        return robot if robot and machines.claim_request(connection, agent_id, now, now - ROBOT_SECONDS) else None

    def _missing(self, connection: Connection, machine: Machine, now: float) -> MissingRobot | None:
        link, last_start = machine.link, machine.last_start
        if link is None or last_start is None or machine.has_robot(now, self._listening_since()):
            return None
        agent = agents.get(connection, machine.agent_id)
        if agent is None or robot_state(machine, agent, now, self._listening_since()) is not RobotState.MISSING:
            return None
        return MissingRobot(
            agent_id=agent.id,
            agent=agent.name,
            robot=link.robot,
            machine=link.machine,
            bot=link.bot,
            account=machine.account or "",
            last_start=as_datetime(last_start),
            start_at=as_datetime(last_start + ROBOT_SECONDS),
        )

    async def _ask(self, robot: MissingRobot) -> None:
        calls = self._plugins.start("spider_restore_robot", robot=robot)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*map(asyncio.wrap_future, calls.values())), _HOOK_SECONDS)
        errors = [
            f"Plugin '{plugin}' failed in spider_restore_robot: {type(error).__name__}: {error}."
            for plugin, call in calls.items()
            if (error := answer_after(call, _HOOK_SECONDS).error) is not None
        ]
        if not calls:
            errors = ["Nothing is set up to restore it. Set SPIDER_ROBOT_URL, or install a plugin."]
        if not errors:
            log.info("The robot of agent %s is missing. It was asked for.", robot.agent)
            return
        text = storable(" ".join(errors))[:2000]
        log.warning("The robot of agent %s is missing. %s", robot.agent, text)
        await self._database.write(
            lambda each: machines.set_error(each.connection, robot.agent_id, text), [locks.agent(robot.agent_id)]
        )
