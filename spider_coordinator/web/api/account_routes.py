"""The routes for signing in, users and tokens."""

from pydantic import Field, SecretStr

from spider_coordinator.model.answers import Sparse
from spider_coordinator.model.paging import Page
from spider_coordinator.model.permissions import Permission, ServerRole
from spider_coordinator.model.requests import MailAddress, Request
from spider_coordinator.services.accounts.passwords import Password
from spider_coordinator.services.accounts.tokens import NewToken, TokenView
from spider_coordinator.services.accounts.user_accounts import (
    NewUser,
    SignIn,
    TokenRequest,
    UserChanges,
    UserName,
    UserView,
)
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.routing import API, Call, Paged, route


class Me(Sparse):
    name: str
    server_role: ServerRole | None
    permissions: dict[str, list[Permission]] = Field(description="By organization: those for all of its environments")
    environment_permissions: dict[str, dict[str, list[Permission]]] = Field(
        default={}, description="By organization, then by environment: those that the user has there besides"
    )


class PasswordChange(Request):
    current_password: SecretStr
    password: Password


class EmailChange(Request):
    email: MailAddress | None


class WhoseTokens(Paged):
    user: UserName | None = None


@route("sign_in", "POST", f"{API}/sessions", Access.OPEN, status=201)
async def sign_in(call: Call, body: SignIn) -> NewToken:
    """Exchange a name and password for a token that expires with the session."""
    return await call.coordinator.users.sign_in(body, call.address)


@route("sign_in_with_token", "PUT", f"{API}/me/session", Access.USER)
async def sign_in_with_token(call: Call) -> TokenView:
    """Record in the audit trail that a person has signed in with the request's token, as the console does."""
    return await call.coordinator.users.sign_in_with(call.credential)


@route("sign_out", "DELETE", f"{API}/me/session", Access.USER, status=204)
async def sign_out(call: Call) -> None:
    """End the request's session. An API token stays valid."""
    await call.coordinator.users.sign_out(call.credential)


@route("show_me", "GET", f"{API}/me", Access.USER)
async def show_me(call: Call) -> Me:
    """Show whose the token is, and what they may do in each organization."""
    user, organizations = call.user, await call.coordinator.organizations.of_user(call.user)
    permissions = {
        organization.name: [each for each in Permission if user.may(each, organization.id)]
        for organization in organizations.values()
    }
    besides = {name: found for name, each in organizations.items() if (found := user.limited_permissions(each.id))}
    return Me(name=user.name, server_role=user.server_role, permissions=permissions, environment_permissions=besides)


@route("change_password", "PUT", f"{API}/me/password", Access.USER, status=204)
async def change_password(call: Call, body: PasswordChange) -> None:
    """Change one's own password. That ends one's sessions, but not one's API tokens."""
    await call.coordinator.users.change_own_password(call.user, body.current_password, body.password, call.address)


@route("change_email", "PUT", f"{API}/me/email", Access.USER)
async def change_email(call: Call, body: EmailChange) -> UserView:
    """Set the address at which one is told of one's tasks, or with null remove it."""
    return await call.coordinator.users.change(call.user, call.user.name, UserChanges(email=body.email))


@route("list_tokens", "GET", f"{API}/tokens", Access.USER)
async def list_tokens(call: Call, query: WhoseTokens) -> Page[TokenView]:
    """List one's own tokens and sessions or, for a server administrator, another user's."""
    return await call.coordinator.users.list_tokens(call.user, query.user, query.cursor, query.limit)


@route("create_token", "POST", f"{API}/tokens", Access.USER, status=201)
async def create_token(call: Call, body: TokenRequest) -> NewToken:
    """Make an API token, which can do what its user can, or a token that only reads metrics and sends keep-alives."""
    return await call.coordinator.users.create_token(call.user, body)


@route("revoke_token", "DELETE", f"{API}/tokens/{{id}}", Access.USER, status=204)
async def revoke_token(call: Call, id: str) -> None:
    """Revoke one's own token or session or, for a server administrator, anyone's."""
    await call.coordinator.users.revoke_token(call.user, id)


@route("list_users", "GET", f"{API}/users", Access.ADMINISTRATOR)
async def list_users(call: Call, query: Paged) -> Page[UserView]:
    """List the server's users."""
    return await call.coordinator.users.list_all(query.cursor, query.limit)


@route("create_user", "POST", f"{API}/users", Access.ADMINISTRATOR, status=201)
async def create_user(call: Call, body: NewUser) -> UserView:
    """Make a user, who may be a server administrator or on the support desk."""
    return await call.coordinator.users.create(body)


@route("show_user", "GET", f"{API}/users/{{name}}", Access.USER)
async def show_user(call: Call, name: str) -> UserView:
    """Show oneself or, for a server administrator, any user."""
    return await call.coordinator.users.show(call.user, name)


@route("change_user", "PATCH", f"{API}/users/{{name}}", Access.ADMINISTRATOR)
async def change_user(call: Call, name: str, body: UserChanges) -> UserView:
    """Set a user's password, mail address or server role, or disable them. What is left out stays."""
    return await call.coordinator.users.change(call.user, name, body)
