"""Short signals that coordinators send each other through PostgreSQL's NOTIFY. Polling makes up for any that is lost.

A signal is sent after the commit that it tells of, since PostgreSQL syncs commits that notify one at a time.
"""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Engine

from spider_coordinator.store.postgres import connect, require_primary

_CHANNEL = "spider"
_WORDS_PER_MESSAGE = 150  # within PostgreSQL's 8,000 bytes
_GATHER_SECONDS = 0.002
# A demoted server still takes LISTEN and NOTIFY, so each connection asks this often whether it is on one.
_CHECK_SECONDS = 1


class Signals:
    def __init__(self, engine: Engine, sender: str, receive: Callable[[set[str]], object]) -> None:
        """`receive` is called on a thread."""
        self._engine, self._sender, self._receive = engine, sender, receive
        self._outbox: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._closed = threading.Event()
        for work in (self._send, self._listen):
            threading.Thread(target=self._keep_connected, args=[work], name="spider-signals", daemon=True).start()

    def send(self, word: str) -> None:
        self._outbox.put(word)

    def close(self) -> None:
        self._closed.set()
        self._outbox.put("")

    def _keep_connected(self, work: Callable[[Any], None]) -> None:
        import psycopg

        while not self._closed.is_set():
            with suppress(psycopg.Error), connect(self._engine) as connection:
                work(connection)
            self._closed.wait(1)
            self._take()  # Signals that have piled up meanwhile are stale.

    def _take(self) -> list[str]:
        words = set()
        with suppress(queue.Empty):
            while True:
                words.add(self._outbox.get_nowait())
        return list(words)

    def _send(self, connection: Any) -> None:
        connection.execute("SET synchronous_commit = off")
        check_at = 0.0
        while not self._closed.is_set():
            if time.monotonic() >= check_at:
                require_primary(connection)
                check_at = time.monotonic() + _CHECK_SECONDS
            try:
                first = self._outbox.get(timeout=_CHECK_SECONDS)
            except queue.Empty:
                continue
            words = [] if self._closed.wait(_GATHER_SECONDS) else [first, *self._take()]
            for start in range(0, len(words), _WORDS_PER_MESSAGE):
                message = " ".join([self._sender, *words[start : start + _WORDS_PER_MESSAGE]])
                connection.execute("SELECT pg_notify(%s, %s)", [_CHANNEL, message])

    def _listen(self, connection: Any) -> None:
        connection.execute(f"LISTEN {_CHANNEL}")
        while not self._closed.is_set():
            require_primary(connection)
            for notice in connection.notifies(timeout=_CHECK_SECONDS):
                sender, _, words = notice.payload.partition(" ")
                if sender != self._sender and not self._closed.is_set():
                    self._receive(set(words.split()))
