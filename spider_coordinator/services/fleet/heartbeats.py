"""Recording and showing the heartbeats of agents' machines, and linking agents to robots."""

from datetime import datetime

from pydantic import Field

from spider_coordinator.model.agents import Agent
from spider_coordinator.model.errors import NotFound
from spider_coordinator.model.permissions import Principal
from spider_coordinator.model.robots import Machine, RobotLink, RobotState, hear, robot_state
from spider_coordinator.model.times import as_datetime, moment
from spider_coordinator.services.fleet.operations import find_agent
from spider_coordinator.services.health.vitals import Vitals
from spider_coordinator.store import Connection, agents, machines
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.wire import Heartbeat


class SignedIn(Contract):
    account: str
    session: int
    state: str = Field(description="As Windows has it, such as `Active` or `Disconnected`")
    since: datetime


class RobotView(RobotLink):
    state: RobotState
    last_start: datetime | None
    asked_at: datetime | None = Field(description="When Spider last asked to have it scheduled")
    error: str | None = Field(description="Why that request failed")


class HeartbeatView(Contract):
    agent_id: str
    agent: str
    heard_at: datetime | None
    silent: bool = Field(description="Whether no heartbeat has come for two minutes")
    signed_in: list[SignedIn]
    robot_account: str | None = Field(description="As the agent was installed")
    robot: RobotView | None


def _view(machine: Machine, agent: Agent, vitals: Vitals) -> HeartbeatView:
    now, heard, robot = vitals.now(), machine.heard, None
    if machine.link:
        robot = RobotView(
            **dict(machine.link),
            state=robot_state(machine, agent, now, vitals.started_at),
            last_start=moment(machine.last_start),
            asked_at=moment(machine.asked_at),
            error=machine.error,
        )
    return HeartbeatView(
        agent_id=agent.id,
        agent=agent.name,
        heard_at=as_datetime(heard.at) if heard else None,
        silent=machine.is_silent(now, vitals.started_at),
        signed_in=[
            SignedIn(account=each.account, session=each.session, state=each.state, since=as_datetime(each.at))
            for each in (heard.signed_in if heard else ())
        ],
        robot_account=heard.robot_account if heard else None,
        robot=robot,
    )


def show(connection: Connection, actor: Principal, agent_id: str, vitals: Vitals) -> HeartbeatView:
    return _view(machines.get(connection, agent_id), find_agent(connection, actor, agent_id), vitals)


def list_all(connection: Connection, actor: Principal, after: str, vitals: Vitals) -> list[HeartbeatView]:
    fleet = {agent.id: agent for agent in agents.list_all(connection, after=after)}
    return [
        _view(machine, agent, vitals)
        for machine in machines.list_all(connection, after)
        if (agent := fleet.get(machine.agent_id)) and actor.sees_fleet_of(agent.organization_id)
    ]


def link(connection: Connection, actor: Principal, agent_id: str, robot: RobotLink | None) -> None:
    machines.set_link(connection, find_agent(connection, actor, agent_id).id, robot)


def record(transaction: Transaction, agent_id: str, heartbeat: Heartbeat) -> None:
    connection = transaction.connection
    if agents.get(connection, agent_id) is None:
        raise NotFound("This agent was removed.")
    machines.set_heard(connection, agent_id, hear(machines.get(connection, agent_id).heard, heartbeat, transaction.now))
