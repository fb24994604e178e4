"""The requests that wait for a run to come to rest."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Watchers:
    def __init__(self, hurry: Callable[[bool], None]) -> None:
        """`hurry` is told whether anybody is waiting, so that no commit is delayed meanwhile."""
        self.is_stopping = False
        self._hurry = hurry
        self._events: dict[str, set[asyncio.Event]] = {}

    @contextmanager
    def watching(self, run_id: str) -> Iterator[asyncio.Event]:
        """The event is set when the run may have come to rest, or the coordinator stops."""
        event = asyncio.Event()
        self._events.setdefault(run_id, set()).add(event)
        self._hurry(True)
        try:
            yield event
        finally:
            self._events[run_id].remove(event)
            if not self._events[run_id]:
                del self._events[run_id]
            self._hurry(bool(self._events))

    def wake(self, run_id: str | None = None) -> None:
        """Wake those who wait for one run, or all."""
        for events in [self._events.get(run_id, set())] if run_id else self._events.values():
            for event in events:
                event.set()

    def begin_stopping(self) -> None:
        self.is_stopping = True
        self.wake()
