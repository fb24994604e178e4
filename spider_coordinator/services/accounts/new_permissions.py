"""Gives the `Administrator` roles each permission that a release adds.

That happens once for each permission, so an organization can take it away again.
"""

import json

from spider_coordinator.model.permissions import ADMINISTRATOR_ROLE, FIRST_RELEASED, Permission
from spider_coordinator.store import server_values, users
from spider_coordinator.store.transaction import Transaction

_KNOWN = "known permissions"


def grant_to_administrators(transaction: Transaction) -> None:
    connection = transaction.connection
    stored = server_values.get(connection, _KNOWN)
    known = json.loads(stored) if stored else FIRST_RELEASED
    if new := [each for each in Permission if each not in known]:
        for role in users.roles_named(connection, ADMINISTRATOR_ROLE):
            held = {*role.grants.permissions, *new}
            grants = role.grants.model_copy(update={"permissions": [each for each in Permission if each in held]})
            users.save_role(connection, users.Role(role.id, role.organization_id, role.name, grants))
        server_values.put(connection, _KNOWN, json.dumps([*known, *new]))
