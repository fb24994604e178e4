"""What the pytest fixture `run_process` does."""

import asyncio
import json
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from spider_cli.errors import Failure
from spider_cli.neighbours import is_test_file
from spider_cli.process_files import ProcessSource, read_process_file
from spider_cli.process_tests.outcome import ProcessRun
from spider_cli.process_tests.report import FileReport, unchecked_note
from spider_cli.process_tests.suites import Suites
from spider_cli.process_tests.value_reader import FILE_KEY
from spider_cli.terminal import note
from spider_coordinator.model.times import exact_duration

_NO_FILE = "run_process"


def run_process(
    suites: Suites, folder: Path, path: str | os.PathLike[str], keys: dict[str, Any]
) -> tuple[ProcessRun | list[ProcessRun], list[str]]:
    """Return the run, or a run for each case of a test file; and the lines that say why the test fails, if it does."""
    in_folder = Path(path) if Path(path).exists() and not (folder / path).exists() else folder / path
    # The test may have an event loop of its own.
    with ThreadPoolExecutor(1, "spider-test") as thread:
        return thread.submit(asyncio.run, _run(suites, folder, in_folder.absolute(), dict(keys))).result()


async def _run(
    suites: Suites, folder: Path, path: Path, keys: dict[str, Any]
) -> tuple[ProcessRun | list[ProcessRun], list[str]]:
    is_file = is_test_file(path)
    modules = [folder / each for each in _listed(keys.pop("modules", None))]
    if is_file and keys:
        return [], [f"A test file has its own cases, so it takes no {', '.join(keys)}."]
    if is_file and not path.is_file():
        return [], [f"There is no file {path}."]
    try:
        suite = await suites.read(read_process_file(path) if is_file else _source(folder, path, keys), modules)
        for case in suite.cases if is_file else ():
            case.expecting_success()
        results = [result async for result in suites.play(suite, suite.cases)]
    except Failure as failure:
        if failure.file == str(folder / _NO_FILE):  # Its lines and columns would mean nothing.
            return [], [each["message"] for each in failure.problems]
        return [], FileReport(path, error=failure).error_lines
    if unchecked := unchecked_note(suite):
        note(unchecked)
    lines = []
    for result in results:
        heading = [f"Case '{result.case.name}' failed:"] if is_file and result.differences else []
        lines += heading + result.explanation(path if is_file else None)
    runs = [result.run for result in results if result.run]
    return runs if is_file or not runs else runs[0], lines


def _source(folder: Path, process: Path, keys: dict[str, Any]) -> ProcessSource:
    """Write the case as a test file, so that it is read and checked as any other."""
    others = [os.fspath(each) for each in _listed(keys.pop("processes", None))]
    file = {"process": str(process), "processes": others, "cases": [_plain(keys)]}
    return ProcessSource(folder / _NO_FILE, json.dumps(file), "json")


def _listed(paths: Any) -> list[str | os.PathLike[str]]:
    """As in a test file, one path stands for a list of one."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return {FILE_KEY: os.fspath(value)}
    if isinstance(value, timedelta):
        return exact_duration(value.total_seconds())
    try:
        return to_jsonable_python(value)
    except PydanticSerializationError:
        raise Failure(
            f"A case holds only data, so it takes no {type(value).__name__}. "
            "A stand-in is {'outputs': {...}} or {'fail': {'code': ..., 'message': ...}}, or a list of those."
        ) from None
