"""CSV files, whatever their separator."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from spider_module_documents.errors import Ambiguous, Refused, TooLarge, quoted
from spider_module_documents.tables.grid import Grid, Row, collect, tidy

Separator = Literal[",", ";", "tab", "|"]
MOST_BYTES = 256 << 20
# A spreadsheet takes such text for a formula, unless an apostrophe comes first. Reading takes that one off again.
FORMULA = re.compile(r"['\s]*[-=+@]")
_SEPARATORS = "\t;|,"  # of two that fit equally well the first wins, since text and numbers hold commas too
_KEPT_AS_TEXT = re.compile(r'="(\d+)"')  # how exports make a spreadsheet keep leading zeros
_DECIMAL_COMMA = re.compile(r"-?[\d. ]+(,\d+)?")


def character_of(separator: Separator) -> str:
    return "\t" if separator == "tab" else separator


def unknown_encoding(name: str | None) -> Refused:
    return Refused(f"There is no `encoding` {quoted(name)}. Try utf-8 or windows-1252.", "bad_input")


def read_csv(path: Path, encoding: str | None, separator: str | None) -> Grid:
    if path.stat().st_size > MOST_BYTES:
        raise TooLarge(f"It is larger than {MOST_BYTES >> 20} MiB, the limit for CSV. Split the file.")
    text = _decode(path.read_bytes(), encoding).removeprefix("\ufeff")
    if re.match(r"\s*<(!doctype|html|table|\?xml)", text, re.IGNORECASE):
        raise Refused("It holds HTML or XML. Open it in a spreadsheet, and save it as xlsx or CSV.")
    if declared := re.match(r'"?sep=([^"\r\n])"?(?=[\r\n])', text, re.IGNORECASE):
        separator, text = separator or declared[1], text[declared.end() :]
    if text.startswith("```"):
        text = re.sub(r"\A```\w*", "", text).rstrip().removesuffix("```")
    csv.field_size_limit(MOST_BYTES)
    separator = separator or _find_separator(text[: 1 << 20])
    return Grid(collect(_rows(text, separator)), separator, separator == "," and not re.search(r",(?! )", text))


def _decode(data: bytes, encoding: str | None) -> str:
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise unknown_encoding(encoding) from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Ambiguous(
            f"Line {line} is not {encoding or 'UTF-8'} text, and a CSV file does not say what else it is. "
            "Set `encoding`: Excel writes windows-1252 in Western Europe and the Americas."
        ) from None


def _find_separator(start: str) -> str:
    """The one that splits the most lines into equally many fields. csv.Sniffer is misled by titles."""
    lines = [line.strip() for line in start.splitlines()[:200] if line.strip()]
    if lines and "," not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return next((each for each in _SEPARATORS if each in lines[0]), ";")

    def fit(separator: str) -> tuple[int, int]:
        reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator, skipinitialspace=True)
        widths: list[int] = []
        with suppress(csv.Error):
            widths += (len(fields) for fields in islice(reader, 200) if "".join(fields).strip())
        count, width = max(((n, width) for width, n in Counter(widths).items() if width > 1), default=(0, 0))
        # A separator that is in one line only, and not in the first, is part of a value in a single column.
        return (count, width) if count > 1 or (count and widths[0] > 1) else (0, 0)

    best = max(_SEPARATORS, key=fit)
    return best if fit(best)[0] else next((each for each in ",;\t" if each not in start), "\t")


def _rows(text: str, separator: str) -> Iterator[Row]:
    # Strict, or a stray quote would swallow the lines after it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    escapes, line = "'" in text or '="' in text, 1
    try:
        for fields in reader:
            yield Row(line, list(map(tidy, map(_unescaped, fields) if escapes else fields)), reader.line_num + 1 - line)
            line = reader.line_num + 1
    except csv.Error:
        raise Refused(
            f"Row {line} has a value that starts with a quote and does not end with one. "
            'Put the separator right after the closing quote, and write a quote within the value as "".'
        ) from None


def _unescaped(field: str) -> str:
    if field.startswith('="') and (code := _KEPT_AS_TEXT.fullmatch(field)):
        return code[1]
    return field[1:] if field.startswith("'") and FORMULA.match(field) else field
