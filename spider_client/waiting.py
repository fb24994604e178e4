"""Waits for a run to come to rest, however long its coordinator is away."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any

from spider_client.errors import SpiderError
from spider_client.retries import is_passing, pauses
from spider_client.transport import Request, Transport, log

_AT_REST = ("Succeeded", "Failed", "Aborted")
_POLL_SECONDS = 25  # Proxies commonly give up on an answer after 30 or 60.
_ANSWER_SECONDS = 5  # How long after the timeout the last answer may come.


async def comes_to_rest(transport: Transport, path: str, timeout: float | None, see: Callable[[Any], None]) -> bool:
    """Return False if the time is up first. `see` is given the run each time that it is read."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    pause_lengths, is_away = pauses(), False
    while True:
        asked_at = time.monotonic()
        left = max(deadline - asked_at, 0)
        try:
            async with asyncio.timeout(None if timeout is None else left + _ANSWER_SECONDS):
                run = await transport.send(Request("GET", path, {"wait": min(left, _POLL_SECONDS)}), retry=False)
        except TimeoutError:
            return False
        except SpiderError as error:
            if not is_passing(error):
                raise
            if not is_away:
                log.warning("%s Trying again until it answers.", error)
            is_away = True
        else:
            see(run)
            # The time tells the same of a status that only a later coordinator has.
            if run["status"] in _AT_REST or run["finished_at"]:
                return True
            pause_lengths, is_away = pauses(), False
        if (now := time.monotonic()) >= deadline:
            return False
        if now - asked_at < _POLL_SECONDS:  # It has failed, or the coordinator is stopping and answers at once.
            await asyncio.sleep(min(next(pause_lengths), deadline - now))
