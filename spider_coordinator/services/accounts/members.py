"""An organization's roles, and the users who have them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import Field, SecretStr

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.advice import Advice
from spider_coordinator.model.answers import Sparse
from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.ids import Ids
from spider_coordinator.model.paging import Page, page_of
from spider_coordinator.model.permissions import Grants
from spider_coordinator.services.accounts import user_accounts
from spider_coordinator.services.accounts.form_reviews import FormReviews
from spider_coordinator.services.accounts.form_users import accounts_lock
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.accounts.passwords import Passwords
from spider_coordinator.store import Connection, users
from spider_coordinator.store.database import Database
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.store.users import Given, Role, User
from spider_sdk.contracts.suggestions import hint

T = TypeVar("T")


class RoleView(Grants):
    name: str


class MemberView(Sparse):
    name: str
    roles: list[str]
    environments: dict[str, list[str]] = Field(
        default={}, description="By role, for those that are not given for all environments"
    )
    disabled: bool


def _member_view(user: User, given: Given) -> MemberView:
    limits = {role: environments for role, environments in sorted(given.items()) if environments is not None}
    return MemberView(name=user.name, roles=sorted(given), environments=limits, disabled=user.disabled)


@dataclass(frozen=True)
class Members:
    database: Database
    ids: Ids
    passwords: Passwords
    form_reviews: FormReviews

    async def list_roles(self, organization: Organization, after: str, limit: int) -> Page[RoleView]:
        roles = await self.database.read(lambda connection: users.list_roles(connection, organization.id))
        views = (RoleView(name=role.name, **dict(role.grants)) for role in roles)
        return page_of(views, after, limit, lambda role: role.name)

    async def save_role(self, organization: Organization, name: str, grants: Grants, replace: bool = True) -> RoleView:
        def save(transaction: Transaction) -> RoleView:
            known = _roles(transaction.connection, organization).get(name.lower())
            if known and not replace:
                raise Conflict(f"There is already a role '{known.name}'.")
            role = Role(known.id if known else self.ids.new(), organization.id, known.name if known else name, grants)
            users.save_role(transaction.connection, role)
            return RoleView(name=role.name, **dict(grants))

        return await self._change_permissions(organization, save)

    async def remove_role(self, organization: Organization, name: str) -> None:
        def remove(transaction: Transaction) -> None:
            role = _role_named(_roles(transaction.connection, organization), name)
            if holders := users.holders_of(transaction.connection, role.id, 10):
                raise Conflict(f"Role '{role.name}' is still held by {', '.join(holders)}.")
            users.remove_role(transaction.connection, role.id)

        await self._change_permissions(organization, remove)

    async def list_all(self, organization: Organization, after: str, limit: int) -> Page[MemberView]:
        members = await self.database.read(lambda connection: users.list_members(connection, organization.id))
        views = (_member_view(user, given) for user, given in members.items())
        return page_of(views, after, limit, lambda member: member.name)

    async def save(
        self,
        organization: Organization,
        name: str,
        role_names: list[str],
        password: SecretStr | None,
        replace: bool = True,
        environments: dict[str, list[str]] | None = None,
    ) -> MemberView:
        """With a password it makes the user. A role that `environments` has is given only for those."""
        hashed = await self.passwords.hash(password) if password else None

        def save(transaction: Transaction) -> MemberView:
            if not replace:
                _require_no_member(transaction.connection, organization, name)
            if hashed:
                user_accounts.add(transaction, User(self.ids.new(), name, password_hash=hashed))
            if (user := users.get(transaction.connection, name)) is None:
                raise NotFound(f"There is no user '{name}'. {Advice.NEW_USER()}")
            known = _roles(transaction.connection, organization)
            roles = [_role_named(known, each) for each in role_names]
            limits = _limits(transaction.connection, organization, roles, environments or {})
            by_id = {role.id: limits.get(role.name) for role in roles}
            users.set_roles(transaction.connection, user.id, organization.id, by_id)
            return _member_view(user, {role.name: limits.get(role.name) for role in roles})

        return await self._change_permissions(organization, save)

    async def remove(self, organization: Organization, name: str) -> None:
        def remove(transaction: Transaction) -> MemberView:
            user = user_accounts.find(transaction.connection, name)
            users.set_roles(transaction.connection, user.id, organization.id, {})
            return _member_view(user, {})  # It is the audit entry's result.

        await self._change_permissions(organization, remove)

    async def _change_permissions(self, organization: Organization, change: Callable[[Transaction], T]) -> T:
        """Open forms may lose the last user who can submit them, or gain one."""
        changed = await self.database.write(change, [accounts_lock(organization.id)], organization.id)
        await self.form_reviews.review(organization.id)
        return changed


def _roles(connection: Connection, organization: Organization) -> dict[str, Role]:
    return {role.name.lower(): role for role in users.list_roles(connection, organization.id)}


def _limits(
    connection: Connection, organization: Organization, roles: list[Role], asked: dict[str, list[str]]
) -> dict[str, list[str]]:
    """Spell the roles and their environments as the organization does."""
    given, limits = {role.name.lower(): role.name for role in roles}, dict[str, set[str]]()
    spelt = {name: environment_named(connection, organization, name) for name in set[str]().union(*asked.values())}
    for role, names in asked.items():
        # To pass over a misspelt role would give the one that was meant for all environments.
        if role.lower() not in given:
            raise Invalid(
                f"There are environments for '{role}', which is not among the roles.{hint(role, given.values())}"
            )
        limits.setdefault(given[role.lower()], set()).update(spelt[name] for name in names)
    return {role: sorted(names) for role, names in limits.items()}


def _require_no_member(connection: Connection, organization: Organization, name: str) -> None:
    if (user := users.get(connection, name)) and (held := users.roles_of(connection, user.id, organization.id)):
        raise Conflict(
            f"User '{user.name}' is a member already, as {', '.join(held[:20])}. Change their roles instead."
        )


def _role_named(roles: dict[str, Role], name: str) -> Role:
    if name.lower() not in roles:
        raise NotFound(f"There is no role '{name[:100]}'.{hint(name, [role.name for role in roles.values()])}")
    return roles[name.lower()]
