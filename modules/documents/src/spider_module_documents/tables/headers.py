"""Finds the header among titles and remarks."""

import re
from collections.abc import Sequence
from itertools import pairwise

from spider_module_documents.errors import Ambiguous, Refused, quoted
from spider_module_documents.tables.grid import Cell, Grid, as_text, is_placeholder, name_key
from spider_module_documents.tables.sample import Sample, is_data, is_stand_in, units_in

_ADDRESS = re.compile(r"\S+@\S+\.\w+|https?://\S+")
_REMEDY = "Set `header_row` to the number of the header's row, or to 0 if there is none."


def find_header(grid: Grid, wanted: Sequence[str]) -> tuple[int, str | None]:
    """Its index among the grid's rows, and any doubt about it. Of a header in two rows, the index of the lower."""
    if not grid.rows:
        raise Refused("It is empty.")
    top = _Top(grid)
    keys = set(map(name_key, wanted))
    holding = [index for index in top.searched if keys and keys <= top.rows[index].name_keys]
    # One name alone may be a title too.
    if holding and (len(keys) > 1 or top.is_wide(holding[0])):
        index = holding[0]
        return index + (top.continues(index) and top.rival_above(index + 1) is None), None
    index = top.likeliest()
    index += top.continues(index)
    if keys and keys <= top.rows[index].name_keys:
        return index, None
    if (rival := top.rival_above(index)) is not None:
        raise top.either(rival, index)
    if (rival := top.rival_below(index)) is not None:
        raise top.either(index, rival)
    if top.holds_data(index):
        raise top.without_header(index)
    return index, top.doubt(index)


