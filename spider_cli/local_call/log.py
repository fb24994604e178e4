"""Shows what a worker says, as it comes."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from spider_cli.pack.error_hints import with_source_paths
from spider_cli.run_display import LogPrinter
from spider_sdk.contracts.values import ValueLimits, shown_size
from spider_sdk.contracts.work import Event, Level


class CallLog:
    def __init__(self, project: Path, verbose: bool, as_json: bool) -> None:
        self.limits = ValueLimits()
        self.lines: list[dict[str, Any]] = []
        self._project = project
        self._printer = LogPrinter(verbose, set(), to_stderr=as_json)
        self._bytes = 0

    @property
    def log_is_full(self) -> bool:
        return self._bytes > self.limits.log_attempt_bytes

    def say(self, level: Level, text: str) -> None:
        self.emit(Event(level=level, text=text))

    def emit(self, event: Event) -> None:
        if self.log_is_full:
            return
        self._bytes += event.cost_bytes
        if self.log_is_full:
            limit = shown_size(self.limits.log_attempt_bytes)
            event = Event(level=Level.WARNING, text=f"[The log is cut here: the limit log_attempt_bytes is {limit}]")
        label = {"log": "", "milestone": "Milestone: ", "run_name": "Run name: "}[event.kind]
        text = label + with_source_paths(event.text, self._project)
        line = {"time": datetime.now(UTC).isoformat(), "level": event.level.value, "text": text, "file": event.file}
        self.lines.append(line)
        self._printer.print([line | {"node": None, "round": None, "within": [], "key": "", "attempt": 1}])
