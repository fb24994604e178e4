"""Users, roles, and who has which."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, update

from spider_coordinator.model.permissions import Grants, HeldRole, Principal, ServerRole
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import memberships, roles, users

# For each role, the environments for which it is given. None stands for all.
Given = dict[str, list[str] | None]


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
    select(
        users.c.name,
        users.c.server_role,
        roles.c.organization_id,
        roles.c.name,
        roles.c.grants,
        memberships.c.environments,
    )
    .select_from(_WITH_ROLES)
    .where(users.c.id == bindparam("id"), ~users.c.disabled)
)


def principal(connection: Connection, user_id: str) -> Principal | None:
    """Return None if the user is disabled."""
    rows = _SELECT_PRINCIPAL.rows(connection, {"id": user_id})
    if not rows:
        return None
    found = Principal(user_id, rows[0][0], rows[0][1] and ServerRole(rows[0][1]))
    for _, _, organization_id, *role in rows:
        if organization_id:
            found.roles.setdefault(organization_id, []).append(_as_held(*role))
    return found


def principals_named(connection: Connection, names: Collection[str]) -> tuple[dict[str, Principal], set[str]]:
    """Return the users that exist, by name, and the names of those among them who are disabled."""
    found: dict[str, Principal] = {}
    disabled = set()
    held = (roles.c.organization_id, roles.c.name.label("role"), roles.c.grants, memberships.c.environments)
    statement = select(users, *held).select_from(_WITH_ROLES)
    for row in connection.execute(statement.where(users.c.name.in_(names))) if names else ():
        user = found.setdefault(row.name, Principal(row.id, row.name, _as_user(row).server_role))
        if row.organization_id:
            user.roles.setdefault(row.organization_id, []).append(_as_held(row.role, row.grants, row.environments))
        if row.disabled:
            disabled.add(row.name)
    return found, disabled


def _as_held(name: str, grants: str, environments: str | None) -> HeldRole:
    limit = None if environments is None else frozenset(json.loads(environments))
    return HeldRole(name.lower(), Grants.model_validate_json(grants), limit)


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


def list_members(connection: Connection, organization_id: str) -> dict[User, Given]:
    """Return each member's roles, by name."""
    statement = select(users, roles.c.name.label("role"), memberships.c.environments)
    statement = statement.select_from(users.join(memberships).join(roles))
    members: dict[User, Given] = {}
    for row in connection.execute(
        statement.where(roles.c.organization_id == organization_id).order_by(users.c.name, roles.c.name)
    ):
        members.setdefault(_as_user(row), {})[row.role] = row.environments and json.loads(row.environments)
    return members


def roles_of(connection: Connection, user_id: str, organization_id: str) -> list[str]:
    statement = select(roles.c.name).join(memberships).where(memberships.c.user_id == user_id)
    return list(connection.scalars(statement.where(roles.c.organization_id == organization_id).order_by(roles.c.name)))


def set_roles(connection: Connection, user_id: str, organization_id: str, given: Given) -> None:
    """`given` has the roles by id."""
    connection.execute(delete(memberships).where(memberships.c.user_id == user_id, _is_in(organization_id)))
    for role_id, environments in given.items():
        limit = None if environments is None else json.dumps(environments)
        connection.execute(insert(memberships).values(user_id=user_id, role_id=role_id, environments=limit))


def _is_in(organization_id: str) -> ColumnElement[bool]:
    return memberships.c.role_id.in_(select(roles.c.id).where(roles.c.organization_id == organization_id))


def is_given_for(environment: str) -> ColumnElement[bool]:
    """Whether a membership names the environment. No name has a quote, so its quotes tell where it begins and ends."""
    return memberships.c.environments.contains(json.dumps(environment), autoescape=True)


def forget_environment(connection: Connection, organization_id: str, environment: str) -> None:
    """A role that was given for this environment alone is taken away. A later one of its name inherits nothing."""
    limits = select(memberships.c.environments).where(_is_in(organization_id), is_given_for(environment)).distinct()
    for limit in list(connection.scalars(limits)):
        alike = (_is_in(organization_id), memberships.c.environments == limit)
        if rest := [name for name in json.loads(limit) if name != environment]:
            connection.execute(update(memberships).where(*alike).values(environments=json.dumps(rest)))
        else:
            connection.execute(delete(memberships).where(*alike))
