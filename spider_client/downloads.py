"""Saves a file that a coordinator sends: whole and checked, or not at all."""

import hashlib
import itertools
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

import aiohttp

from spider_client.errors import SpiderError
from spider_sdk.contracts.values import local_name


def places_for(folder: Path, name: str) -> Iterator[Path]:
    """Yield paths for a file of that name, all in the folder: first its own, and then those with a number added."""
    yield (first := folder / local_name(name))
    yield from (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))


async def save(response: aiohttp.ClientResponse, target: Path, others: Iterable[Path] = ()) -> Path:
    """Write the answer to the target or, if that is taken, to the first of the others that is free."""
    draft, digest = target.with_name(f".{secrets.token_hex(8)}.part"), hashlib.sha256()
    try:
        with draft.open("xb") as file:
            async for chunk in response.content.iter_any():
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != response.headers.get("X-Content-SHA256"):
            raise SpiderError(f"{target} differs from its recorded digest: it is damaged.")
        return draft.replace(_claim(target, iter(others)))
    finally:
        draft.unlink(missing_ok=True)


def _claim(target: Path, others: Iterator[Path]) -> Path:
    """Making the file is what tells whether its name is free, since other downloads may want the same one."""
    while True:
        try:
            target.touch(exist_ok=False)
            return target
        except FileExistsError:
            if (other := next(others, None)) is None:
                raise
            target = other
