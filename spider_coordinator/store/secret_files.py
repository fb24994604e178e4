"""Files that only the coordinator's account may read."""

import os
from pathlib import Path
from typing import BinaryIO

from spider_coordinator.store.blobs import keep


def owner_only(path: Path) -> BinaryIO:
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_owner_only(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    with owner_only(draft) as file:
        file.write(f"{text}\n".encode())
    keep(draft, path)
