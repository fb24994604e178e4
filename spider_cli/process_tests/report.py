"""What `spider process test` has found, as text, JSON and JUnit XML."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import click

from spider_cli.errors import BAD_INPUT, REFUSED, Failure
from spider_cli.process_tests.suites import Result, Suite
from spider_cli.terminal import plain, say

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass
class FileReport:
    path: Path
    suite: Suite | None = None
    results: list[Result] = field(default_factory=list)
    error: Failure | None = None

    @property
    def error_lines(self) -> list[str]:
        if self.error is None:
            return []
        places = [
            f"{self.error.file}:{each['line']}:{each['column']}: {each['message']}" for each in self.error.problems
        ]
        return places or [str(self.error)]


@dataclass
class Report:
    files: list[FileReport] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        failures = [bool(result.differences) for file in self.files for result in file.results]
        errors = sum(file.error is not None for file in self.files)
        return {"passed": failures.count(False), "failed": failures.count(True), "errors": errors}

    @property
    def exit_status(self) -> int:
        return BAD_INPUT if self.counts["errors"] else REFUSED if self.counts["failed"] else 0

    @property
    def not_reached(self) -> dict[str, list[str]]:
        """By process file, over all test files. A called process counts if any node of it has run."""
        left: dict[Path, tuple[str, dict[str, None]]] = {}
        for file in self.files:
            if file.suite is None or not file.results:
                continue
            subject, ran = file.suite.subject, {name for each in file.results if each.run for name in each.run.ran}
            for name, process in subject.processes.items():
                reached = [node.id for node in process.nodes if subject.name_of(name, node.id) in ran]
                if reached or process is subject.main:
                    path, ids = process.source.path, dict.fromkeys(node.id for node in process.nodes)
                    ids = left.setdefault(path.resolve(), (str(path), ids))[1]
                    for node_id in reached:
                        ids.pop(node_id, None)
        return {path: list(ids) for path, ids in left.values() if ids}

    def as_json(self) -> dict[str, Any]:
        return self.counts | {"files": list(map(_file_json, self.files)), "not_reached": self.not_reached}


def unchecked_note(suite: Suite) -> str | None:
    if not suite.unchecked:
        return None
    advice = "Give their paths under 'modules' or 'processes'."
    return f"Not at hand, so their stand-ins were not checked: {', '.join(suite.unchecked)}. {advice}"


def print_result(path: Path, result: Result) -> None:
    verdict = click.style("FAILED", fg="red") if result.differences else click.style("passed", fg="green")
    click.echo(f"  {verdict}  {plain(result.case.name)} ({result.seconds:.2f} s)")
    for line in "\n".join(result.explanation(path)).splitlines():
        say(f"    {line}")


def print_summary(report: Report) -> None:
    for path, ids in report.not_reached.items():
        say(f"No case reached these nodes of {path}: {', '.join(ids)}")
    counts = report.counts
    errors = f", {counts['errors']} file(s) with errors" if counts["errors"] else ""
    say(f"{counts['passed']} passed, {counts['failed']} failed{errors}")


def _file_json(file: FileReport) -> dict[str, Any]:
    def case_json(result: Result) -> dict[str, Any]:
        run = result.run and asdict(result.run) | {"took": result.run.took.total_seconds()}
        about = {"name": result.case.name, "line": result.case.line, "seconds": round(result.seconds, 3)}
        found = [each._asdict() for each in result.differences]
        return about | {"passed": not found, "differences": found, "run": run}

    error = file.error
    return {
        "path": str(file.path),
        "process": file.suite and str(file.suite.subject.main.source.path),
        "unchecked": file.suite.unchecked if file.suite else [],
        "error": error
        and {"detail": str(error), "file": error.file if error.problems else None, "problems": error.problems},
        "cases": list(map(case_json, file.results)),
    }


def junit_xml(report: Report) -> bytes:
    def add(parent: ElementTree.Element, tag: str, text: str = "", /, **attributes: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag, {key: _for_xml(each) for key, each in attributes.items()})
        element.text = _for_xml(text) or None
        return element

    counts = report.counts
    totals = {"tests": sum(counts.values()), "failures": counts["failed"], "errors": counts["errors"]}
    root = ElementTree.Element("testsuites", {key: str(count) for key, count in totals.items()})
    for file in report.files:
        name, errors = file.path.as_posix(), int(file.error is not None)
        failures, seconds = (
            sum(bool(each.differences) for each in file.results),
            sum(each.seconds for each in file.results),
        )
        totals = {"tests": len(file.results) + errors, "failures": failures, "errors": errors, "skipped": 0}
        suite = add(root, "testsuite", name=name, time=f"{seconds:.3f}", **totals)
        for result in file.results:
            place = {"classname": name, "file": name, "line": result.case.line}
            case = add(suite, "testcase", name=result.case.name, time=f"{result.seconds:.3f}", **place)
            if result.differences:
                add(case, "failure", "\n".join(result.explanation(file.path)), message=result.differences[0].text)
        if lines := file.error_lines:
            case = add(suite, "testcase", name="the file", classname=name, file=name, time="0")
            add(case, "error", "\n".join(lines), message=lines[0])
        if file.suite and (note := unchecked_note(file.suite)):
            add(suite, "system-out", note)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _for_xml(text: object) -> str:
    """ElementTree writes characters that no XML may hold."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], str(text))
