"""Functions on objects, and to and from JSON."""

import json
import re

from ..access import elements, item_at, not_a_key, whole
from ..arithmetic import MAX_DIGITS, bounded, too_large
from ..budget import ITEM_BYTES, LIST_BYTES, OBJECT_BYTES, REFERENCE_BYTES, TEXT_BYTES
from ..errors import Fault, quote
from ..frame import Frame, Value
from ..syntax import has_surrogate
from ..to_text import Extent, write_json
from .signatures import define

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def get(frame: Frame, object: dict[str, Value] | list[Value] | None, key: Value, default: Value = None) -> Value:
    if object is None:
        return default
    if isinstance(object, list):
        position = whole(key, "a position")
        return item_at(frame.budget, object, position) if -len(object) <= position < len(object) else default
    if not isinstance(key, str):
        raise not_a_key(key)
    if len(key) > 64:
        frame.budget.spend(len(key) // 64)
    return object.get(key, default)


def keys(frame: Frame, object: dict[str, Value]) -> Value:
    return elements(frame.budget, object)


def values(frame: Frame, object: dict[str, Value]) -> Value:
    frame.budget.spend_on_list(len(object))
    return list(object.values())


def items(frame: Frame, object: dict[str, Value]) -> Value:
    frame.budget.spend_on_list(len(object), LIST_BYTES + REFERENCE_BYTES)
    return [[key, value] for key, value in object.items()]


def dict_(frame: Frame, pairs: list[Value]) -> Value:
    frame.budget.spend_on_object(len(pairs))
    result = {}
    for pair in pairs:
        if not isinstance(pair, list) or len(pair) != 2:
            raise Fault("dict() needs a list of [key, value] pairs. Make them with zip(keys, values).")
        if not isinstance(pair[0], str):
            raise not_a_key(pair[0])
        frame.budget.spend(5 + len(pair[0]) // 64)
        result[pair[0]] = pair[1]
    return result


def to_json(frame: Frame, value: Value, indent: int | None = None) -> str:
    if indent is not None and not 0 <= indent <= 16:
        raise Fault("'indent' of to_json() must be from 0 to 16. Leave it out to get one line.")
    return write_json(frame.budget, value, indent)


def from_json(frame: Frame, text: str) -> Value:
    budget = frame.budget
    budget.spend(len(text) // 8)
    # Marks inside texts are counted too, which can only overstate what the value will take.
    commas, lists, objects, entries, quotes = map(text.count, ',[{:"')
    is_narrow = text.isascii() and "\\u" not in text
    budget.spend(
        commas + 2 * (lists + objects + entries),
        (commas + 1) * ITEM_BYTES
        + lists * (LIST_BYTES + ITEM_BYTES)
        + objects * OBJECT_BYTES
        + entries * REFERENCE_BYTES * 4
        + quotes // 2 * (TEXT_BYTES + REFERENCE_BYTES - ITEM_BYTES)
        + len(text) * (1 if is_narrow else 4),
    )

    def number(spelt: str) -> float:
        budget.spend(5 + len(spelt) // 2)
        if not spelt.lstrip("-").isdigit():
            return bounded(budget, float(spelt))
        if len(spelt) > MAX_DIGITS + 1:
            raise too_large()
        return bounded(budget, int(spelt))

    try:
        value = json.loads(text, parse_int=number, parse_float=number, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise Fault(f"{quote(text)} is not JSON. Check it near {place}.") from None
    if lists + objects > 64:
        Extent(budget, value)
    if _SURROGATE_ESCAPE.search(text) and has_surrogate(write_json(budget, value)):
        raise Fault("the JSON holds half of a surrogate pair. Remove that \\u escape.")
    return value


def _refuse_constant(name: str) -> Value:
    raise Fault(f"{name} is not JSON. Replace it with null.")


DEFINITIONS = (
    *(define(run, is_method=is_method) for run in (get, keys, values, items) for is_method in (False, True)),
    define(dict_),
    define(to_json, 10),
    define(from_json, 70),
)
