"""A mapping that is copied by sharing, so that a write, and comparing two copies, cost little whatever its size."""

from collections.abc import Iterator
from typing import Generic, TypeVar

_WIDTH = 32
_Value = TypeVar("_Value")


class Table(Generic[_Value]):
    """Its keys are spread over two levels of tuples, and a write copies only the way to its own."""

    __slots__ = ("_rows",)

    def __init__(self, rows: tuple[tuple[dict[str, _Value], ...], ...] | None = None) -> None:
        self._rows = rows or (({},) * _WIDTH,) * _WIDTH

    def get(self, key: str) -> _Value | None:
        row, column = divmod(hash(key) % _WIDTH**2, _WIDTH)
        return self._rows[row][column].get(key)

    def put(self, key: str, value: _Value | None) -> "Table[_Value]":
        """Return a copy with the value, or without the key if that is None."""
        row, column = divmod(hash(key) % _WIDTH**2, _WIDTH)
        rows, cells = list(self._rows), list(self._rows[row])
        cells[column] = cell = dict(cells[column])
        if value is None:
            cell.pop(key, None)
        else:
            cell[key] = value
        rows[row] = tuple(cells)
        return Table(tuple(rows))

    def differences(self, other: "Table[_Value]") -> Iterator[tuple[str, _Value | None, _Value | None]]:
        """Yield each key under which the two do not have the very same value, with both values."""
        for my_row, their_row in zip(self._rows, other._rows, strict=True):
            if my_row is not their_row:
                for mine, theirs in zip(my_row, their_row, strict=True):
                    if mine is not theirs:
                        keys = (key for key in mine | theirs if mine.get(key) is not theirs.get(key))
                        yield from ((key, mine.get(key), theirs.get(key)) for key in keys)
