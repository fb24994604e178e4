"""Registering agents, and looking at and arranging them and their pools."""

import time
from datetime import datetime
from typing import Literal

from pydantic import Field

from spider_coordinator.model.accounts import Credential, CredentialKind, Organization
from spider_coordinator.model.agents import Agent, Arrangements, Pool
from spider_coordinator.model.errors import Conflict, Forbidden, NotFound
from spider_coordinator.model.permissions import Principal
from spider_coordinator.model.requests import Name, Seconds, Text
from spider_coordinator.model.statuses import AgentStatus
from spider_coordinator.model.times import as_datetime
from spider_coordinator.services.accounts.first_start import FORGET_AFTER_SECONDS
from spider_coordinator.services.accounts.tokens import digest
from spider_coordinator.services.fleet import presence
from spider_coordinator.services.fleet.maintenance import set_maintenance
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, accounts, agents
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.wire import Registration


class AgentView(Arrangements):
    id: str
    name: str
    status: AgentStatus
    maintenance: bool
    maintenance_reason: str | None
    capabilities: dict[str, str] = Field(description="As they are matched: reported, then the pool's, then its own")
    capability_sources: dict[str, Literal["reported", "pool", "agent"]]
    pool: str
    pool_id: str
    organization: str | None = Field(description="Null if it is shared")
    connected: bool
    registered_at: datetime


class PoolView(Arrangements):
    id: str
    name: str
    organization: str | None = Field(description="Null if it is shared")
    forget_after: float | None


class AgentChanges(Arrangements):
    maintenance: bool = False
    organization: Text | None = Field(default=None, description="For server administrators; null shares the agent")


class PoolChanges(Arrangements):
    forget_after: Seconds | None = Field(
        default=FORGET_AFTER_SECONDS, description="Seconds offline until a member is forgotten; null for never"
    )


class NewPool(PoolChanges):
    name: Name


class Identity(Contract):
    id: str
    name: str


def _owner(organization_id: str | None, organizations: dict[str, Organization]) -> str | None:
    return organizations[organization_id].name if organization_id else None


def agent_view(agent: Agent, organizations: dict[str, Organization]) -> AgentView:
    layers = (
        ("reported", agent.reported),
        ("pool", agent.pool.arrangements.overrides),
        ("agent", agent.arrangements.overrides),
    )
    return AgentView(
        **dict(agent.arrangements),
        id=agent.id,
        name=agent.name,
        status=agent.status(time.time()),
        maintenance=agent.maintenance is not None,
        maintenance_reason=agent.maintenance,
        capabilities=agent.capabilities,
        capability_sources={key: source for source, capabilities in layers for key in capabilities},
        pool=agent.pool.name,
        pool_id=agent.pool.id,
        organization=_owner(agent.organization_id, organizations),
        connected=agent.connected,
        registered_at=as_datetime(agent.registered_at),
    )


def pool_view(pool: Pool, organizations: dict[str, Organization]) -> PoolView:
    return PoolView(
        **dict(pool.arrangements),
        id=pool.id,
        name=pool.name,
        organization=_owner(pool.organization_id, organizations),
        forget_after=pool.forget_after_seconds,
    )


def find_agent(connection: Connection, actor: Principal, agent_id: str) -> Agent:
    agent = agents.get(connection, agent_id)
    if agent is None or not actor.sees_fleet_of(agent.organization_id):
        raise NotFound(f"There is no agent with the id '{agent_id[:100]}'.")
    return agent


def find_pool(connection: Connection, actor: Principal, pool_id: str) -> Pool:
    pool = agents.get_pool(connection, pool_id)
    if pool is None or not actor.sees_fleet_of(pool.organization_id):
        raise NotFound(f"There is no pool with the id '{pool_id[:100]}'.")
    return pool


def register(unit: UnitOfWork, pool_token: Credential, registration: Registration) -> None:
    """Always a new agent: a name gives no claim to one that exists."""
    hashed, pool = digest(registration.credential), agents.get_pool(unit.connection, pool_token.pool_id or "")
    if pool is None:
        raise NotFound("The token's pool was removed.")
    if accounts.get_credential(unit.connection, hashed) is None:
        agent_id = unit.ids.new()
        agents.add(unit.connection, agent_id, registration.name, pool, unit.now)
        credential = Credential(unit.ids.new(), CredentialKind.AGENT, hashed, "agent", unit.now, agent_id=agent_id)
        accounts.add_credential(unit.connection, credential)


def _changed(arrangements: Arrangements, changes: Arrangements) -> Arrangements:
    given = changes.model_fields_set & Arrangements.model_fields.keys()
    return arrangements.model_copy(update={name: getattr(changes, name) for name in given})


def change_agent(unit: UnitOfWork, actor: Principal, agent_id: str, changes: AgentChanges) -> AgentView:
    agent = find_agent(unit.connection, actor, agent_id)
    agents.change(unit.connection, agent_id, arrangements=_changed(agent.arrangements, changes))
    if "organization" in changes.model_fields_set:
        agents.change(unit.connection, agent_id, organization_id=_new_owner(unit.connection, actor, agent, changes))
    if "maintenance" in changes.model_fields_set and changes.maintenance != (agent.maintenance is not None):
        set_maintenance(unit, agent_id, "An administrator started it." if changes.maintenance else None)
    agent = find_agent(unit.connection, actor, agent_id)
    presence.refresh(unit, agent)
    return agent_view(agent, accounts.organizations_by_id(unit.connection))


def _new_owner(connection: Connection, actor: Principal, agent: Agent, changes: AgentChanges) -> str | None:
    if not actor.is_administrator:
        raise Forbidden("Only a server administrator can give an agent to an organization, or share it.")
    if agent.pool.organization_id:
        raise Conflict(f"The agent belongs to the organization that has its pool, '{agent.pool.name}'.")
    if changes.organization is None:
        return None
    if organization := accounts.get_organization(connection, changes.organization):
        return organization.id
    raise NotFound(f"There is no organization '{changes.organization}'.")


def create_pool(unit: UnitOfWork, organization_id: str | None, new: NewPool) -> PoolView:
    pools = agents.list_pools(unit.connection)
    if any((pool.organization_id, pool.name.lower()) == (organization_id, new.name.lower()) for pool in pools):
        raise Conflict(f"There is already a pool '{new.name}'.")
    pool = Pool(unit.ids.new(), new.name, organization_id, _changed(Arrangements(), new), new.forget_after, {})
    agents.add_pool(unit.connection, pool)
    return pool_view(pool, accounts.organizations_by_id(unit.connection))


def change_pool(unit: UnitOfWork, actor: Principal, pool_id: str, changes: PoolChanges) -> PoolView:
    pool = find_pool(unit.connection, actor, pool_id)
    forget_after = changes.forget_after if "forget_after" in changes.model_fields_set else pool.forget_after_seconds
    arrangements = _changed(pool.arrangements, changes)
    agents.change_pool(unit.connection, pool_id, arrangements=arrangements, forget_after_seconds=forget_after)
    for agent in agents.members(unit.connection, pool_id):
        presence.refresh(unit, agent)
    return pool_view(find_pool(unit.connection, actor, pool_id), accounts.organizations_by_id(unit.connection))


def remove_pool(unit: UnitOfWork, pool_id: str) -> None:
    if members := agents.members(unit.connection, pool_id):
        raise Conflict(f"The pool still has {len(members)} agent(s). Remove them first.")
    agents.remove_pool(unit.connection, pool_id)
