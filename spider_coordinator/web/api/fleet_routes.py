"""The routes for looking at and arranging agents and pools."""

from functools import partial

from pydantic import Field

from spider_coordinator.model.accounts import CredentialKind
from spider_coordinator.model.errors import NotFound
from spider_coordinator.model.paging import Page, page_of
from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.requests import Moment, Request, Text
from spider_coordinator.services.accounts import tokens
from spider_coordinator.services.accounts.tokens import NewToken, TokenView
from spider_coordinator.services.fleet import operations, presence
from spider_coordinator.services.fleet.operations import AgentChanges, AgentView, NewPool, PoolChanges, PoolView
from spider_coordinator.store import Connection, accounts, agents
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.routing import API, ORGANIZATION, Call, Paged, route

AGENT, POOL = f"{API}/agents/{{agent}}", f"{API}/pools/{{pool}}"


class PoolTokenRequest(Request):
    name: Text = Field(min_length=1)
    expires_at: Moment | None = Field(default=None, description="By default never")


@route("list_agents", "GET", f"{API}/agents", Access.FLEET)
async def list_agents(call: Call, query: Paged) -> Page[AgentView]:
    """List the agents, in order of registration."""

    def read(connection: Connection) -> Page[AgentView]:
        organizations, fleet = accounts.organizations_by_id(connection), agents.list_all(connection, after=query.cursor)
        views = (
            operations.agent_view(each, organizations)
            for each in fleet
            if call.user.sees_fleet_of(each.organization_id)
        )
        return page_of(views, query.cursor, query.limit, lambda agent: agent.id)

    return await call.read(read)


@route("show_agent", "GET", AGENT, Access.FLEET)
async def show_agent(call: Call, agent: str) -> AgentView:
    """Show an agent."""
    return await call.read(
        lambda each: operations.agent_view(
            operations.find_agent(each, call.user, agent), accounts.organizations_by_id(each)
        )
    )


@route("change_agent", "PATCH", AGENT, Access.OWNER)
async def change_agent(call: Call, agent: str, body: AgentChanges) -> AgentView:
    """Start or end an agent's maintenance, or replace its overrides, windows or grace. What is left out stays."""
    return await call.coordinator.units.run(
        partial(operations.change_agent, actor=call.user, agent_id=agent, changes=body)
    )


@route("remove_agent", "DELETE", AGENT, Access.OWNER, status=204)
async def remove_agent(call: Call, agent: str) -> None:
    """Forget an agent and revoke its credential. An activity that it is running fails, with an unknown outcome."""
    await call.coordinator.units.run(partial(presence.remove, agent_id=agent))


@route("list_pools", "GET", f"{API}/pools", Access.FLEET)
async def list_pools(call: Call, query: Paged) -> Page[PoolView]:
    """List the pools."""

    def read(connection: Connection) -> Page[PoolView]:
        organizations, pools = accounts.organizations_by_id(connection), agents.list_pools(connection)
        views = (
            operations.pool_view(each, organizations) for each in pools if call.user.sees_fleet_of(each.organization_id)
        )
        return page_of(views, query.cursor, query.limit, lambda pool: pool.id)

    return await call.read(read)


@route("create_shared_pool", "POST", f"{API}/pools", Access.ADMINISTRATOR, status=201)
async def create_shared_pool(call: Call, body: NewPool) -> PoolView:
    """Make a pool that serves every organization."""
    return await call.coordinator.units.run(partial(operations.create_pool, organization_id=None, new=body))


@route("create_own_pool", "POST", f"{ORGANIZATION}/pools", Permission.MANAGE_ORGANIZATION, status=201)
async def create_own_pool(call: Call, body: NewPool) -> PoolView:
    """Make a pool that serves only this organization."""
    return await call.coordinator.units.run(
        partial(operations.create_pool, organization_id=call.organization.id, new=body)
    )


@route("change_pool", "PATCH", POOL, Access.OWNER)
async def change_pool(call: Call, pool: str, body: PoolChanges) -> PoolView:
    """Replace what a pool's members inherit. What is left out stays."""
    return await call.coordinator.units.run(
        partial(operations.change_pool, actor=call.user, pool_id=pool, changes=body)
    )


@route("remove_pool", "DELETE", POOL, Access.OWNER, status=204)
async def remove_pool(call: Call, pool: str) -> None:
    """Remove a pool that has no agents, and its tokens."""
    await call.coordinator.units.run(partial(operations.remove_pool, pool_id=pool))


@route("list_pool_tokens", "GET", f"{POOL}/tokens", Access.OWNER)
async def list_pool_tokens(call: Call, pool: str, query: Paged) -> Page[TokenView]:
    """List the tokens with which agents can join a pool."""
    found = await call.read(lambda connection: accounts.list_credentials(connection, pool_id=pool))
    return page_of(map(tokens.view, found), query.cursor, query.limit, lambda token: token.id)


@route("create_pool_token", "POST", f"{POOL}/tokens", Access.OWNER, status=201)
async def create_pool_token(call: Call, pool: str, body: PoolTokenRequest) -> NewToken:
    """Make a token with which agents can join a pool."""

    def create(transaction: Transaction) -> NewToken:
        operations.find_pool(transaction.connection, call.user, pool)
        token_id = call.coordinator.ids.new()
        return tokens.issue(transaction, token_id, CredentialKind.POOL, body.name, body.expires_at, pool_id=pool)

    return await call.coordinator.database.write(create)


@route("revoke_pool_token", "DELETE", f"{POOL}/tokens/{{id}}", Access.OWNER, status=204)
async def revoke_pool_token(call: Call, pool: str, id: str) -> None:
    """Revoke a pool's token. Agents that have joined with it stay: each has its own credential."""

    def revoke(connection: Connection) -> None:
        if not accounts.remove_credentials(connection, pool_id=pool, id=id):
            raise NotFound(f"The pool has no token with the id '{id[:100]}'.")

    await call.write(revoke)
