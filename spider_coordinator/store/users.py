"""Users, roles, and who has which."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from spider_coordinator.model.permissions import Grants, HeldRole, Principal, ServerRole
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import memberships, roles, users


@dataclass(frozen=True)
class User:
    id: str
    name: str
    server_role: ServerRole | None = None
    disabled: bool = False
    password_hash: str | None = None
    email: str | None = None


@dataclass(frozen=True)
class Role:
    id: str
    organization_id: str
    name: str
    grants: Grants


_WITH_ROLES = users.outerjoin(memberships).outerjoin(roles)
_SELECT_PRINCIPAL = Prepared(
    select(users.c.name, users.c.server_role, roles.c.organization_id, roles.c.grants, roles.c.name)
    .select_from(_WITH_ROLES)
    .where(users.c.id == bindparam("id"), ~users.c.disabled)
)


def principal(connection: Connection, user_id: str) -> Principal | None:
    """Return None if the user is disabled."""
    rows = _SELECT_PRINCIPAL.rows(connection, {"id": user_id})
    if not rows:
        return None
    found = Principal(user_id, rows[0][0], rows[0][1] and ServerRole(rows[0][1]))
    for *_, organization_id, grants, role in rows:
        if organization_id:
            found.roles.setdefault(organization_id, []).append(
                HeldRole(role.lower(), Grants.model_validate_json(grants))
            )
    return found


def principals_named(connection: Connection, names: Collection[str]) -> tuple[dict[str, Principal], set[str]]:
    """Return the users that exist, by name, and the names of those among them who are disabled."""
    found: dict[str, Principal] = {}
    disabled = set()
    statement = select(users, roles.c.organization_id, roles.c.grants, roles.c.name.label("role")).select_from(
        _WITH_ROLES
    )
    for row in connection.execute(statement.where(users.c.name.in_(names))) if names else ():
        user = found.setdefault(row.name, Principal(row.id, row.name, _as_user(row).server_role))
        if row.organization_id:
            user.roles.setdefault(row.organization_id, []).append(
                HeldRole(row.role.lower(), Grants.model_validate_json(row.grants))
            )
        if row.disabled:
            disabled.add(row.name)
    return found, disabled


def _as_user(row: Any) -> User:
    server_role = row.server_role and ServerRole(row.server_role)
    return User(row.id, row.name, server_role, row.disabled, row.password_hash, row.email)


def add(connection: Connection, user: User) -> None:
    connection.execute(insert(users), asdict(user))


def get(connection: Connection, name: str) -> User | None:
    row = connection.execute(select(users).where(users.c.name == name.lower())).first()
    return _as_user(row) if row else None


def name_of(connection: Connection, user_id: str) -> str:
    return str(connection.execute(select(users.c.name).filter_by(id=user_id)).scalar_one())


def list_all(connection: Connection, after: str, limit: int) -> list[User]:
    statement = select(users).where(users.c.name > after).order_by(users.c.name).limit(limit)
    return list(map(_as_user, connection.execute(statement)))


def change(connection: Connection, user_id: str, **values: Any) -> None:
    if values:
        connection.execute(update(users).where(users.c.id == user_id).values(values))


def _as_role(row: Any) -> Role:
    return Role(row.id, row.organization_id, row.name, Grants.model_validate_json(row.grants))


def list_roles(connection: Connection, organization_id: str) -> list[Role]:
    rows = connection.execute(select(roles).where(roles.c.organization_id == organization_id).order_by(roles.c.name))
    return list(map(_as_role, rows))


def roles_named(connection: Connection, name: str) -> list[Role]:
    """Return the role of this name in each organization that has one."""
    return list(map(_as_role, connection.execute(select(roles).where(func.lower(roles.c.name) == name.lower()))))


def save_role(connection: Connection, role: Role) -> None:
    grants = role.grants.model_dump_json()
    if not connection.execute(update(roles).where(roles.c.id == role.id).values(grants=grants)).rowcount:
        connection.execute(insert(roles), vars(role) | {"grants": grants})


def remove_role(connection: Connection, role_id: str) -> None:
    connection.execute(delete(roles).where(roles.c.id == role_id))


def holders_of(connection: Connection, role_id: str, limit: int) -> list[str]:
    statement = select(users.c.name).join(memberships).where(memberships.c.role_id == role_id)
    return list(connection.scalars(statement.order_by(users.c.name).limit(limit)))


def list_members(connection: Connection, organization_id: str) -> dict[User, list[str]]:
    """Return the names of each member's roles."""
    statement = select(users, roles.c.name.label("role")).select_from(users.join(memberships).join(roles))
    members: dict[User, list[str]] = {}
    for row in connection.execute(
        statement.where(roles.c.organization_id == organization_id).order_by(users.c.name, roles.c.name)
    ):
        members.setdefault(_as_user(row), []).append(row.role)
    return members


def roles_of(connection: Connection, user_id: str, organization_id: str) -> list[str]:
    statement = select(roles.c.name).join(memberships).where(memberships.c.user_id == user_id)
    return list(connection.scalars(statement.where(roles.c.organization_id == organization_id).order_by(roles.c.name)))


def set_roles(connection: Connection, user_id: str, organization_id: str, role_ids: Iterable[str]) -> None:
    theirs = select(roles.c.id).where(roles.c.organization_id == organization_id)
    connection.execute(delete(memberships).where(memberships.c.user_id == user_id, memberships.c.role_id.in_(theirs)))
    for role_id in set(role_ids):
        connection.execute(insert(memberships).values(user_id=user_id, role_id=role_id))
