"""Chooses the sheet that holds the table."""

import re
from collections.abc import Sequence

from spider_module_documents.errors import Ambiguous, Refused, TooLarge, listed, quoted
from spider_module_documents.tables.grid import Row, name_key
from spider_module_documents.tables.sample import SAMPLE_ROWS
from spider_module_documents.tables.workbooks.reader import Workbook

_ABOUT = re.compile(r"notes?|readme|info|about|cover|instructions?|help|legend|metadata")


def choose_sheet(book: Workbook, asked: str | None, wanted: Sequence[str]) -> str:
    if asked is not None:
        found = [name for name in book.names if name_key(name) == name_key(asked)]
        if not found:
            raise Refused(f"It has no `sheet` {quoted(asked)}. It has {listed(book.names)}.", "bad_input")
        return asked if asked in found else found[0]
    if len(book.names) == 1:
        return book.names[0]
    starts: dict[str, list[Row]] = {}
    for name in book.visible:
        try:
            if rows := book.start_of(name, SAMPLE_ROWS):
                starts[name] = rows
        except TooLarge:
            starts[name] = []  # it holds something, and fails the node only if it is chosen
    if not starts:
        raise Refused("It is empty.")
    names = list(starts)
    for fits in (
        lambda name: _has_columns(starts[name], wanted),
        lambda name: not _ABOUT.fullmatch(name_key(name)),
        lambda name: not starts[name] or any(row.width > 1 for row in starts[name]),
    ):
        names = list(filter(fits, names)) or names
    if len(names) > 1:
        raise Ambiguous(f"Several sheets hold a table: {listed(names)}. Set `sheet` to one of them.")
    return names[0]


def _has_columns(rows: list[Row], wanted: Sequence[str]) -> bool:
    keys = set(map(name_key, wanted))
    return any(keys <= row.name_keys for row in rows)
