"""Whether the users that a form names can submit it."""

from collections.abc import Collection

from spider_coordinator.model.permissions import Permission
from spider_coordinator.store import Connection, locks, users
from spider_coordinator.store.locks import Lock

_MOST_NAMED = 10


def obstacles(connection: Connection, organization_id: str, names: Collection[str]) -> dict[str, str]:
    """Return, for each user who cannot submit a form in the organization, a sentence that says why."""
    known, disabled = users.principals_named(connection, names)
    found = {}
    for name in names:
        user = known.get(name)
        if user is None or not user.belongs_to(organization_id):
            found[name] = f"There is no user '{name[:200]}' in the organization."
        elif name in disabled:
            found[name] = f"User '{name}' is disabled."
        elif not user.may(Permission.FILL_IN_FORMS, organization_id):
            found[name] = f"User '{name}' lacks the permission '{Permission.FILL_IN_FORMS}'."
    return found


def why_nobody_can(connection: Connection, organization_id: str, names: Collection[str]) -> str | None:
    """Return why none of the named users can submit the form. None means that one can, or that it names nobody."""
    found = obstacles(connection, organization_id, names)
    return worded(found) if names and len(found) == len(names) else None


def accounts_lock(organization_id: str) -> Lock:
    """It guards an organization's roles, members and settings. A form that names users opens under it too."""
    return locks.named("accounts", organization_id)


def worded(found: dict[str, str]) -> str:
    return " ".join(list(found.values())[:_MOST_NAMED])
