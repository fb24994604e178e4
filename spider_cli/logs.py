"""The log of a coordinator or an agent itself, as text or as JSON."""

import json
import logging
from datetime import UTC, datetime
from pathlib import Path

import click

from spider_cli.terminal import plain

_FILE_BYTES, _EARLIER_FILES = 10 << 20, 5
log_format_option = click.option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    envvar="SPIDER_LOG_FORMAT",
    show_envvar=True,
    help="Of its own log, on stderr.",
)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": record.getMessage()}
        return json.dumps(line | ({"exception": self.formatException(record.exc_info)} if record.exc_info else {}))


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        # Further lines are indented, so that a name with a line break cannot pass for an entry of its own.
        return plain(super().formatMessage(record)).replace("\n", "\n    ")


def log_to_stderr(log_format: str = "text", level: int = logging.INFO) -> None:
    _log_to([logging.StreamHandler()], log_format, level)


def log_to_file(path: Path, also_stderr: bool) -> None:
    from logging.handlers import RotatingFileHandler

    file = RotatingFileHandler(path, "a", _FILE_BYTES, _EARLIER_FILES, "utf-8", errors="backslashreplace")
    _log_to([file, logging.StreamHandler()] if also_stderr else [file], "text", logging.INFO)


def _log_to(handlers: list[logging.Handler], log_format: str, level: int) -> None:
    for handler in handlers:
        handler.setFormatter(_Json() if log_format == "json" else _Text("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("spider").setLevel(level)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a full disk may hold the log too
