"""Process files on disk."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spider_cli.errors import Failure

# This is far above any coordinator's process_bytes. It only keeps a wrong file from being read into memory.
_MOST_BYTES = 64 << 20


@dataclass(frozen=True)
class ProcessSource:
    path: Path
    text: str
    format: Literal["yaml", "json"]

    @property
    def body(self) -> dict[str, str]:
        return {"source": self.text, "format": self.format}


def read_process_file(path: Path) -> ProcessSource:
    with path.open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise Failure(f"{path} is larger than the limit process_bytes.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Failure(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    return ProcessSource(path, text, "json" if path.suffix.lower() == ".json" else "yaml")


@contextmanager
def about(file: object) -> Iterator[None]:
    """Names the file in the problems of a failure."""
    try:
        yield
    except Failure as failure:
        failure.file = str(file)
        raise
