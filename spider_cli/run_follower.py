"""Follows a run to its end, and fetches what it made."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from spider_cli.client import Client, Unreachable, part
from spider_cli.run_display import Json
from spider_cli.terminal import note
from spider_client.downloads import places_for

AT_REST = ("Succeeded", "Failed", "Aborted")
_POLL_SECONDS = 0.25


async def follow(
    client: Client,
    run_id: str,
    show: Callable[[list[Json]], None],
    give_up: Callable[[], Awaitable[bool]] | None = None,
    after_lines: Callable[[], Awaitable[None]] | None = None,
    **which_lines: object,
) -> Json:
    """Show each log line once, also across a restart of the coordinator. Return the run as it was seen last."""
    path, cursor, reachable = f"runs/{part(run_id)}", 0, None
    while True:
        try:
            run: Json = await client.get(path, wait=_POLL_SECONDS if reachable else 0)
            ends = run["status"] in AT_REST or (give_up is not None and await give_up())
            async for lines in client.pages(f"{path}/logs", cursor=cursor, **which_lines):
                show(lines)
                cursor = lines[-1]["number"] if lines else cursor
            if after_lines:
                await after_lines()
        except Unreachable as error:
            if reachable is None:
                raise
            if reachable:
                note(f"{error} Trying again until it answers.")
            reachable = False
            await asyncio.sleep(1)
            continue
        reachable = True
        if ends:
            return run


async def save_files(client: Client, files: list[Json], folder: Path, route: str = "files") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        target = free_path(folder, file["name"])
        await client.download(f"{route}/{part(file['id'])}", target)
        note(f"Saved {target}")


def free_path(folder: Path, name: str) -> Path:
    """Return a path that is not taken, with a number added to the name if necessary."""
    return next(place for place in places_for(folder, name) if not place.exists())
