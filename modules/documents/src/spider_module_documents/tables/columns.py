"""Gives each column one type, from all its cells, so that every page of a table agrees."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import time
from functools import cached_property
from itertools import islice
from types import MappingProxyType
from typing import Any, Literal

from spider_module_documents.errors import Ambiguous, Refused, listed, quoted
from spider_module_documents.tables.dates import holds_serial_dates, read_date
from spider_module_documents.tables.grid import Cell, Grid, Row, as_text, is_placeholder, placeholders_among
from spider_module_documents.tables.numbers import is_code, read_number
from spider_module_documents.tables.readings import Reading

Kind = Literal["text", "number", "date", "boolean"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]
# As spreadsheets write them in English, German, Dutch, French and Spanish.
_TRUE, _FALSE = ("true", "wahr", "waar", "vrai", "verdadero"), ("false", "falsch", "onwaar", "faux", "falso")
_SAMPLE_CELLS = 200


def read_boolean(cell: Cell, forced: bool = False) -> Reading | None:
    word = str(cell).lower()
    if word in _TRUE or (forced and word in ("yes", "y", "1")):
        return Reading(True, True)
    return Reading(False, False) if word in _FALSE or (forced and word in ("no", "n", "0")) else None


_READERS: Mapping[Kind, Callable[[Cell, bool], Reading | None]] = MappingProxyType(
    {"number": read_number, "date": read_date, "boolean": read_boolean}
)
# The input that settles what is ambiguous, and its values in the order of a Reading.
_CONVENTIONS = MappingProxyType(
    {"number": ("decimal", "point", "comma"), "date": ("date_order", "day-first", "month-first")}
)


def is_value(cell: Cell) -> bool:
    """Whether it is a number, a date or a boolean, rather than words."""
    return any(read(cell, False) for read in _READERS.values()) or str(cell).isdigit()


@dataclass
class Column:
    name: str
    cells: list[Cell]
    kind: Kind = "text"
    readings: dict[Cell, Reading] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def proven(self) -> set[int]:
        return {each for reading in self.readings.values() if (each := reading.proves) is not None}

    @property
    def units(self) -> list[str]:
        return sorted({reading.unit for reading in self.readings.values()} - {""})


@dataclass
class Columns:
    """`preferred` has the conventions that the inputs give."""

    grid: Grid
    rows: list[Row]
    positions: Mapping[str, int]
    types: Mapping[str, Kind]
    preferred: Mapping[Kind, str | None]
    log: logging.Logger
    _proven: dict[str, tuple[Kind, set[int]]] = field(default_factory=dict)

    def values(self, name: str, page: slice) -> tuple[list[Any], str | None]:
        """As JSON, with the unit that was written beside them."""
        column = self._examine(name)
        for remark in column.remarks:
            self.log.warning("%s", remark)
        cells, readings = column.cells[page], column.readings
        if column.kind == "text":
            return [cell if cell is None or isinstance(cell, str) else as_text(cell) for cell in cells], None
        if not readings and name not in self.types:
            return cells, None  # the numbers of a workbook
        convention = self._convention(column)
        values: dict[Cell, Any] = {cell: reading.under(convention) for cell, reading in readings.items()}
        if column.kind == "date":
            timed = any(moment.time() != time() or moment.tzinfo for moment in values.values())
            values = {cell: (moment if timed else moment.date()).isoformat() for cell, moment in values.items()}
        if name not in self.types:
            if column.kind == "number" and self.grid.sheet is None:
                self._check_merging(column, values)
            values |= {cell: as_text(cell) for cell in set(cells) - values.keys() - {None}}
        return list(map(values.get, cells)), next(iter(column.units), None)

    def _examine(self, name: str) -> Column:
        position = self.positions[name]
        column = Column(name, [cells[position] if position < len(cells) else None for cells in self._cells])
        counts = Counter(column.cells)
        del counts[None]
        stored = set(map(type, counts)) if self.grid.sheet is not None else set()
        if name in self.types:
            self._force(column, counts, self.types[name])
        elif stored == {str}:
            # It stays text whatever it spells, so a sample will do for the warning.
            self._infer(column, Counter(dict(islice(counts.items(), _SAMPLE_CELLS))))
            column.remarks.clear()
        elif holds_serial_dates(name, counts):
            self._force(column, counts, "date")
            column.remarks = [f"The numbers in column {quoted(name)} are read as a spreadsheet's dates. See `types`."]
        elif stored and stored <= {int, float}:
            column.kind = "number"
        else:
            self._infer(column, counts)
        self._proven[name] = column.kind, column.proven
        if str in stored and name not in self.types:
            self._keep_text(column)
        return column

    @cached_property
    def _cells(self) -> list[list[Cell]]:
        return [row.cells for row in self.rows]

    def _keep_text(self, column: Column) -> None:
        """What a workbook stores as text stays text, even if it spells a value."""
        if texts := [cell for cell in column.readings if isinstance(cell, str)]:
            column.readings = {cell: each for cell, each in column.readings.items() if not isinstance(cell, str)}
            column.remarks.append(
                f"{self._place(column, texts[0])} is stored as text, and stays text, as do the others like it. "
                f"To change that, set the column to {column.kind} in `types`."
            )
        if not column.readings:
            column.kind = "text"

    def _check_merging(self, column: Column, values: Mapping[Cell, Any]) -> None:
        """1.1 and 1.10 are one number, but two versions or paragraphs."""
        for cell in values:
            if values.get(f"{cell}0") == values[cell] and re.fullmatch(r"\d+[.,]\d*[1-9]", str(cell)):
                self.log.warning(
                    "%s is read as the same number as '%s0'. If they differ, set the column to text in `types`.",
                    self._place(column, cell),
                    cell,
                )
                return

    def _force(self, column: Column, counts: Counter[Cell], kind: Kind) -> None:
        column.kind = kind
        for cell in counts if kind != "text" else ():
            if reading := _READERS[kind](cell, True):
                column.readings[cell] = reading
            elif not is_placeholder(cell):
                raise Refused(f"{self._place(column, cell)} is not a {kind}, which `types` asks for.")
        if len(column.units) > 1:
            raise Refused(f"Column {quoted(column.name)} mixes {listed(column.units)}. In `types`, make it text.")

    def _infer(self, column: Column, counts: Counter[Cell]) -> None:
        placeholders = placeholders_among(counts)
        meant = counts.total() - sum(counts[cell] for cell in placeholders)
        for kind, read in _READERS.items():
            readings, others = _read_most(counts, read, meant, placeholders)
            if not readings:
                continue
            column.readings = readings
            code = next((cell for cell in others if is_code(cell) and cell not in placeholders), None)
            if len(column.units) > 1 and self.grid.sheet is None:
                column.remarks = [f"Column {quoted(column.name)} stays text, since it mixes {listed(column.units)}."]
            elif kind == "number" and code is not None:
                if not all(str(cell).isdigit() for cell in readings):
                    column.remarks = [f"{self._place(column, code)} is not a number, so the column stays text."]
            else:
                column.kind = kind
                if others:
                    more = sum(counts[cell] for cell in others) - 1
                    remark = f"{self._place(column, others[0])} is not a {kind}, and stays text."
                    column.remarks = [f"{remark} So do {more:,} more in that column." if more else remark]
                return
            column.readings = {}
            return

    def _convention(self, column: Column) -> int:
        """By the column's own cells, else the input, else the other columns, else the kind of file."""
        doubtful = next((cell for cell, reading in column.readings.items() if reading.is_ambiguous), None)
        if doubtful is None or len(column.proven) == 1:
            return min(column.proven, default=0)
        setting, *choices = _CONVENTIONS[column.kind]
        if preferred := self.preferred[column.kind]:
            return choices.index(preferred)
        for name in self.positions.keys() - self._proven.keys():
            self._examine(name)
        proven = set().union(*(each for kind, each in self._proven.values() if kind == column.kind))
        if len(proven) == 1:
            return proven.pop()
        first, second = (as_text(value) for value in column.readings[doubtful][:2])
        if not proven and column.kind == "number" and self.grid.separator == ",":
            if "," in str(doubtful):
                self.log.warning(
                    "%s is read as %s. If it is not, set `%s`.", self._place(column, doubtful), first, setting
                )
            return choices.index("point")
        raise Ambiguous(
            f"{self._place(column, doubtful)} can be {first} or {second}, and the table "
            f"{'has both spellings' if proven else 'does not show which'}. Set `{setting}` to {' or '.join(choices)}."
        )

    def _place(self, column: Column, cell: Cell) -> str:
        number = self.rows[column.cells.index(cell)].number
        return f"Row {number}, column {quoted(column.name)}: {quoted(as_text(cell))}"


def _read_most(
    counts: Counter[Cell], read: Callable[[Cell, bool], Reading | None], meant: int, placeholders: set[Cell]
) -> tuple[dict[Cell, Reading], list[Cell]]:
    """The cells that can be read and the others; or nothing, unless more than half of the `meant` ones can."""
    readings, others, misses = {}, [], 0
    for cell, count in counts.items():
        if reading := read(cell, False):
            readings[cell] = reading
            continue
        others.append(cell)
        misses += 0 if cell in placeholders else count
        if misses * 2 >= meant:
            return {}, []
    return readings, others
