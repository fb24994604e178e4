"""An organization's roles, and the users who have them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import SecretStr

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.advice import Advice
from spider_coordinator.model.errors import Conflict, NotFound
from spider_coordinator.model.ids import Ids
from spider_coordinator.model.paging import Page, page_of
from spider_coordinator.model.permissions import Grants
from spider_coordinator.services.accounts import user_accounts
from spider_coordinator.services.accounts.form_reviews import FormReviews
from spider_coordinator.services.accounts.form_users import accounts_lock
from spider_coordinator.services.accounts.passwords import Passwords
from spider_coordinator.store import Connection, users
from spider_coordinator.store.database import Database
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.store.users import Role, User
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.suggestions import hint

T = TypeVar("T")


class RoleView(Grants):
    name: str


class MemberView(Contract):
    name: str
    roles: list[str]
    disabled: bool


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
        views = (MemberView(name=user.name, roles=roles, disabled=user.disabled) for user, roles in members.items())
        return page_of(views, after, limit, lambda member: member.name)

    async def save(
        self,
        organization: Organization,
        name: str,
        role_names: list[str],
        password: SecretStr | None,
        replace: bool = True,
    ) -> MemberView:
        """With a password it makes the user."""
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
            users.set_roles(transaction.connection, user.id, organization.id, (role.id for role in roles))
            return MemberView(name=user.name, roles=sorted({role.name for role in roles}), disabled=user.disabled)

        return await self._change_permissions(organization, save)

    async def remove(self, organization: Organization, name: str) -> None:
        def remove(transaction: Transaction) -> MemberView:
            user = user_accounts.find(transaction.connection, name)
            users.set_roles(transaction.connection, user.id, organization.id, ())
            return MemberView(name=user.name, roles=[], disabled=user.disabled)  # It is the audit entry's result.

        await self._change_permissions(organization, remove)

    async def _change_permissions(self, organization: Organization, change: Callable[[Transaction], T]) -> T:
        """Open forms may lose the last user who can submit them, or gain one."""
        changed = await self.database.write(change, [accounts_lock(organization.id)], organization.id)
        await self.form_reviews.review(organization.id)
        return changed


def _roles(connection: Connection, organization: Organization) -> dict[str, Role]:
    return {role.name.lower(): role for role in users.list_roles(connection, organization.id)}


def _require_no_member(connection: Connection, organization: Organization, name: str) -> None:
    if (user := users.get(connection, name)) and (held := users.roles_of(connection, user.id, organization.id)):
        raise Conflict(
            f"User '{user.name}' is a member already, as {', '.join(held[:20])}. Change their roles instead."
        )


def _role_named(roles: dict[str, Role], name: str) -> Role:
    if name.lower() not in roles:
        raise NotFound(f"There is no role '{name[:100]}'.{hint(name, [role.name for role in roles.values()])}")
    return roles[name.lower()]
