"""Finds the test files that paths on the command line stand for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from spider_cli.errors import Failure
from spider_cli.neighbours import TEST_SUFFIXES, is_test_file
from spider_cli.process_files import read_process_file
from spider_coordinator.language.check import outline
from spider_coordinator.model.limits import Limits


def find_test_files(paths: Iterable[Path], limits: Limits) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise Failure(f"{path} does not exist. Give a test file, a process file or a folder.")
        files = list(_below(path)) if path.is_dir() else _for_file(path, limits)
        if not files:
            raise Failure(f"There is no *{TEST_SUFFIXES[0]} file in {path.absolute()}.")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def process_in(path: Path, limits: Limits) -> str | None:
    """Return the name of the file's process, or None if it is not a process file."""
    if is_test_file(path):
        return None
    source = read_process_file(path)
    plan = outline(source.text, source.format, limits)
    return plan.name if plan and plan.top else None


def files_beside(process_file: Path, name: str) -> list[Path]:
    """Return where the tests of a process may be: in a file named after its own, or after the process."""
    return [process_file.with_name(stem + suffix) for stem in (name, process_file.stem) for suffix in TEST_SUFFIXES]


def _for_file(path: Path, limits: Limits) -> list[Path]:
    if (name := process_in(path, limits)) is None:
        return [path]
    if beside := [each for each in files_beside(path, name) if each.is_file()]:
        return beside
    raise Failure(f"{path} is a process file. Write its cases in {files_beside(path, name)[0]}.")


def _below(folder: Path) -> Iterator[Path]:
    """Hidden folders are passed over, and so are virtual environments."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            each for each in folders if each[0] != "." and not Path(parent, each, "pyvenv.cfg").exists()
        )
        yield from (Path(parent, name) for name in sorted(names) if name[0] != "." and is_test_file(Path(name)))
