"""The routes for signing in, users and tokens."""

from pydantic import SecretStr

from spider_coordinator.model.errors import Forbidden, NotFound, Unauthorized
from spider_coordinator.model.paging import Page, page, page_of
from spider_coordinator.model.permissions import Permission, ServerRole
from spider_coordinator.model.requests import Request
from spider_coordinator.services.accounts import tokens, user_accounts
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
from spider_coordinator.services.issues import form_issues
from spider_coordinator.store import Connection, accounts, users
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.routing import API, Call, Paged, route
from spider_sdk.contracts.model import Contract


class Me(Contract):
    name: str
    server_role: ServerRole | None
    permissions: dict[str, list[Permission]]


class PasswordChange(Request):
    current_password: SecretStr
    password: Password


class WhoseTokens(Paged):
    user: UserName | None = None


@route("sign_in", "POST", f"{API}/sessions", Access.OPEN, status=201)
async def sign_in(call: Call, body: SignIn) -> NewToken:
    """Exchange a name and password for a token that expires with the session."""
    return await user_accounts.sign_in(call.coordinator, body, call.address)


@route("show_me", "GET", f"{API}/me", Access.USER)
async def show_me(call: Call) -> Me:
    """Show whose the token is, and what they may do in each organization."""
    user, organizations = call.user, await call.read(accounts.organizations_by_id)
    permissions = {
        organization.name: [each for each in Permission if user.may(each, organization.id)]
        for organization in organizations.values()
        if user.belongs_to(organization.id)
    }
    return Me(name=user.name, server_role=user.server_role, permissions=permissions)


@route("change_password", "PUT", f"{API}/me/password", Access.USER, status=204)
async def change_password(call: Call, body: PasswordChange) -> None:
    """Change one's own password. That ends one's sessions, but not one's API tokens."""
    try:
        await user_accounts.verified(call.coordinator, call.user.name, body.current_password, call.address)
    except Unauthorized:
        raise Forbidden("The current password is wrong.") from None
    await user_accounts.change(call.coordinator, call.user, call.user.name, UserChanges(password=body.password))


@route("list_tokens", "GET", f"{API}/tokens", Access.USER)
async def list_tokens(call: Call, query: WhoseTokens) -> Page[TokenView]:
    """List one's own tokens and sessions or, for a server administrator, another user's."""
    owner = await call.read(lambda connection: user_accounts.token_owner(connection, call.user, query.user))
    found = await call.read(lambda connection: accounts.list_credentials(connection, user_id=owner))
    return page_of(map(tokens.view, found), query.cursor, query.limit, lambda token: token.id)


@route("create_token", "POST", f"{API}/tokens", Access.USER, status=201)
async def create_token(call: Call, body: TokenRequest) -> NewToken:
    """Make an API token, which can do what its user can, or a token that only reads metrics and sends keep-alives."""
    return await user_accounts.create_token(call.coordinator, call.user, body)


@route("revoke_token", "DELETE", f"{API}/tokens/{{id}}", Access.USER, status=204)
async def revoke_token(call: Call, id: str) -> None:
    """Revoke one's own token or session or, for a server administrator, anyone's."""

    def revoke(connection: Connection) -> None:
        found = accounts.list_credentials(connection, id=id)
        if not (found and found[0].user_id and (call.user.is_administrator or found[0].user_id == call.user.id)):
            raise NotFound(f"There is no token with the id '{id[:100]}'.")
        accounts.remove_credentials(connection, id=id)

    await call.write(revoke)


@route("list_users", "GET", f"{API}/users", Access.ADMINISTRATOR)
async def list_users(call: Call, query: Paged) -> Page[UserView]:
    """List the server's users."""
    found = await call.read(lambda connection: users.list_all(connection, query.cursor, query.limit + 1))
    return page([user_accounts.view(user) for user in found], query.limit, lambda user: user.name)


@route("create_user", "POST", f"{API}/users", Access.ADMINISTRATOR, status=201)
async def create_user(call: Call, body: NewUser) -> UserView:
    """Make a user, who may be a server administrator or on the support desk."""
    user = await user_accounts.prepare(call.coordinator, body)
    made = await call.write(lambda connection: user_accounts.view(user_accounts.add(connection, user)))
    if body.server_role:
        await form_issues.review_all(call.coordinator.database, call.coordinator.ids)
    return made


@route("change_user", "PATCH", f"{API}/users/{{name}}", Access.ADMINISTRATOR)
async def change_user(call: Call, name: str, body: UserChanges) -> UserView:
    """Set a user's password or server role, or disable them. What is left out stays."""
    changed = await user_accounts.change(call.coordinator, call.user, name, body)
    if body.model_fields_set - {"password"}:
        await form_issues.review_all(call.coordinator.database, call.coordinator.ids)
    return changed
