"""Whether the coordinator can store anything, found out by trying."""

import asyncio
import os
import time

from spider_coordinator.model.errors import StorageError
from spider_coordinator.store import server_values
from spider_coordinator.store.blobs import Blobs
from spider_coordinator.store.database import Database

# The route is open, so many callers share one try.
_FRESH_SECONDS = 0.5
_PATIENCE_SECONDS = 5


class Readiness:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database, self._blobs = database, blobs
        self._latest: asyncio.Task[str | None] | None = None
        self._tried_at = 0.0

    async def problem(self) -> str | None:
        if self._latest is None or (self._latest.done() and time.monotonic() > self._tried_at + _FRESH_SECONDS):
            self._latest, self._tried_at = asyncio.create_task(self._try()), time.monotonic()
        latest = self._latest
        if not (await asyncio.wait([latest], timeout=_PATIENCE_SECONDS))[0]:
            return f"The coordinator's storage has not answered for {_PATIENCE_SECONDS} s."
        return latest.result()

    async def _try(self) -> str | None:
        try:
            # About as many pages as a step writes, so that it cannot slip into room where a step does not fit.
            filler = os.urandom(24 << 10).hex()
            await self._database.write(lambda transaction: server_values.put(transaction.connection, "probe", filler))
            await asyncio.to_thread(self._write_file)
        except StorageError as error:
            return str(error)
        except OSError as error:
            return f"The coordinator cannot write to its data folder: {error.strerror}."
        return None

    def _write_file(self) -> None:
        probe = self._blobs.incoming / "probe"
        try:
            probe.write_bytes(bytes(4096))
        finally:
            probe.unlink(missing_ok=True)
