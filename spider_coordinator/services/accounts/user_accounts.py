"""Users: signing in, and managing them and their tokens."""

import logging
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from spider_coordinator.model.accounts import CredentialKind
from spider_coordinator.model.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from spider_coordinator.model.permissions import Principal, ServerRole
from spider_coordinator.model.requests import Moment, Request, Text
from spider_coordinator.services.accounts import tokens
from spider_coordinator.services.accounts.passwords import Password
from spider_coordinator.services.accounts.tokens import NewToken
from spider_coordinator.services.coordinator import Coordinator
from spider_coordinator.services.issues import clock_issues
from spider_coordinator.store import Connection, accounts, issues, users
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.store.users import User
from spider_sdk.contracts.model import Contract, otherwise

log = logging.getLogger("spider.coordinator")
UserName = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.@+-]{0,199}$"),
    otherwise("use up to 200 of a-z, 0-9 and _.@+- with a letter or digit first"),
    AfterValidator(str.lower),
]
SESSION = "sign-in"
_TOKEN_SECONDS = 90 * 86400
_EXPIRED_KEPT_SECONDS = 30 * 86400


class UserView(Contract):
    name: str
    server_role: ServerRole | None
    disabled: bool


class SignIn(Request):
    name: UserName
    password: SecretStr = Field(max_length=1000)


class NewUser(Request):
    name: UserName
    password: Password | None = Field(default=None, description="Without one the user works by API tokens alone")
    server_role: ServerRole | None = None


class UserChanges(Request):
    password: Password | None = None
    server_role: ServerRole | None = None
    disabled: bool = False


class TokenRequest(Request):
    name: Text = Field(min_length=1)
    expires_at: Moment | None = Field(default=None, description="By default in 90 days")
    user: UserName | None = Field(default=None, description="For server administrators: whose token it is")
    metrics: bool = Field(default=False, description="A token that can only read /metrics")


def view(user: User) -> UserView:
    return UserView(name=user.name, server_role=user.server_role, disabled=user.disabled)


def find(connection: Connection, name: str) -> User:
    user = users.get(connection, name)
    if user is None:
        raise NotFound(f"There is no user '{name[:200]}'.")
    return user


async def verified(coordinator: Coordinator, name: str, password: SecretStr, address: str) -> User:
    with coordinator.passwords.attempt(name, address):
        user = await coordinator.database.read(lambda connection: users.get(connection, name))
        right = await coordinator.passwords.verify(password, user.password_hash if user else None)
        if user is None or user.disabled or not right:
            log.warning("A sign-in as %s from %s failed", name, address)
            raise Unauthorized("The name or the password is wrong.")
        return user


async def sign_in(coordinator: Coordinator, request: SignIn, address: str) -> NewToken:
    user = await verified(coordinator, request.name, request.password, address)

    def open_session(transaction: Transaction) -> NewToken:
        # By a clock that is wrongly ahead, valid tokens look long expired.
        if not issues.open_about(transaction.connection, clock_issues.SUBJECT):
            accounts.remove_expired_credentials(transaction.connection, transaction.now - _EXPIRED_KEPT_SECONDS)
        expires_at = transaction.now + coordinator.settings.session_seconds
        return tokens.issue(
            transaction, coordinator.ids.new(), CredentialKind.USER, SESSION, expires_at, user_id=user.id
        )

    return await coordinator.database.write(open_session)


def add(connection: Connection, user: User) -> User:
    if users.get(connection, user.name):
        raise Conflict(f"There is already a user '{user.name}'.")
    users.add(connection, user)
    return user


async def prepare(coordinator: Coordinator, request: NewUser) -> User:
    hashed = await coordinator.passwords.hash(request.password) if request.password else None
    return User(coordinator.ids.new(), request.name, request.server_role, password_hash=hashed)


async def change(coordinator: Coordinator, actor: Principal, name: str, changes: UserChanges) -> UserView:
    values = changes.model_dump(exclude_unset=True, exclude={"password"})
    if "password" in changes.model_fields_set:
        values["password_hash"] = await coordinator.passwords.hash(changes.password) if changes.password else None

    def store(transaction: Transaction) -> UserView:
        connection = transaction.connection
        user = find(connection, name)
        if user.id == actor.id and (
            changes.disabled or values.get("server_role", user.server_role) != user.server_role
        ):
            raise Conflict("You cannot disable yourself or give up your own role. Ask another administrator.")
        users.change(connection, user.id, **values)
        if "password_hash" in values:
            accounts.remove_credentials(connection, user_id=user.id, name=SESSION)
        return view(find(connection, name))

    return await coordinator.database.write(store)


def token_owner(connection: Connection, actor: Principal, name: str | None) -> str:
    if name in (None, actor.name):
        return actor.id
    if not actor.is_administrator:
        raise Forbidden("Only a server administrator can manage another user's tokens.")
    return find(connection, name or "").id


async def create_token(coordinator: Coordinator, actor: Principal, request: TokenRequest) -> NewToken:
    if request.name == SESSION:
        raise Invalid(f"The name '{SESSION}' marks sessions. Choose another.")
    if request.metrics and actor.server_role is None:
        raise Forbidden("Metrics cover every organization: they are for server administrators and the support desk.")

    def create(transaction: Transaction) -> NewToken:
        owner = token_owner(transaction.connection, actor, request.user)
        kind = CredentialKind.METRICS if request.metrics else CredentialKind.USER
        expires_at = transaction.now + _TOKEN_SECONDS if request.expires_at is None else request.expires_at
        return tokens.issue(transaction, coordinator.ids.new(), kind, request.name, expires_at, user_id=owner)

    return await coordinator.database.write(create)
