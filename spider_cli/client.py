"""The command line's client of the HTTP API."""

import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from spider_agent.addresses import read_address
from spider_agent.errors import CannotServe
from spider_agent.network import described
from spider_agent.trust import Trust
from spider_cli.errors import BAD_INPUT, REFUSED, Failure
from spider_cli.terminal import progress

_BAD_INPUT_STATUSES = (400, 413, 422)
_SHOW_PROGRESS_BYTES = 32 << 20
_MOST_TRIES = 5


def part(name: object) -> str:
    """Escape what a user typed, so that it is one part of a path."""
    return quote(str(name), safe="", errors="replace").replace(".", "%2E")


class Client:
    """Paths that do not start with a slash are below the organization."""

    def __init__(
        self, session: aiohttp.ClientSession, url: str, organization: str, ca_file: Path | None = None
    ) -> None:
        self.organization = organization
        self.ca_file = ca_file
        self._session = session
        self.url = url

    async def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return await self.send(method, path, query, json=body)

    async def get(self, path: str, **query: Any) -> Any:
        return await self.send("GET", path, query)

    async def pages(self, path: str, **query: Any) -> AsyncIterator[list[Any]]:
        while True:
            page = await self.get(path, **query)
            yield page["items"]
            if page["next"] is None:
                return
            query["cursor"] = page["next"]

    async def all(self, path: str, **query: Any) -> list[Any]:
        return [item async for items in self.pages(path, **query) for item in items]

    async def upload(self, path: str, file: Path, **query: Any) -> Any:
        with file.open("rb") as content, _transfer_progress(f"Uploading {file.name}", file.stat().st_size):
            return await self.send(
                "POST", path, query, data=content, headers={"Content-Type": "application/octet-stream"}
            )

    async def download(self, path: str, target: Path) -> None:
        async with self._request("GET", path, {}) as response:
            digest = hashlib.sha256()
            with (
                target.open("xb") as file,
                _transfer_progress(f"Downloading {target.name}", response.content_length or 0),
            ):
                async for chunk in response.content.iter_any():
                    digest.update(chunk)
                    file.write(chunk)
            if digest.hexdigest() != response.headers.get("X-Content-SHA256"):
                raise Failure(f"{target} differs from its recorded digest: it is damaged.", REFUSED)

    async def send(self, method: str, path: str, query: dict[str, Any], **options: Any) -> Any:
        async with self._request(method, path, query, **options) as response:
            return None if response.status == 204 else await response.json()

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, query: dict[str, Any], **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        prefix = "" if path.startswith("/") else f"/orgs/{part(self.organization)}/"
        given = {name: str(value) if isinstance(value, bool) else value for name, value in query.items() if value}
        url = URL(f"{self.url}/api/v1{prefix}{path}", encoded=True).with_query(given)
        try:
            async with self._session.request(method, url, **options) as response:
                if response.content_type == "application/problem+json":
                    problem = await response.json(content_type=None)
                    status = BAD_INPUT if response.status in _BAD_INPUT_STATUSES else REFUSED
                    kind = Conflict if response.status == 409 else Failure
                    raise kind(problem.get("detail", response.reason), status, problem.get("problems", ()))
                response.raise_for_status()
                yield response
        except aiohttp.ClientResponseError as error:
            message = f"{self.url} answers with HTTP {error.status}, and not as a Spider coordinator does."
            raise Failure(message, REFUSED) from None
        except aiohttp.ClientConnectorCertificateError as error:
            raise Failure(f"{self.url}: {described(error)}.", REFUSED) from None
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(f"No coordinator answers at {self.url}: {described(error)}.", REFUSED) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unreachable(f"The connection to {self.url} broke: {described(error, self.url)}.", REFUSED) from None


class Unreachable(Failure):
    pass


class Conflict(Failure):
    pass


async def again_on_conflict(change: Callable[[], Awaitable[Any]]) -> Any:
    """`change` reads something, and writes it back on condition that nobody else has changed it meanwhile."""
    for _ in range(_MOST_TRIES - 1):
        with suppress(Conflict):
            return await change()
    return await change()


@contextmanager
def _transfer_progress(what: str, size: int) -> Iterator[None]:
    if size < _SHOW_PROGRESS_BYTES:
        yield
        return
    with progress() as step:
        step(f"{what} ({size >> 20} MiB)")
        yield


@asynccontextmanager
async def connect(
    url: str, token: str, organization: str = "default", ca_file: Path | None = None
) -> AsyncIterator[Client]:
    if "," in url:
        raise Failure("A command talks to one coordinator. Any of them will do: pass it as --url.")
    try:
        parsed, context = read_address(url), Trust(ca_file).context()
    except ValueError as error:
        raise Failure(f"{error}.") from None
    except CannotServe as error:
        raise Failure(str(error)) from None
    if parsed.user:
        raise Failure("That is not a coordinator's address: it has a login. Pass a token as --token.")
    if not (token.isascii() and token.isprintable()):
        raise Failure("The token is not valid: it holds characters that no token has.", REFUSED)
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=15, sock_read=600)
    headers, connector = {"Authorization": f"Bearer {token}"}, aiohttp.TCPConnector(ssl=context)
    async with aiohttp.ClientSession(headers=headers, connector=connector, timeout=timeout) as session:
        yield Client(session, str(parsed).rstrip("/"), organization, ca_file)
