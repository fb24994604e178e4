"""Values as text for people."""

import json
import re
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any

from spider_sdk.contracts.values import looks_like_file

_LINE = 80
_MOST_COLUMNS = 12
# A time in quotes is a value, and stays as it is.
_WRITTEN_TIME = re.compile(r"(?<= )[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ\b")
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def shown_time(moment: datetime, zone: tzinfo) -> str:
    local, now = moment.astimezone(zone), datetime.now(zone)
    if local.date() == now.date():
        return f"Today {local:%H:%M:%S}"
    year = "" if local.year == now.year else f" {local.year}"
    return f"{local.day} {local:%b}{year} {local:%H:%M}"


def around_times(text: str) -> list[str | datetime]:
    """Split a text at the times that the coordinator has written into it, which are in UTC."""
    parts, rest = list[str | datetime](), 0
    for found in _WRITTEN_TIME.finditer(text):
        with suppress(ValueError):
            parts += [text[rest : found.start()], datetime.fromisoformat(found[0])]
            rest = found.end()
    return [*parts, text[rest:]]


def shown_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f}ms" if seconds else "0s"
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    left, words = round(seconds), []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count:
            words.append(f"{count}{unit}")
    return " ".join(words[:2])


def typed_duration(seconds: float | None) -> str:
    """Write a duration exactly, so that a field can hold it."""
    if seconds is None:
        return ""
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds and seconds % size == 0), ("s", 1))
    return f"{seconds / size:f}".rstrip("0").rstrip(".") + unit


def as_json(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False)
    if len(line) <= _LINE:
        return line
    items = [json.dumps(each, ensure_ascii=False) for each in value] if isinstance(value, list) else []
    if items and max(map(len, items)) <= _LINE:
        return "[\n  " + ",\n  ".join(items) + "\n]"
    return json.dumps(value, ensure_ascii=False, indent=2)


def columns_of(value: Any) -> list[str]:
    """Return the keys of a list of objects that makes a readable table, or else none."""
    if not isinstance(value, list) or not all(isinstance(row, dict) and not looks_like_file(row) for row in value):
        return []
    keys = list(dict.fromkeys(key for row in value for key in row))
    return keys if len(keys) <= _MOST_COLUMNS else []


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters)"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
