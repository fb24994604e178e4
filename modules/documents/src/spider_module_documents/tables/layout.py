"""Tells a table's data from what surrounds it."""

import math
import re
from dataclasses import dataclass

from spider_module_documents.errors import Refused, quoted
from spider_module_documents.tables.columns import is_value
from spider_module_documents.tables.grid import Grid, Row, as_text, check_size, is_placeholder
from spider_module_documents.tables.headers import find_header
from spider_module_documents.tables.names import column_names
from spider_module_documents.tables.numbers import read_number
from spider_module_documents.tables.readings import Reading
from spider_module_documents.tables.sample import units_in

_TOTAL = re.compile(r"(grand |sub-?)?(totals?|totaal|totale|sum|summe|suma|gesamt(summe|betrag)?) ?:?", re.IGNORECASE)
_MOST_SHOWN = 20


@dataclass(frozen=True)
class Layout:
    positions: dict[str, int]  # of the columns, by name
    rows: list[Row]
    units: dict[int, str]
    remarks: list[str]


def lay_out(grid: Grid, header_row: int | None, wanted: list[str]) -> Layout:
    index, doubt = find_header(grid, wanted) if header_row is None else (_index_of(grid, header_row), None)
    rows, remarks, units = list(grid.rows), [doubt] if doubt else [], {}
    if index is not None:
        header, rows = rows[index], rows[index + 1 :]
        if index and header_row is None:
            remarks.append(_above_header(grid.rows[:index], header))
        if repeated := [row.number for row in rows if row.cells == header.cells and header.width > 1]:
            rows = [row for row in rows if row.cells != header.cells]
            remarks.append(f"Row {repeated[0]} repeats the header. {len(repeated):,} such row(s) are left out.")
        if rows and _is_rule(rows[0]):
            remarks.append(f"Row {rows.pop(0).number} is a rule below the header, and is left out.")
        if len(rows) > 1 and (found := units_in(rows[0])) and _heads_values(found, rows[1:30]):
            units = found
            remarks.append(f"Row {rows.pop(0).number} holds units, and is left out.")
        remarks += _trim_end(rows, header)
        if grid.separator:
            _check_widths(rows, header, grid)
    used = _used(rows)
    positions = column_names(grid, index, used)
    check_size(len(rows) * len(positions))
    return Layout(positions, rows, units, remarks)


def _index_of(grid: Grid, number: int) -> int | None:
    index = next((index for index, row in enumerate(grid.rows) if row.number == number), None)
    if number and index is None:
        raise Refused(f"`header_row` is {number}, but that row is empty.", "bad_input")
    return index


def _above_header(rows: list[Row], header: Row) -> str:
    shown = "; ".join(f"row {row.number}, {_shown(row)}" for row in rows[:_MOST_SHOWN])
    more = f"; and {len(rows) - _MOST_SHOWN} more" if len(rows) > _MOST_SHOWN else ""
    return (
        f"Row {header.number} is read as the header, so what is above it is no data: {shown}{more}. "
        "If that is wrong, set `header_row`."
    )


def _is_rule(row: Row) -> bool:
    """Single dashes are missing values."""
    cells = list(map(str, row.filled.values()))
    return all(re.fullmatch("[-=–—]+", cell) for cell in cells) and any(len(cell) > 1 for cell in cells)


def _heads_values(units: dict[int, str], rows: list[Row]) -> bool:
    """Whether no unit is above a column of words, as in the first row of a price list with a column `unit`."""
    return all(any(is_value(row.at(at)) for row in rows) for at in units)


def _trim_end(rows: list[Row], header: Row) -> list[str]:
    """Takes notes and totals off the end, and says which."""
    remarks = []
    start = len(rows)
    while start and rows[start - 1].width == 1 and not is_value(*rows[start - 1].filled.values()):
        start -= 1
    if header.width > 2 and 0 < start < len(rows) and all(row.width > 1 for row in rows[:start]):
        set_apart = rows[start].number > rows[start - 1].end or _is_labelled_total(rows[start - 1])
        if set_apart and all(" " in str(*row.filled.values()) for row in rows[start:]):
            notes = rows[start:]
            remarks += [f"Row {row.number} is a note, and is left out: {_shown(row)}" for row in notes[:_MOST_SHOWN]]
            if len(notes) > _MOST_SHOWN:
                remarks.append(f"So are {len(notes) - _MOST_SHOWN:,} more, down to row {notes[-1].number}.")
            del rows[start:]
    if len(rows) > 1 and _is_labelled_total(rows[-1]) and (_adds_up(rows) or _lacks_details(rows)):
        remarks.append(f"Row {rows.pop().number} holds totals, and is left out.")
    if kept := next((row for row in rows if _is_labelled_total(row)), None):
        remarks.append(
            f"Row {kept.number} starts with {quoted(next(iter(kept.filled.values())))}, and is read as data."
        )
    return remarks


def _is_labelled_total(row: Row) -> bool:
    label = row.cells[0] or next(cell for cell in row.cells if cell is not None)
    if not (isinstance(label, str) and _TOTAL.fullmatch(label)):
        return False
    return all(read_number(cell) or is_placeholder(cell) for cell in list(row.filled.values())[1:])


def _adds_up(rows: list[Row]) -> bool:
    for at, cell in rows[-1].filled.items():
        if total := read_number(cell):
            parts = [reading for row in rows[:-1] if (reading := read_number(row.at(at)))]
            for convention in (0, 1):
                difference = math.fsum(_amount(each, convention) for each in parts) - _amount(total, convention)
                if parts and abs(difference) <= 0.011:
                    return True
    return False


def _amount(reading: Reading, convention: int) -> float:
    value = reading.under(convention)
    return value if isinstance(value, int | float) else 0


def _lacks_details(rows: list[Row]) -> bool:
    """Whether the last row leaves a column empty that every other row fills."""
    return any(
        all(row.at(at) is not None for row in rows[:-1]) for at in rows[0].filled.keys() - rows[-1].filled.keys()
    )


def _check_widths(rows: list[Row], header: Row, grid: Grid) -> None:
    """A separator within a value would move the values after it to the wrong columns."""
    width = max(len(row.cells) for row in grid.rows[: grid.rows.index(header) + 1][-2:])
    for row in rows:
        if len(row.cells) > width and any(cell is not None for cell in row.cells[width:]):
            raise Refused(
                f"Row {row.number} has {len(row.cells)} values, but the header in row {header.number} has {width}. "
                f"Put quotes around a value that holds {grid.separator!r}, or set `header_row` or `separator`."
            )


def _used(rows: list[Row]) -> set[int]:
    """The positions of the columns that hold something."""
    used: set[int] = set()
    empty: list[int] = []
    for _, cells, _ in rows:
        if len(cells) > len(used) + len(empty):
            empty += range(len(used) + len(empty), len(cells))
        for at in empty:
            if at >= len(cells):
                break
            if cells[at] is not None:
                used.update(at for at, cell in enumerate(cells) if cell is not None)
                empty = [at for at in empty if at not in used]
                break
    return used


def _shown(row: Row) -> str:
    return quoted(" | ".join(map(as_text, row.filled.values())))
