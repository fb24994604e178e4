"""Decides whether a request may reach its route, before its body is read."""

from enum import Enum
from typing import NamedTuple

from spider_coordinator.model.accounts import Credential, CredentialKind, Organization
from spider_coordinator.model.errors import Forbidden, NotFound, Unauthorized
from spider_coordinator.model.permissions import Permission, Principal
from spider_coordinator.services.accounts.tokens import authenticate
from spider_coordinator.services.fleet.operations import find_agent, find_pool
from spider_coordinator.services.runs.files import attempt_of
from spider_coordinator.store import Connection, accounts, users


class Access(Enum):
    """For routes outside an organization. Within one, a route names the permissions of which any will do."""

    OPEN = "Anyone"
    ADDRESS = "Whoever has the secret address"
    USER = "Any user"
    MEMBER = "Any member of the organization"
    FLEET = "A user who may view an organization; they see its agents and pools, and the shared ones"
    OWNER = "A user with `Manage organization` where the agent or pool belongs; if it is shared, a server administrator"
    SUPPORT = "A server administrator, or the support desk"
    METRICS = "A metrics token, a server administrator, or the support desk"
    ADMINISTRATOR = "A server administrator"
    POOL = "A pool's token"
    AGENT = "An agent's credential"


Needs = Access | tuple[Permission, ...]
WITHOUT_TOKEN = (Access.OPEN, Access.ADDRESS)
_KINDS = {
    Access.POOL: (CredentialKind.POOL,),
    Access.AGENT: (CredentialKind.AGENT,),
    Access.METRICS: (CredentialKind.METRICS, CredentialKind.USER),
}


class Admitted(NamedTuple):
    credential: Credential | None = None
    user: Principal | None = None
    organization: Organization | None = None
    # The organization whose audit trail is to show the request.
    owner_id: str | None = None


def who(needs: Needs) -> str:
    return (
        str(needs.value) if isinstance(needs, Access) else f"A member with {' or '.join(f'`{each}`' for each in needs)}"
    )


def allows(user: Principal, needs: Needs, owner_id: str | None) -> bool:
    """`owner_id` is the organization that the route's subject belongs to, if any."""
    if isinstance(needs, tuple):
        return any(user.may(each, owner_id) for each in needs)
    allowed = {
        Access.USER: True,
        Access.MEMBER: user.belongs_to(owner_id or ""),
        Access.FLEET: user.sees_fleet_of(None),
        Access.OWNER: user.may(Permission.MANAGE_ORGANIZATION, owner_id),
        Access.SUPPORT: user.server_role is not None,
        Access.METRICS: user.server_role is not None,
        Access.ADMINISTRATOR: user.is_administrator,
    }
    return allowed[needs]


def admit(connection: Connection, needs: Needs, token: str, path: dict[str, str]) -> Admitted:
    kinds = _KINDS.get(needs) if isinstance(needs, Access) else None
    credential = authenticate(connection, token, kinds or (CredentialKind.USER,))
    if credential.user_id is None:
        if "attempt" in path:
            attempt_of(connection, credential.agent_id, path["attempt"])
        return Admitted(credential)
    user = users.principal(connection, credential.user_id)
    if user is None:
        raise Unauthorized("The token's user is disabled.")
    if "org" in path:
        organization = accounts.get_organization(connection, path["org"])
        # A stranger learns no more than for an organization that does not exist.
        if organization is None or not user.belongs_to(organization.id):
            raise NotFound(f"There is no organization '{path['org'][:100]}' that user '{user.name}' belongs to.")
        if needs is not Access.MEMBER:
            assert isinstance(needs, tuple)
            user.require(next((each for each in needs if user.may(each, organization.id)), needs[0]), organization.id)
        return Admitted(credential, user, organization, organization.id)
    owner_id = None
    if needs is Access.OWNER:
        thing = (
            find_agent(connection, user, path["agent"])
            if "agent" in path
            else find_pool(connection, user, path["pool"])
        )
        owner_id = thing.organization_id
    if not allows(user, needs, owner_id):
        raise Forbidden(f"User '{user.name}' may not do this. Who may: {who(needs)[0].lower()}{who(needs)[1:]}.")
    return Admitted(credential, user, None, owner_id)
