"""Moving all that is sealed to the newest key."""

from pydantic import Field

from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.resources.connection_settings import purpose_of
from spider_coordinator.store import Connection, resources, triggers
from spider_coordinator.store.keyring import CannotUnseal, Keyring
from spider_sdk.contracts.model import Contract


class Resealed(Contract):
    resealed: int = Field(description="Connection settings and secret addresses that are now under the newest key")
    unreadable: int = Field(description="Those whose key is not in the file")


def reseal(connection: Connection, keyring: Keyring) -> Resealed:
    newest, outcomes = keyring.newest, list[bool]()

    def again(sealed: str, purpose: str) -> str:
        try:
            fresh = keyring.seal(keyring.unseal(sealed, purpose), purpose)
        except CannotUnseal:
            fresh = sealed
        outcomes.append(fresh != sealed)
        return fresh

    for part, sealed in resources.sealed_without(connection, newest):
        resources.set_sealed_settings(connection, part, again(sealed, purpose_of(part)))
    for trigger in triggers.matching(connection):
        if trigger.sealed_address and not trigger.sealed_address.startswith(newest):
            triggers.change(connection, trigger.id, sealed_address=again(trigger.sealed_address, trigger.id))
    return Resealed(resealed=sum(outcomes), unreadable=outcomes.count(False))


def rotate(connection: Connection, keyring: Keyring) -> Resealed:
    """The earlier keys stay in the file, for backups, and in case this transaction fails."""
    try:
        keyring.add_key()
    except OSError as error:
        raise Conflict(
            f"The coordinator cannot write {keyring.path.name}: {error.strerror}. Put a new key on its first line "
            "yourself, and restart."
        ) from None
    return reseal(connection, keyring)
