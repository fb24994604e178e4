"""The types that the library's functions give. For a plain result, the annotation says it."""

import ast
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from spider_coordinator.language.expressions.errors import Fault
from spider_coordinator.language.expressions.format_specs import read_specification
from spider_coordinator.language.expressions.library import FUNCTIONS, METHODS
from spider_coordinator.language.types import access, model
from spider_coordinator.language.types.model import (
    NEVER,
    NUMBER,
    NUMBERS,
    TEXT,
    TEXTS,
    UNKNOWN,
    Kind,
    Type,
    list_of,
    list_with,
    object_of,
    union,
)
from spider_coordinator.language.types.operands import Operand, Report, require
from spider_coordinator.language.types.operators import as_number
from spider_coordinator.language.types.words import described

_RETURNED: Mapping[object, Type] = MappingProxyType(
    {str: TEXT, int: NUMBER, float: NUMBER, bool: model.BOOLEAN, list[int]: list_of(NUMBER, is_filled=True)}
)
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second", "weekday", "week", "quarter")


@dataclass(frozen=True)
class Call:
    name: str
    given: dict[str, Operand]  # by the parameter's name
    unnamed: list[Operand]
    report: Report

    @property
    def first(self) -> Operand:
        return next(iter(self.given.values()))

    @property
    def item(self) -> Type:
        return access.elements(self.first.type)

    def type_of(self, name: str, otherwise: Type = NEVER) -> Type:
        return self.given[name].type if name in self.given else otherwise

    def list_of(self, item: Type) -> Type:
        """Return a list that is as likely to be empty as the first argument."""
        return list_of(item, self.first.type.is_filled or bool(self.first.type.keys))


def check_format(value: Operand, specification: object, report: Report) -> None:
    try:
        parts = read_specification(specification) if isinstance(specification, str) else None
    except Fault:
        return
    if parts and (parts["type"] not in (None, "s") or parts["sign"] or parts["comma"] or parts["zero"]):
        require(value, Kind.NUMBER | Kind.DECIMAL, f"the format '{parts[0]}' takes a number", report)


def _format(call: Call) -> Type:
    check_format(call.first, call.given["format"].constant, call.report)
    return TEXT


def _decimal(call: Call) -> Type:
    require(call.first, TEXTS | Kind.NUMBER | Kind.DECIMAL, "decimal() takes text or a number", call.report)
    return model.DECIMAL


def _total(call: Call) -> Type:
    items, name = Operand(call.item, call.first.node), call.name
    if items.is_amount or items.cannot_be(NUMBERS):
        remedy = (
            f"Write {name}(decimal(each) for each in ...)." if items.type.kinds & TEXTS else "Pick the numbers out."
        )
        call.report(lambda: f"{name}() takes numbers, but gets {described(items.type, is_plural=True)}. {remedy}")
        return UNKNOWN
    _refuse_null_items(call, items.type)
    start = as_number(call.type_of("start", NUMBER))
    # The sum of an empty list is its start, and so a plain number unless that is a decimal.
    return (
        model.DECIMAL if start == model.DECIMAL else union([as_number(items.type), start if name == "sum" else NEVER])
    )


def _refuse_null_items(call: Call, items: Type) -> None:
    if Kind.NULL in items.kinds:
        call.report(lambda: f"{call.name}() may get null. Leave it out, as in [x for x in ... if x is not null].")


def _column(call: Call, item: Type) -> Type:
    """Return the type of what the items are told apart by."""
    if "key" not in call.given:
        return item
    key, items = call.given["key"].node, Operand(item, call.first.node)
    names = [each.value for each in getattr(key, "elts", [key]) if isinstance(each, ast.Constant)]
    columns = [access.key_of(items, name, call.report, "an item") for name in names if isinstance(name, str)]
    return columns[0] if len(columns) == 1 else UNKNOWN


