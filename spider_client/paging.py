"""Goes through a list, and fetches each page only when it is needed."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, TypeVar

from spider_client.errors import SpiderError
from spider_client.transport import Request, Transport

T = TypeVar("T")


class Pages(AsyncIterator[list[Any]]):
    """It is no generator, since one that is left unfinished would still need its event loop."""

    def __init__(self, transport: Transport, path: str, query: Mapping[str, Any]) -> None:
        self._transport, self._path, self._query = transport, path, dict(query)
        self._has_ended = False

    async def __anext__(self) -> list[Any]:
        if self._has_ended:
            raise StopAsyncIteration
        match await self._transport.send(Request("GET", self._path, self._query)):
            case {"items": list(items), "next": cursor}:
                self._query["cursor"], self._has_ended = cursor, cursor is None
                return items
        raise SpiderError(f"The answer to GET {self._path} is not a list with pages.")


class Items(AsyncIterator[T]):
    def __init__(self, pages: Pages, read: Callable[[Any], T]) -> None:
        self._pages, self._read = pages, read
        self.fetched: deque[T] = deque()

    async def has_more(self) -> bool:
        while not self.fetched and (page := await anext(self._pages, None)) is not None:
            self.fetched.extend(map(self._read, page))
        return bool(self.fetched)

    async def __anext__(self) -> T:
        if not await self.has_more():
            raise StopAsyncIteration
        return self.fetched.popleft()
