"""The keep-alive: polls coordinators, and logs each change in how they are."""

import asyncio
import logging
import time
from pathlib import Path
from typing import NamedTuple

from spider_agent.services import installation
from spider_agent.services.installation import Record
from spider_cli.client import connect
from spider_cli.errors import BAD_INPUT, REFUSED, Failure
from spider_cli.service_options import installed_folder, refusals
from spider_cli.status_display import status_problems
from spider_cli.terminal import say
from spider_sdk.contracts.model import Contract

log = logging.getLogger("spider.watch")
_ANSWER_SECONDS = 20


class Verdict(NamedTuple):
    url: str
    answered: bool
    problems: list[str]

    def __str__(self) -> str:
        return f"{self.url} is not well. {' '.join(self.problems)}" if self.problems else f"{self.url} is well."


class Watch(Contract):
    tokens: dict[str, str]  # by address
    name: str
    every: float
    ca_file: Path | None = None

    async def once(self) -> list[Verdict]:
        return await asyncio.gather(*map(self._poll, self.tokens))

    async def keep(self, heard: asyncio.Event) -> None:
        """Poll for ever, and set `heard` on the first answer. A coordinator that hangs holds up no other."""
        await asyncio.gather(*(self._keep_one(url, heard) for url in self.tokens))

    async def _keep_one(self, url: str, heard: asyncio.Event) -> None:
        last = None
        while True:
            due_at, verdict = time.monotonic() + self.every, await self._poll(url)
            if verdict != last:
                log.log(logging.WARNING if verdict.problems else logging.INFO, "%s", verdict)
            if verdict.answered:
                heard.set()
            last = verdict
            await asyncio.sleep(due_at - time.monotonic())

    async def _poll(self, url: str) -> Verdict:
        async with connect(url, self.tokens[url], ca_file=self.ca_file) as client:
            try:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    status = await client.call("POST", "/keep-alives", {"name": self.name, "every": self.every})
                return Verdict(url, True, status_problems(status))
            except TimeoutError:
                return Verdict(url, False, [f"It has not answered in {_ANSWER_SECONDS} s."])
            except Failure as failure:
                if failure.status == BAD_INPUT:
                    raise
                return Verdict(url, False, [str(failure)])
            except (ValueError, LookupError, TypeError):
                return Verdict(url, False, ["It does not answer as a Spider coordinator does."])


def tokens_by_url(urls: tuple[str, ...], tokens: tuple[str, ...]) -> dict[str, str]:
    """Return the token for each address. An argument may hold several values, separated by commas."""
    addresses, secrets = (
        [each.strip() for each in ",".join(given).split(",") if each.strip()] for given in (urls, tokens)
    )
    if not addresses:
        raise Failure("Say which coordinators to watch. Pass --url for each, or set SPIDER_URL.")
    if len(secrets) not in (1, len(addresses)):
        raise Failure(
            f"There are {len(addresses)} address(es) and {len(secrets)} token(s). Pass one --token for all, or one for "
            "each in the same order. Make one with: spider tokens create watch --metrics"
        )
    return dict(zip(addresses, secrets * len(addresses), strict=False))


async def install(watch: Watch, service: str, user: str | None, data: Path | None) -> None:
    with refusals():
        manager = installation.find_manager(user)
        folder = (data or manager.home / service).absolute()
        if silent := [str(verdict) for verdict in await watch.once() if not verdict.answered]:
            raise Failure(f"Nothing is installed. {' '.join(silent)}", REFUSED)
        record = Record(services={"watch": service}, settings=dict(watch), variables=installation.carried_variables())
        async with installation.installing(manager, [service], folder) as undo:
            manager.protect(folder)  # before the tokens are in it, and again to hand their file over
            installation.create(manager, record, folder, undo)
            manager.protect(folder)
            await installation.start(manager, record, folder, undo)
    say(f"The service {service} watches {len(watch.tokens)} coordinator(s). Its log is in {folder}")


async def uninstall(service: str) -> None:
    with refusals():
        manager = installation.find_manager()
        folder = installed_folder(manager, service)
        if (folder / "credential").exists():
            raise Failure(f"The service {service} belongs to an agent. Use: spider agent uninstall", REFUSED)
        await installation.uninstall(manager, [service], folder)
    say(f"Removed the service {service}. Its log stays in {folder}")
