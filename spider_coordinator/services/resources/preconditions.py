"""Changes that are made only if a value is still what their author saw."""

from typing import Any, NamedTuple

from pydantic_core import from_json

from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.requests import Request


class Expected(NamedTuple):
    """The value is wrapped, since null is a value too."""

    value: Any


def expected_in(request: Request, field: str) -> Expected | None:
    return Expected(getattr(request, field)) if field in request.model_fields_set else None


def require_unchanged(what: str, stored: str | None, expected: Expected | None) -> None:
    """`stored` is the present value as JSON, or None if there is none."""
    if expected and (stored is None or not is_same(from_json(stored), expected.value)):
        raise Conflict(f"{what} has been {'deleted' if stored is None else 'changed'} meanwhile. Nothing was saved.")


def is_same(one: Any, other: Any) -> bool:
    """Compare as JSON does: 1 is 1.0 but not true, and keys have no order."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
