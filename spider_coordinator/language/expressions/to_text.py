"""Writing values out as text, and knowing beforehand what that takes."""

import json
import math
from collections.abc import Sequence
from json.encoder import encode_basestring

from pydantic import JsonValue

from .arithmetic import too_large
from .budget import Budget
from .decimals import Exact
from .errors import Fault, kind
from .frame import Value

MAX_NESTING = 200
_PIECE = 65_536


def as_text(value: JsonValue) -> str:
    """Return text as it is, and anything else as JSON writes it, with non-ASCII characters kept."""
    if isinstance(value, str):
        return value
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return repr(value)
    if value is None or isinstance(value, bool):
        return "null" if value is None else "true" if value else "false"
    return json.dumps(value, ensure_ascii=False)


class Extent:
    """The size of a value as JSON, where a part that is shared counts each time it appears.

    Measuring pays for as much work as writing or comparing the value takes, and builds nothing that lasts.
    """

    __slots__ = ("_budget", "bytes", "character_width", "depth", "items", "work")

    def __init__(self, budget: Budget, value: Value) -> None:
        self._budget = budget
        self.character_width = 1
        self.depth = self.items = self.work = 0
        self.bytes = self._of_all((value,), 0)

    def _of_all(self, values: Value, depth: int) -> int:
        work = 3 + len(values)
        self._budget.spend(work)
        self.items += len(values)
        size = 2 * len(values)
        extra = 0
        for value in values:
            if isinstance(value, str):
                size += len(encode_basestring(value)) if len(value) < 32 and value.isascii() else self._of_text(value)
            elif isinstance(value, int):
                bits = value.bit_length()
                size += 5 + bits // 3
                if bits > 64:
                    self._spend(5 + bits * bits // 50_000)
            elif isinstance(value, float):
                if not math.isfinite(value):
                    raise too_large()
                size += 24
                extra += 5 if not value or 1e-9 < abs(value) < 1e18 else 25
            elif value is None:
                size += 4
            elif isinstance(value, Exact):
                size += 16 * value.work
                extra += value.work
            else:
                size += self._of_container(value, depth + 1)
        if extra:
            self._spend(extra)
        self.work += work
        return size

    def _of_container(self, value: Value, depth: int) -> int:
        if depth > self.depth:
            self.depth = depth
            if depth > MAX_NESTING:
                raise Fault(f"a value is nested more than {MAX_NESTING} deep. Build a flatter one.")
        if isinstance(value, list):
            return 2 + self._of_all(value, depth)
        if isinstance(value, dict):
            return 2 + self._of_all(value, depth) + self._of_all(value.values(), depth)
        raise Fault(f"a variable holds {kind(value)}. Store only JSON values in variables.")

    def _of_text(self, text: str) -> int:
        self._spend(5 + len(text) // (16 if text.isascii() else 6))
        size = 2
        # It is measured in pieces, because escaping can make a text six times as long.
        for start in range(0, len(text), _PIECE):
            piece = encode_basestring(text[start : start + _PIECE])
            if piece.isascii():
                size += len(piece) - 2
            else:
                size += len(piece.encode("utf-8", "surrogatepass")) - 2
                is_astral = len(piece.encode("utf-16-le", "surrogatepass")) > 2 * len(piece)
                self.character_width = max(self.character_width, 4 if is_astral else 2)
        return size

    def _spend(self, work: int) -> None:
        self._budget.spend(work)
        self.work += work


def pay_for_result(budget: Budget, value: Value) -> None:
    """Pay for the caller's serialising of `value`, which holds the pieces and the whole at once."""
    if isinstance(value, str | list | dict):
        budget.spend(0, 2 * Extent(budget, value).bytes)


def write_json(budget: Budget, value: Value, indent: int | None = None) -> str:
    extent = Extent(budget, value)
    size = extent.bytes
    if indent is not None:
        # Indenting is done in Python, where each piece is a text of its own and passes through every level.
        size += extent.items * (128 + 2 * indent * extent.depth)
        budget.spend(100 + extent.items * (4 + extent.depth))
    budget.spend(30 + extent.work // 2, 80 + 2 * size * extent.character_width)
    return json.dumps(value, ensure_ascii=False, indent=indent, default=lambda number: number.text)


def write(budget: Budget, value: Value) -> str:
    """Return `as_text(value)`, paid for."""
    if isinstance(value, str):
        return value
    if isinstance(value, Exact):
        return value.text
    if value is None or (isinstance(value, int | float) and (not value or 1e-9 < abs(value) < 1e18)):
        budget.spend(10 if isinstance(value, float) else 4, 80)
        return as_text(value)
    return write_json(budget, value)


def join(budget: Budget, pieces: Sequence[str], separator: str = "") -> str:
    budget.spend(4 + len(pieces))
    characters = sum(map(len, pieces)) + len(separator) * max(len(pieces) - 1, 0)
    budget.spend_on_text(characters, separator.isascii() and all(map(str.isascii, pieces)))
    return separator.join(pieces)