class _Top(Sample):
    """Weighs the rows that can be the header."""

    def likeliest(self) -> int:
        if self.widest == 1 and self._has_title():
            return 1
        wide = [index for index in self.searched if self.is_wide(index)] or [0]
        wide = [index for index in wide if not self.is_remark(index)] or wide
        first = wide[0]
        if heading := [index for index in wide if self.heads_values(index) and not self._follows_data(index, wide)]:
            return self._best(heading)
        if self.is_labels(first):
            return first if self.typed_below(first) else self._of_text_only(first)
        if first and len(self.filled[first - 1]) > 1 and self.heads_values(first - 1):
            return first - 1  # its merged cells make it look narrow
        raise self.without_header(first)

    def continues(self, index: int) -> bool:
        """Whether the next row is the lower half of this header."""
        if not self.adjacent(index) or self.values[index + 1] or units_in(self.rows[index + 1]):
            return False
        upper, lower, below = self.filled[index], self.filled[index + 1], self.filled[index + 2 :]
        if (
            self.has_empty_corner(index)
            and len(set(lower.values())) < len(lower)
            and self.words_over_data(index + 1) > 1
        ):
            return True  # as `Q1 | Q2` over `Sales | Sales`
        gaps = {at for filled in below for at in filled if at not in upper and at > min(upper)}
        repeats = len(set(upper.values())) < len(upper)
        if not (gaps or repeats) or not gaps <= lower.keys():
            return False
        # A name for both rows is merged downwards, or leaves the lower cell empty.
        shared = [at for at in upper if lower.get(at) in (None, upper[at]) and all(at in each for each in below)]
        return self.heads_values(index + 1) or bool(gaps and shared and below and min(upper) in shared)

    def rival_above(self, index: int) -> int | None:
        """A row that can be the header, with some names missing, if this one can be a row of data."""
        filled, words = self.filled[index], self.words_over_data(index)
        columns = self.columns_from(index)
        # Too many words for data, the lower half of a header, or names such as years.
        if words > 1 or min(filled) > min(columns) or self.values[index] or (words and not self.typed_below(index)):
            return None
        rival, is_unlikely = None, not words and self.stand_in(index) is not None
        for above in reversed(range(index)):
            if not self.adjacent(above) or self.is_merged(above):
                break
            names = self.filled[above]
            is_short = self.grid.separator and len(self.rows[above].cells) < len(self.rows[index].cells)
            is_title = max(names) < max(columns) and (len(names) == 1 or (words and not self.is_wide(above)))
            is_aside = (is_short or is_title) and not is_unlikely
            if not (is_aside or self.is_remark(above)) and self.is_labels(above):
                rival = above
        return rival

    def rival_below(self, index: int) -> int | None:
        """The header of a table with other kinds of values, above which this row may start a few details."""
        rival = self.restart(index)
        if rival is None or len(self.rows) - rival <= rival - index or self.recurring(rival) is not None:
            return None
        is_full = self.width(rival) >= max(len(self.columns_from(rival)), self.width(index), 2)
        return rival if is_full and self.changes_at(index, rival) else None

    def holds_data(self, index: int) -> bool:
        """Whether it has an address, a code or `n/a` where the rows below have the like."""
        for at, cell in self.filled[index].items():
            below = {_pattern(each) for each in self.below(index, at) if not is_placeholder(each)}
            if at not in self.values[index] and is_data(cell) and not is_stand_in(cell) and below == {_pattern(cell)}:
                return True
        typed = [self.filled[index][at] for at in self.typed_below(index) if at in self.filled[index]]
        return bool(typed) and all(map(is_placeholder, typed))

    def doubt(self, index: int) -> str | None:
        """Why it may not be the header after all."""
        start = self.restart(index)
        if start and self.adjacent(start) and (self.changes_at(index, start) or self.heads_values(start)):
            return (
                f"Row {self.rows[start].number} is read as data, though it can be the header of another table. "
                "If it is, set `header_row`."
            )
        if self.words_over_data(index):
            return None
        values = [self.filled[index][at] for at in sorted(self.values[index])]
        years = [int(str(cell)) for cell in values if re.fullmatch(r"(19|20)\d\d", str(cell))]
        if (
            len(values) > 1
            and all(abs(one - other) == 1 for one, other in pairwise(years))
            and len(years) == len(values)
        ):
            return None
        if (cell := values[0] if values else self.stand_in(index) or self.recurring(index)) is None:
            return None
        return (
            f"Row {self.rows[index].number} is read as the header, though {quoted(as_text(cell))} can be data. "
            "If there is no header, set `header_row` to 0."
        )

    def either(self, one: int, other: int) -> Ambiguous:
        return Ambiguous(f"The header can be row {self.rows[one].number} or row {self.rows[other].number}. {_REMEDY}")

    def without_header(self, index: int) -> Ambiguous:
        return Ambiguous(f"Row {self.rows[index].number} holds data, and no row above it names the columns. {_REMEDY}")

    def _has_title(self) -> bool:
        """Of a single column, where a title is no narrower than the header."""
        if not self.adjacent(1) or self.values[0] or is_data(*self.filled[1].values()):
            return False
        set_apart, heads_data = not self.adjacent(0), self.words_over_data(1)
        if set_apart and heads_data:
            return True
        if (set_apart or heads_data) and " " in str(*self.filled[0].values()):
            raise self.either(0, 1)
        return False

    def _best(self, heading: list[int]) -> int:
        most = max(map(self.width, heading))
        best, *others = (index for index in heading if self.width(index) == most)
        for other in others:
            if any(self.values[best + 1 : other]) and self.adjacent(best):
                break
            if (not self.words_over_data(other) and self.stand_in(other)) or self.recurring(other):
                continue
            if not self.adjacent(other - 1):  # details above the table, and an empty row between them
                best = other
            elif other == best + 1 and self.words_over_data(other) > 1 and not self.continues(best):
                raise self.either(best, other)
        return best

    def _of_text_only(self, index: int) -> int:
        """With no number or date below it, only its shape tells a header from a row of data."""
        row, above = self.rows[index], self.rows[index - 1]
        has_gaps = self.adjacent(index) and len(self.filled[index + 1]) > self.width(index) < len(row.cells)
        if has_gaps and not self.continues(index) and not any(map(is_data, self.filled[index + 1].values())):
            if not self.words_over_data(index + 1):
                raise self.either(index, index + 1)
            return index + 1
        if index == 1 and self.grid.is_prose and (len(above.cells), len(row.cells)) == (1, 2) and self.adjacent(0):
            raise Ambiguous(
                f"Row {above.number} can be a title, or head a single column. Set `header_row` or `separator`."
            )
        return index

    def _follows_data(self, index: int, wide: list[int]) -> bool:
        """Whether rows of data lead up to it, or come between it and an earlier header."""
        data = [each for each in wide if each < index and not self.is_labels(each)]
        full = [each for each in data if len(self.filled[each]) >= len(self.filled[index])]
        if data and self.heads_values(wide[0]) and max(self.filled[wide[0]]) >= max(self.filled[index]):
            return all(map(self.adjacent, range(wide[0], index))) or bool(full)
        return bool(full) and (self.adjacent(index - 1) or self.heads_values(wide[0]))


def _pattern(cell: Cell) -> str:
    """The same for all addresses, and for codes that differ only in their digits."""
    return "@" if _ADDRESS.fullmatch(str(cell)) else re.sub(r"\d+", "0", str(cell))
