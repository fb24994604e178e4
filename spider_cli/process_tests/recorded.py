"""Puts a case that a coordinator has written from a run into a test file, beside the cases that are there."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

from spider_cli.errors import Failure
from spider_cli.neighbours import TEST_SUFFIXES, is_test_file
from spider_cli.process_files import read_process_file
from spider_cli.process_tests.discovery import files_beside, process_in
from spider_coordinator.language.document import Entries, Items, Scalar, Unreadable
from spider_coordinator.language.parser import read_document
from spider_coordinator.language.serializer import content_of, double_quoted
from spider_coordinator.model.limits import Limits

_PASTE = "Nothing was changed. Give a new file's name, or leave out PATH to print the case."


def save_case(path: Path, recorded: dict[str, Any], limits: Limits) -> Path:
    """The path is a test file, the process's file, or a folder. Return the test file."""
    process, source = recorded["process"], recorded["source"]
    if path.is_dir():
        path /= process + TEST_SUFFIXES[0]
    elif path.is_file() and (name := process_in(path, limits)) is not None:
        _require_same(path, name, process)
        source = f"process: {double_quoted(path.name)}\n" + source.partition("\n")[2]
        beside = files_beside(path, name)
        path = next((each for each in beside if each.is_file()), beside[0])
    elif not is_test_file(path):
        raise Failure(f"A test file's name ends in {TEST_SUFFIXES[0]}, and {path} is no process file or folder either.")
    if path.exists() and (before := read_process_file(path).text).strip():
        # The file keeps its encoding, and a failed write leaves it as it was.
        data = _with_case(path, before, source, recorded, limits).encode(json.detect_encoding(path.read_bytes()))
        (scratch := path.with_name(f".{path.name}.new")).write_bytes(data)
        scratch.chmod(path.stat().st_mode)
        scratch.replace(path.resolve())
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source.encode())
    return path


def _require_same(path: Path, name: str, process: str) -> None:
    if name != process:
        raise Failure(f"{path} is about the process '{name}', and the run is of '{process}'. {_PASTE}")


def _with_case(path: Path, before: str, source: str, recorded: dict[str, Any], limits: Limits) -> str:
    """Add the case after the last one. The result is read again, to be sure that all else says what it did."""
    try:
        root = read_document(before, "yaml", limits).root
    except Unreadable as error:
        raise Failure(f"{path}:{error.problem.line}: {error} {_PASTE}") from None
    cases = root.values.get("cases") if isinstance(root, Entries) else None
    if not isinstance(root, Entries) or cases is None:
        raise Failure(f"{path} has no 'cases' to add to. {_PASTE}")
    if isinstance(named := root.values.get("process"), Scalar) and (path.parent / named.text).is_file():
        _require_same(path, process_in(path.parent / named.text, limits) or recorded["process"], recorded["process"])
    earlier = cases.items if isinstance(cases, Items) else []
    names = [each.values.get("name") for each in earlier if isinstance(each, Entries)]
    if any(isinstance(name, Scalar) and name.text == recorded["name"] for name in names):
        raise Failure(f"{path} has the case '{recorded['name']}' already. {_PASTE}")
    lines, line_end = re.split("(?<=\n)", before), "\r\n" if "\r\n" in before else "\n"
    later = [place.line for place in root.key_places.values() if place.line > root.key_places["cases"].line]
    at, margin = min(later, default=len(lines) + 1) - 1, " " * (cases.place.column - 1 if earlier else 2)
    item = textwrap.dedent(source.partition("\ncases:\n")[2])
    head = "".join(lines[:at])
    added = ("" if head.endswith("\n") else "\n") + "\n" + textwrap.indent(item, margin)
    after = head + added.replace("\n", line_end) + "".join(lines[at:])
    try:
        wanted = content_of(root)
        new = content_of(read_document(item, "yaml", limits).root)
        assert isinstance(wanted, dict) and isinstance(new, list)
        wanted["cases"] = [*map(content_of, earlier), *new]
        if content_of(read_document(after, "yaml", limits).root) == wanted:
            return after
    except Unreadable:
        pass
    raise Failure(f"The case cannot be added to {path}, which is too large or has 'cases' in brackets. {_PASTE}")
