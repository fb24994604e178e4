"""Compares the rules of two shapes of one type that need no look at their parts."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from spider_coordinator.services.catalogue.gate.shapes import Shape

_MOST_LISTED = 1000
_SIZES = {
    "string": ("Length", "length"),
    "array": ("Items", "number of items"),
    "object": ("Properties", "number of keys"),
}
_WIDER_FORMATS = {
    **{f"uuid{version}": "uuid" for version in "1345678"},
    **{
        f"ipv{version}{what}": f"ipvany{what or 'address'}" for version in "46" for what in ("", "network", "interface")
    },
}


class Excess(NamedTuple):
    """A rule by which the given shape allows more than the taken one, and how each has it."""

    rule: str
    given: str
    taken: str
    certain: bool = True


class _Bound(NamedTuple):
    """A lower bound, or an upper one negated: the greater, the tighter."""

    value: float
    exclusive: bool


def excesses(given: Shape, taken: Shape) -> Iterator[Excess]:
    if given["type"] in ("integer", "number"):
        yield from _of_numbers(given, taken)
    elif given["type"] in _SIZES:
        yield from _of_sizes(given, taken)
    if taken.get("uniqueItems") and not given.get("uniqueItems") and sizes(given)[1] > 1:
        yield Excess("rule on repeated items", "allowed", "not allowed")
    wanted, has = taken.get("format"), given.get("format")
    if wanted and wanted not in (has, _WIDER_FORMATS.get(has or "")):
        yield Excess("format", has or "none", wanted, "pattern" not in given)
    if "pattern" in taken and taken["pattern"] != given.get("pattern"):
        shown = repr(given["pattern"]) if "pattern" in given else "none"
        yield Excess("pattern", shown, repr(taken["pattern"]), given.keys() == {"type"})


def sizes(shape: Shape) -> tuple[float, float]:
    """Return the least and the greatest length."""
    suffix = _SIZES[shape["type"]][0]
    least, most = shape.get(f"min{suffix}", 0), shape.get(f"max{suffix}", math.inf)
    if shape.get("items") is False:
        most = min(most, len(shape.get("prefixItems", ())))
    return max(least, len(shape.get("required", ()))), most


def whole_numbers(shape: Shape) -> range | None:
    """List the whole numbers within the bounds, if they are few."""
    if shape["type"] != "integer":
        return None
    least, most = _bound(shape, 1, True).value, -_bound(shape, -1, True).value
    return range(int(least), int(most) + 1) if -math.inf < least <= most < least + _MOST_LISTED else None


def _of_sizes(given: Shape, taken: Shape) -> Iterator[Excess]:
    suffix, noun = _SIZES[given["type"]]
    (least, most), (_, most_taken) = sizes(given), sizes(taken)
    # A pattern, a format or the fields of a model may limit the length by themselves.
    certain = given.keys().isdisjoint({"pattern", "format", "properties", "propertyNames"})
    if least < taken.get(f"min{suffix}", 0):
        yield Excess(f"least {noun}", str(least), str(taken[f"min{suffix}"]), certain)
    if most > most_taken:
        shown = "none" if most == math.inf else str(most)
        yield Excess(f"greatest {noun}", shown, str(most_taken), certain)


def _of_numbers(given: Shape, taken: Shape) -> Iterator[Excess]:
    whole = given["type"] == "integer"
    for sign, rule in ((1, "lower bound"), (-1, "upper bound")):
        if _bound(given, sign, whole) < _bound(taken, sign, whole):
            yield Excess(rule, _shown_bound(given, sign), _shown_bound(taken, sign))
    if "multipleOf" in taken:
        steps = [given["multipleOf"]] if "multipleOf" in given else []
        if not any(
            Fraction(str(step)) % Fraction(str(taken["multipleOf"])) == 0 for step in ([*steps, 1] if whole else steps)
        ):
            yield Excess("step", str(given.get("multipleOf", "none")), str(taken["multipleOf"]))


def _bound(shape: Shape, sign: int, whole: bool) -> _Bound:
    keys = ("minimum", "exclusiveMinimum") if sign > 0 else ("maximum", "exclusiveMaximum")
    bounds = [_Bound(sign * shape[key], key == keys[1]) for key in keys if key in shape]
    if whole:
        bounds = [_Bound(math.floor(value) + 1 if open_ else math.ceil(value), False) for value, open_ in bounds]
    return max(bounds, default=_Bound(-math.inf, False))


def _shown_bound(shape: Shape, sign: int) -> str:
    value, exclusive = _bound(shape, sign, False)
    return "none" if value == -math.inf else f"{'>' if sign > 0 else '<'}{'' if exclusive else '='} {sign * value}"
