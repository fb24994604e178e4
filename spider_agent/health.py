"""A sign of life for a container's health check, since an agent has no port to ask at."""

import asyncio
import logging
from pathlib import Path

log = logging.getLogger("spider.agent")
_EVERY_SECONDS = 2


async def keep_health_file(path: Path, connected: asyncio.Event) -> None:
    """Keep rewriting the file. Its time says that the agent is alive, and its text whether it is connected."""
    draft, failing = path.with_name(f"{path.name}.new"), False
    while True:
        try:
            draft.write_text("connected\n" if connected.is_set() else "not connected\n")
            draft.replace(path)
            failing = False
        except OSError as error:
            if not failing:
                log.warning("The agent cannot write its health file %s: %s.", path, error.strerror)
            failing = True
        await asyncio.sleep(_EVERY_SECONDS)