def _in_order(call: Call, item: Type) -> Type:
    marks, name = Operand(_column(call, item), call.first.node), call.name
    if marks.is_amount and "as_text" not in call.given:
        remedy = "Convert them with decimal() first, or add as_text=true."
        call.report(lambda: f"{name}() gets amounts as text, and does not order them as numbers. {remedy}")
    elif marks.cannot_be(NUMBERS | TEXTS | Kind.LIST):
        call.report(lambda: f'objects have no order. Name a key, as in {name}(rows, key="total").')
    else:
        _refuse_null_items(call, marks.type)
    return item


def _extreme(call: Call) -> Type:
    if len(call.unnamed) > 1:
        return _in_order(call, union(each.type for each in call.unnamed))
    if not require(call.first, Kind.LIST, f"{call.name}() takes a list or several values", call.report):
        return UNKNOWN
    return union([_in_order(call, call.item), call.type_of("default")])


def _unique(call: Call) -> Type:
    _column(call, call.item)
    return call.list_of(call.item)


def _group_by(call: Call) -> Type:
    _column(call, call.item)
    return object_of({}, list_of(call.item, is_filled=True))


def _flatten(call: Call) -> Type:
    item = call.item
    return call.list_of(union([item.without(Kind.LIST), item.item if Kind.LIST in item.kinds else NEVER]))


def _zip(call: Call) -> Type:
    return call.list_of(list_with([access.elements(each.type) for each in call.unnamed or [call.first]]))


def _get(call: Call) -> Type:
    """Null counts as a result only where the types show that a key can be lacking."""
    owner, key, default = call.first.type, call.given["key"].constant, call.type_of("default", model.NULL)
    if Kind.UNKNOWN in owner.kinds:
        return UNKNOWN
    if not isinstance(key, str) or Kind.OBJECT not in owner.kinds:
        found = access.part_at(owner, key)
    elif key in owner.keys:
        found = owner.keys[key]
    else:
        if owner.is_declared or not owner.others.kinds:
            call.report(lambda: access.slip(call.first.name, owner, key))
        found = owner.others.plus(Kind.UNSET)
    may_lack = Kind.NULL in owner.kinds or (Kind.UNSET in found.kinds and Kind.UNKNOWN not in found.kinds)
    return union([found.without(Kind.UNSET), default if may_lack else default.without(Kind.NULL)])


def _values(call: Call) -> Type:
    return call.first.type.values if Kind.OBJECT in call.first.type.kinds else UNKNOWN


def _always(result: Type) -> Callable[[Call], Type]:
    return lambda _: result


_ANNOTATED = {
    function.name: _always(_RETURNED[returned])
    for function in (*FUNCTIONS.values(), *METHODS.values())
    if (returned := inspect.signature(function.run).return_annotation) in _RETURNED
}
RESULTS: Mapping[str, Callable[[Call], Type]] = MappingProxyType(
    _ANNOTATED
    | {
        "abs": lambda call: as_number(call.first.type),
        "average": _total,
        "chunks": lambda call: call.list_of(list_of(call.item, is_filled=True)),
        "date_parts": _always(object_of(dict.fromkeys(_DATE_PARTS, NUMBER))),
        "decimal": _decimal,
        "dict": lambda call: object_of({}, access.part_at(call.item, 1)),
        "enumerate": lambda call: call.list_of(list_with([NUMBER, call.item])),
        "flatten": _flatten,
        "format": _format,
        "from_json": _always(UNKNOWN),
        "get": _get,
        "group_by": _group_by,
        "items": lambda call: call.list_of(list_with([TEXT, _values(call)])),
        "keys": lambda call: call.list_of(TEXT),
        "list": lambda call: call.list_of(call.item),
        "max": _extreme,
        "min": _extreme,
        "reversed": lambda call: call.list_of(call.item),
        "round": lambda call: as_number(call.first.type),
        "sorted": lambda call: call.list_of(_in_order(call, call.item)),
        "split": _always(list_of(TEXT, is_filled=True)),
        "splitlines": _always(list_of(TEXT)),
        "sum": _total,
        "unique": _unique,
        "values": lambda call: call.list_of(_values(call)),
        "zip": _zip,
    }
)
