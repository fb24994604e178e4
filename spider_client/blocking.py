"""Makes a synchronous method of an asynchronous one, so that each call is written once.

The asynchronous method is run with the synchronous object as its `self`. So it may use only the private members that
both classes have, and no public method.
"""

import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from spider_client.paging import Items

P = ParamSpec("P")
T = TypeVar("T")


def blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: Any, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return cast(T, self._thread.call(method(self, *arguments, **keywords)))

    return call


def iterating(method: Callable[Concatenate[Any, P], AsyncIterator[T]]) -> Callable[Concatenate[Any, P], Iterator[T]]:
    @functools.wraps(method)
    def call(self: Any, /, *arguments: P.args, **keywords: P.kwargs) -> Iterator[T]:
        def each(items: Items[T]) -> Iterator[T]:
            while items.fetched or self._thread.call(items.has_more()):
                yield items.fetched.popleft()

        return each(cast(Items[T], method(self, *arguments, **keywords)))

    return call
