"""The messages that `spider run` sends in place of other systems."""

from typing import Any, NamedTuple

from spider_cli.client import Client
from spider_cli.errors import Failure
from spider_cli.parameters import read_value
from spider_cli.terminal import note
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.messages import message_name


class _Given(NamedTuple):
    name: str
    key: str | None
    value: Any


class Messages:
    """Each is NAME[:KEY][=VALUE], and is sent once. Without a key it takes that of a node which waits for its name."""

    def __init__(self, texts: tuple[str, ...]) -> None:
        self._unsent = list(map(_read, texts))

    async def send_early(self, client: Client, environment: str) -> None:
        """Those with a key are kept before the run starts, so that even a short timeout cannot pass first."""
        for each in [each for each in self._unsent if each.key is not None]:
            await self._send(client, each, each.key or "", environment)

    async def send_awaited(self, client: Client) -> bool:
        """Return whether a node waited for one of them."""
        for each in self._unsent:
            for wait in (await client.get("message-waits", name=each.name, limit=1))["items"]:
                await self._send(client, each, wait["key"], wait["environment"])
                return True
        return False

    async def _send(self, client: Client, given: _Given, key: str, environment: str) -> None:
        await client.call("POST", "messages", given._asdict() | {"key": key, "environment": environment})
        self._unsent.remove(given)

    async def note_unused(self, client: Client) -> None:
        kept = [each for each in await client.all("messages", status="Kept", values="false") if each["sent_by"]]
        unused = [f"{each['name']}:{each['key']}" for each in kept] + [each.name for each in self._unsent]
        if unused:
            note(f"No node waited for --message {', '.join(unused)}.")


def _read(text: str) -> _Given:
    address, equals, value = text.partition("=")
    name, colon, key = address.partition(":")
    try:
        name = message_name(name)
    except Invalid as error:
        raise Failure(f"{error} Write --message NAME:KEY=VALUE.") from None
    return _Given(name, key if colon else None, read_value(name, value, None, "message") if equals else None)
