"""Reads a test file, and plays its cases."""

import os
import tempfile
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from spider_cli.errors import Failure
from spider_cli.neighbours import is_test_file
from spider_cli.process_files import ProcessSource, about
from spider_cli.process_tests import sandbox
from spider_cli.process_tests.case_reader import CASE_KEYS, CaseReader
from spider_cli.process_tests.cases import Case, Difference
from spider_cli.process_tests.differences import account, differences
from spider_cli.process_tests.manifests import Modules
from spider_cli.process_tests.outcome import ProcessRun
from spider_cli.process_tests.player import Player
from spider_cli.process_tests.stand_ins import original_of
from spider_cli.process_tests.subject import Subject, find_process, load_subject
from spider_cli.process_tests.value_reader import ValueReader
from spider_coordinator.language.document import Entries, Place, Tree, Unreadable
from spider_coordinator.language.parser import read_document
from spider_coordinator.language.reader import TooManyErrors
from spider_coordinator.model.errors import Refused
from spider_coordinator.model.limits import Limits
from spider_sdk.contracts.suggestions import hint

FILE_KEYS = ("process", "processes", "modules", "cases")


@dataclass(frozen=True)
class Suite:
    path: Path
    subject: Subject
    cases: list[Case]

    @property
    def unchecked(self) -> list[str]:
        """These are the modules and processes that have stand-ins, and are not at hand."""
        names = dict.fromkeys(name for case in self.cases for name in case.given)
        originals = (original_of(self.subject, self.subject.nodes[name]) for name in names)
        return sorted({each.name for each in originals if each and each.outputs is None})


@dataclass(frozen=True)
class Result:
    case: Case
    seconds: float
    run: ProcessRun | None = None  # There is none if the case could not be started.
    differences: list[Difference] = field(default_factory=list)

    def explanation(self, path: Path | None) -> list[str]:
        """Without a path, the case is in no file."""
        lines = [f"{path}:{line}: {text}" if path else text for line, text in self.differences]
        return lines + (account(self.run) if self.run and lines else [])


class Suites:
    def __init__(self, scratch: Path, limits: Limits) -> None:
        self._scratch, self._limits, self._modules = scratch, limits, Modules(scratch)

    async def read(self, source: ProcessSource, module_paths: Iterable[Path] = ()) -> Suite:
        """Raise Failure with all the errors of the test file, or with those of a process file."""
        folder, limits = source.path.parent, self._limits
        reader = ValueReader(folder, limits)
        with suppress(TooManyErrors):
            root = reader.entries(_root(source, limits), "a test file", FILE_KEYS, inside=("cases", CASE_KEYS))
            process = self._process_path(reader, reader.required(root, "process", "a test file"))
            others, modules = (_paths(reader, root.values.get(key), key) for key in ("processes", "modules"))
            tree = reader.required(root, "cases", "a test file")
            if process and tree and not reader.findings.errors:
                subject = await load_subject(process, others, [*module_paths, *modules], self._modules, limits)
                reader = CaseReader(subject, folder, limits)
                cases = reader.cases(tree)
                if not reader.findings.errors:
                    return Suite(source.path, subject, cases)
        problems = sorted(reader.findings.problems, key=lambda each: (each.line, each.column))
        with about(source.path):
            raise Failure(f"{source.path} is not valid.", problems=[each.model_dump() for each in problems])

    async def play(self, suite: Suite, cases: list[Case]) -> AsyncIterator[Result]:
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            (prepared := Path(folder, "prepared")).mkdir()
            try:
                await sandbox.prepare(prepared, suite.subject, [case.environment for case in cases], self._limits)
            except (Refused, Unreadable) as error:
                raise Failure(f"{suite.subject.main.source.path} cannot be published. {error}") from None
            for case in cases:
                yield await self._play(suite.subject, case, prepared)

    async def _play(self, subject: Subject, case: Case, prepared: Path) -> Result:
        if case.misfits:
            return Result(case, 0, None, case.misfits)
        began = time.monotonic()
        try:
            run, problems = await Player(subject, case, self._limits).play(prepared)
        except Refused as error:
            return Result(case, time.monotonic() - began, None, [Difference(case.line, str(error))])
        return Result(case, time.monotonic() - began, run, problems or differences(case, run))

    def _process_path(self, reader: ValueReader, tree: Tree | None) -> Path | None:
        """The file need not be named after its process, though a case that is written from a run assumes so."""
        if (word := reader.word(tree, "'process'")) is None:
            return None
        path = reader.folder / word.text
        if _exists(path) and path.is_file():
            return path
        name = path.stem if path.suffix.lower() in (".yaml", ".yml", ".json") else path.name
        found = find_process(path.parent, name, self._limits) if _exists(path.parent) else None
        if found is None:
            advice = hint(path.name, [each.name for each in reader.folder.glob("*.y*ml") if not is_test_file(each)])
            reader.error(word.place, f"There is no file {path}, and none beside it has the process '{name}'.{advice}")
        return found


def _root(source: ProcessSource, limits: Limits) -> Tree:
    try:
        if not any(line.strip() and not line.lstrip().startswith("#") for line in source.text.splitlines()):
            return Entries(Place(1, 1))
        document = read_document(source.text, source.format, limits)
        problems = [each for each in document.warnings if each.severity == "error"]
    except Unreadable as error:
        problems = [error.problem]
    if problems:
        with about(source.path):
            raise Failure(f"{source.path} cannot be read.", problems=[each.model_dump() for each in problems])
    return document.root


def _paths(reader: ValueReader, tree: Tree | None, key: str) -> list[Path]:
    words = [word for each in reader.listed(tree) if (word := reader.word(each, f"each of '{key}'"))]
    for word in words:
        if not _exists(reader.folder / word.text):
            reader.error(word.place, f"{reader.folder / word.text} does not exist. A path counts from the test file.")
    return [reader.folder / word.text for word in words]


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path raises for a name that is too long
