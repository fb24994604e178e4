"""What can be seen in the first rows of a grid."""

import re
from collections import Counter
from itertools import pairwise

from spider_module_documents.tables.columns import is_value
from spider_module_documents.tables.dates import read_date
from spider_module_documents.tables.grid import Cell, Grid, Row, is_placeholder
from spider_module_documents.tables.numbers import UNIT

SAMPLE_ROWS = 100
_SEARCHED_ROWS = 50
# What people write in place of a number, and seldom as a column's name.
_STAND_IN = re.compile(
    r"free|gratis|gratuit|kostenlos|unknown|unbekannt|onbekend|inconnu|desconocido|pending|missing|nil|varies"
    r"|on request|auf anfrage|sold out|out of stock|not (available|known|applicable)|no data",
    re.IGNORECASE,
)


class Sample:
    """The first rows of a grid, each known by its index."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.rows = rows = grid.rows[:SAMPLE_ROWS]
        self.searched = range(min(len(rows), _SEARCHED_ROWS))
        self.filled = [row.filled for row in rows]
        self.values = [{at for at, cell in filled.items() if is_value(cell)} for filled in self.filled]
        self.widest = max(map(len, self.filled))
        # Some files have an empty line after every row.
        self._spacing = min(lower.number - upper.end for upper, lower in pairwise(rows)) if len(rows) > 2 else 0

    def is_wide(self, index: int) -> bool:
        return self.width(index) * 2 > self.widest

    def width(self, index: int) -> int:
        return len(self.filled[index]) + self.has_empty_corner(index)

    def has_empty_corner(self, index: int) -> bool:
        """Whether it starts a table and names every column but the first, as over the index that pandas writes."""
        starts = not index or not self.adjacent(index - 1) or len(self.filled[index - 1]) == 1
        if not (starts and self.adjacent(index)) or self.is_merged(index):
            return False
        return sorted(self.columns_from(index))[1:] == list(self.filled[index])

    def columns_from(self, index: int) -> set[int]:
        return {at for filled in self.filled[index : index + 31] for at in filled}

    def below(self, index: int, at: int) -> list[Cell]:
        """The next cells of a column, without those of a repeated header."""
        return [each[at] for each in self.filled[index + 1 : index + 31] if at in each and each != self.filled[index]]

    def recurring(self, index: int) -> Cell:
        """A cell that comes again further down its column, as a name seldom does."""
        return next((cell for at, cell in self.filled[index].items() if cell in self.below(index, at)), None)

    def stand_in(self, index: int) -> Cell:
        """A word such as `free` or `unknown`, above numbers."""
        return next(filter(is_stand_in, map(self.filled[index].get, self.typed_below(index))), None)

    def _kinds(self, start: int, end: int) -> set[tuple[int, bool]]:
        """The columns in which these rows have values, each with whether they are dates."""
        return {(at, bool(read_date(self.filled[each][at]))) for each in range(start, end) for at in self.values[each]}

    def restart(self, index: int) -> int | None:
        """The row after the next empty one, if it has only words and is not the last."""
        start = next((each + 1 for each in self.searched[index:] if not self.adjacent(each)), len(self.rows))
        is_words = start + 1 < len(self.rows) and not self.values[start] and self.filled[start] != self.filled[index]
        return start if is_words else None

    def changes_at(self, index: int, start: int) -> bool:
        """Whether the rows between these have a kind of value that the rows from `start` on lack."""
        return bool(self._kinds(index + 1, start) - self._kinds(start, len(self.rows)))

    def is_merged(self, index: int) -> bool:
        return any((self.rows[index].number, at) in self.grid.spans for at in self.filled[index])

    def words_over_data(self, index: int) -> int:
        """In how many columns this row alone has no digit or address."""
        below = self.filled[index + 1 : index + 31]
        columns = (
            [each[at] for each in below if at in each] for at, cell in self.filled[index].items() if not is_data(cell)
        )
        return sum(bool(cells) and all(map(is_data, cells)) for cells in columns)

    def adjacent(self, index: int) -> bool:
        return index + 1 < len(self.rows) and self.rows[index + 1].number <= self.rows[index].end + self._spacing

    def is_remark(self, index: int) -> bool:
        """As in `Customer: | Lee` and `# Exported today, by Lee`."""
        first, *others = map(str, self.filled[index].values())
        if first.startswith("# ") and ":" in first:
            return True
        return first.endswith(":") and not all(each.endswith(":") for each in others)

    def typed_below(self, index: int) -> set[int]:
        below = slice(index + 1, index + 31)
        filled = Counter(at for each in self.filled[below] for at, cell in each.items() if not is_placeholder(cell))
        values = Counter(at for each in self.values[below] for at in each)
        return {at for at, count in values.items() if count * 2 >= filled[at]}

    def heads_values(self, index: int) -> bool:
        """Whether it has names where the rows below have numbers or dates."""
        filled = self.filled[index]
        above = [filled[at] for at in self.typed_below(index) if at in filled]
        is_indexed = self.has_empty_corner(index) and min(self.columns_from(index)) in self.values[index + 1]
        named = is_indexed or any(not is_placeholder(cell) for cell in above)
        return named and self.is_labels(index) and not units_in(self.rows[index])

    def is_labels(self, index: int) -> bool:
        """Whether it holds words only, apart from years, sizes or dates that can be names."""
        filled, values = self.filled[index], sorted(self.values[index])
        if not values:
            return True
        cells = [filled[at] for at in values]
        if self.has_empty_corner(index) and (
            _is_series(cells) or list(map(str, cells)) == list(map(str, range(len(cells))))
        ):
            return True
        if all(map(read_date, cells)):
            below = [each[at] for each in self.filled[index + 1 :] for at in values if at in each]
            return bool(below) and all(map(is_value, below[:1])) and not any(map(read_date, below))
        return _is_series(cells) and not any(
            _is_series([each.get(at) for at in values]) for each in self.filled[index + 1 : index + 2]
        )


def units_in(row: Row) -> dict[int, str]:
    """The units, if the row holds nothing else."""
    units = {}
    for position, cell in row.filled.items():
        text = re.sub(r"^in ", "", str(cell).strip("[]()"))
        if UNIT.fullmatch(text) or re.fullmatch(r"[dmy]{2,4}([-/.][dmy]{2,4}){2}|\[\D{1,12}\]", str(cell), re.I):
            units[position] = text
        elif not is_placeholder(text):
            return {}
    return units


def is_data(cell: Cell) -> bool:
    return re.search(r"[\d@]", str(cell)) is not None or is_placeholder(cell) or is_stand_in(cell)


def is_stand_in(cell: Cell) -> bool:
    return _STAND_IN.fullmatch(str(cell)) is not None


def _is_series(cells: list[Cell]) -> bool:
    if not all(re.fullmatch(r"\d{1,4}", str(cell)) for cell in cells):
        return False
    numbers = [int(str(cell)) for cell in cells]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    return all(1900 <= number <= 2100 for number in numbers) or (
        len(numbers) > 2 and len(steps) == 1 and 0 not in steps
    )
