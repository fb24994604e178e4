"""Serves a worker's requests for files, counters and the like, since a worker has no credential."""

import itertools
from pathlib import Path

from spider_agent.attempt import Attempt
from spider_agent.errors import TransferRefused
from spider_agent.transfers import Transfers
from spider_sdk.contracts import pipe
from spider_sdk.contracts.values import local_name, shown_size
from spider_sdk.contracts.work import Cause, Outcome


class WorkerRequests:
    """Serves one attempt's requests. Each has a number, by which the coordinator knows one that is repeated."""

    def __init__(self, attempt: Attempt, folder: str, transfers: Transfers) -> None:
        self._attempt, self._folder, self._transfers = attempt, folder, transfers
        self._numbers = itertools.count()
        self.own_failure: Outcome | None = None

    async def serve(self, request: pipe.Request) -> pipe.Answer:
        number = next(self._numbers)
        if isinstance(request, pipe.Forward):
            try:
                return pipe.Answer(reply=await self._transfers.call(self._attempt.id, number, request.call))
            except TransferRefused as error:
                return pipe.Answer(error=str(error))
        try:
            if isinstance(request, pipe.Fetch):
                return await self._fetch(request, number)
            return await self._store(request, number)
        except (TransferRefused, OSError) as error:
            if isinstance(request, pipe.Store):
                return pipe.Answer(error=f"The file '{request.name}' cannot be stored. {error}")
            message = f"The file '{request.file.name}' cannot be fetched. {error}"
            if isinstance(error, OSError):
                self.own_failure = Outcome.failed(message, Cause.AGENT)
            return pipe.Answer(error=message)

    async def _fetch(self, request: pipe.Fetch, number: int) -> pipe.Answer:
        target = Path(self._folder, str(number), local_name(request.file.name))
        target.parent.mkdir(parents=True)
        await self._transfers.download(self._attempt.id, f"files/{request.file.id}", target)
        return pipe.Answer(path=str(target))

    async def _store(self, request: pipe.Store, number: int) -> pipe.Answer:
        path, limit = Path(request.path), self._attempt.limits.file_bytes
        if (size := path.stat().st_size) > limit:
            raise TransferRefused(f"It takes {shown_size(size)}, and the limit file_bytes is {shown_size(limit)}.")
        return pipe.Answer(file=await self._transfers.upload(self._attempt.id, number, path, request.name))
