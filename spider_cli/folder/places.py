"""Chooses where an export's new files go: inside the folder, where an apply finds them, and over no other file."""

import itertools
import os
import re
from pathlib import Path

from spider_cli.errors import Failure
from spider_cli.folder.contents import Folder

_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # Windows has no files of these names.


class Places:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._taken: set[str] = set()  # in lower case, since the checkout may move to a file system that ignores case

    def free(self, parent: Path, name: str, suffix: str) -> Path:
        # With a dot, a name could be hidden or pass for a test. Bytes count against a file system's limit.
        stem = re.sub(r"[^\w-]", "_", name).encode()[:200].decode(errors="ignore")
        stems = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
        paths = (parent / f"{each}{suffix}" for each in stems if not _DEVICE.fullmatch(each))
        return self._take(next(path for path in paths if self._is_free(path)))

    def for_wheel(self, name: str) -> Path:
        """A wheel must keep its name, so it is its folder that gives way."""
        modules = self._folder.root / "modules"
        paths = ((modules / str(number) if number > 1 else modules) / name for number in itertools.count(1))
        return self._take(next(path for path in paths if self._is_free(path)))

    def _is_free(self, path: Path) -> bool:
        siblings = (each.name.lower() for each in path.parent.iterdir()) if path.parent.is_dir() else ()
        return str(path).lower() not in self._taken and path.name.lower() not in siblings

    def _take(self, path: Path) -> Path:
        self._taken.add(str(path).lower())
        return path

    def require_inside(self, path: Path) -> None:
        root = self._folder.root
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
            raise Failure(f"{path} lies outside {root}, by way of a link. Nothing was written.")
        for each in (root / part for part in (path.relative_to(root), *path.relative_to(root).parents[:-1])):
            if each != path and os.path.lexists(each) and not each.is_dir():
                raise Failure(f"{each} is not a folder, and {path.name} belongs there. Nothing was written.")
            if self._folder.leaves_out(each):
                raise Failure(f"{path} would be ignored by an apply. Nothing was written.")
