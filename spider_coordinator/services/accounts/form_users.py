"""Whether the users and roles that a form names can submit it."""

from collections.abc import Iterator

from spider_coordinator.model.accounts import Audience
from spider_coordinator.model.permissions import ANYWHERE, Permission, Place
from spider_coordinator.store import Connection, form_users, locks, users
from spider_coordinator.store.locks import Lock
from spider_coordinator.store.tasks import TaskRow
from spider_sdk.contracts.suggestions import near_miss

_MOST_NAMED = 10


def obstacles(connection: Connection, organization_id: str, place: Place, audience: Audience) -> list[str]:
    """Return, for each user or role that cannot submit a form there, a sentence that says why."""
    return [
        *_of_users(connection, organization_id, place, audience.users),
        *_of_roles(connection, organization_id, place, audience.roles),
    ]


def _of_users(connection: Connection, organization_id: str, place: Place, names: tuple[str, ...]) -> Iterator[str]:
    known, disabled = users.principals_named(connection, names)
    for name in names:
        user = known.get(name)
        if user is None or not user.belongs_to(organization_id):
            yield f"There is no user '{name[:200]}' in the organization."
        elif name in disabled:
            yield f"User '{name}' is disabled."
        elif not user.may(Permission.FILL_IN_FORMS, organization_id, environment=place):
            has_it_elsewhere = user.may(Permission.FILL_IN_FORMS, organization_id, environment=ANYWHERE)
            yield f"User '{name}' lacks {_the_permission(place, has_it_elsewhere)}."


def _of_roles(connection: Connection, organization_id: str, place: Place, names: tuple[str, ...]) -> Iterator[str]:
    roles = users.list_roles(connection, organization_id) if names else []
    by_name = {role.name.lower(): role for role in roles}
    for name in names:
        if (role := by_name.get(name.lower())) is None:
            meant = near_miss(name[:100], [role.name for role in roles])
            advice = f" Did you mean '{meant}'?" if meant else ""
            yield f"There is no role '{name[:100]}' in the organization.{advice}"
        elif not users.holders_of(connection, role.id, 1):
            yield f"Role '{role.name}' has no members."
        elif not form_users.has_able_member(connection, role, roles, place):
            has_one_elsewhere = form_users.has_able_member(connection, role, roles, ANYWHERE)
            yield f"Role '{role.name}' has no enabled member with {_the_permission(place, has_one_elsewhere)}."


def _the_permission(place: Place, names_it: bool) -> str:
    return f"the permission '{Permission.FILL_IN_FORMS}'" + (f" in environment '{place}'" if names_it else "")


def stop_all(found: list[str], audience: Audience) -> bool:
    """Whether these obstacles leave nobody who can submit the form."""
    return not audience.is_anyone and len(found) == len(audience.users) + len(audience.roles)


def why_nobody_can(connection: Connection, task: TaskRow) -> str | None:
    """None means that somebody can submit it. An assignee always can, since one who cannot loses the task."""
    found = [] if task.assignee else obstacles(connection, task.organization_id, task.environment, task.audience)
    return worded(found) if stop_all(found, task.audience) else None


def accounts_lock(organization_id: str) -> Lock:
    """It guards an organization's roles, members and settings. A form that names users opens under it too."""
    return locks.named("accounts", organization_id)


def worded(found: list[str]) -> str:
    return " ".join(found[:_MOST_NAMED])
