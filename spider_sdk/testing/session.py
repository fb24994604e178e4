"""A test runner's settings for the test kit, and a way for a debugger's output to bypass the kit's capture."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, TextIO

from spider_sdk.contracts.values import ValueLimits
from spider_sdk.worker.capture import Capture, Snapshot


@dataclass
class Session:
    folder: Path | None = None  # for files, instead of one that goes when Python ends
    echoes: bool = False
    input_problems: Callable[[dict[str, Any], dict[str, Any]], list[str]] | None = None  # given a schema and values
    debugger: Callable[[], None] | None = None  # to enter at the start of each activity
    own_errors: tuple[type[BaseException], ...] = ()  # they end the test, and are not the activity's failure
    _outside: TextIO | None = None
    _captures: list[Capture] = field(default_factory=list)

    @contextmanager
    def capturing(self, capture: Capture) -> Iterator[None]:
        """Send logging and output to the activity's log, and restore the process's state afterwards."""
        before = Snapshot()
        self._outside = self._outside if self._captures else sys.stdout
        self._captures.append(capture)
        capture.install()
        try:
            yield
        finally:
            self._captures.pop()
            before.restore()

    def recapture(self) -> None:
        """Capture the streams again, since pytest replaces them when its debugger stops and when it goes on."""
        if self._captures and not self._captures[-1].has_stdout:
            self._outside = sys.stdout
            self._captures[-1].begin(ValueLimits())

    def echo(self, text: str) -> None:
        if self.echoes:
            self._write(f"{text}\n")

    def divert(self, data: bytes) -> bool:
        """Send a debugger's prompts and answers to the terminal instead of the log. Return whether the data was one."""
        frame: FrameType | None = sys._getframe()
        while frame and not _is_debugger_frame(frame):
            frame = frame.f_back
        if frame:
            self._write(data.decode(errors="replace"))
        return frame is not None

    @contextmanager
    def stepping_into(self, function: Callable[..., Any] | None) -> Iterator[None]:
        debugger, previous = self.debugger, sys.getprofile()
        if debugger is None or function is None:
            yield
            return
        code = getattr(inspect.unwrap(function), "__code__", None)

        def on_call(frame: FrameType, event: str, argument: object) -> None:
            # Nothing in here is traced, so the debugger's first stop is in the function, plain or async.
            if event == "call" and frame.f_code is code:
                sys.setprofile(previous)
                debugger()

        sys.setprofile(on_call)
        try:
            yield
        finally:
            sys.setprofile(previous)

    def _write(self, text: str) -> None:
        if stream := self._outside:
            encoding = stream.encoding or "utf-8"
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()


def _is_debugger_frame(frame: FrameType) -> bool:
    in_debugger = frame.f_globals.get("__name__") in ("bdb", "pdb", "_pytest.debugging")
    return in_debugger and frame.f_code.co_name.startswith(("dispatch_", "set_trace"))


current: ContextVar[Session | None] = ContextVar("spider_test_session", default=None)
