"""The types that operators take and give. A test holds these rules equal to what evaluation does."""

import ast
from collections.abc import Callable
from itertools import product

from spider_coordinator.language.expressions.numerals import PLAIN
from spider_coordinator.language.types import model
from spider_coordinator.language.types.model import NO_KIND, NUMBERS, TEXTS, UNKNOWN, VALUES, Kind, Type, union
from spider_coordinator.language.types.operands import Operand, Report, refuse_null, require
from spider_coordinator.language.types.words import conversion, described

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_SYMBOLS = _ARITHMETIC | _COMPARISONS | {ast.BitOr: "|"}
_COUNTS = Kind.NUMBER | Kind.BOOLEAN
_FIGURES = Kind.NUMBER | Kind.DECIMAL


def binary(operator: ast.operator, left: Operand, right: Operand, report: Report) -> Type:
    symbol = _SYMBOLS[type(operator)]
    if left.type is right.type is model.NUMBER and symbol != "|":  # This is by far the commonest case.
        return model.NUMBER
    has_amount = symbol != "|" and (left.is_amount or right.is_amount)
    if has_amount and not (symbol == "+" and (_may_be_wording(left) or _may_be_wording(right))):
        effect = {"+": "+ joins it or fails", "*": "* repeats it or fails"}.get(symbol, f"{symbol} fails")
        _refuse_amounts(left, right, effect, report)
        return UNKNOWN
    kinds = _apply(symbol, left, right, lambda one, other: _computed(symbol, one, other), report)
    if kinds is None:
        return UNKNOWN
    text = next((each for each in (left, right) if _is_only(each, Kind.TEXT)), None) if symbol == "*" else None
    if text and text.constant is None and not _is_wording(text.node):
        remedy = f"{conversion(text.name, text.type, Kind.NUMBER)} To repeat it, write str({text.name})."
        report(lambda: f"{text.name} is text, so * repeats it or fails. {remedy}")
        return UNKNOWN
    if kinds == Kind.OBJECT:
        return merged(left.type, right.type)
    sides = [left.type, right.type]
    if len(kinds) > 1 and any(Kind.UNKNOWN in each.kinds for each in sides):
        return UNKNOWN
    if Kind.LIST not in kinds or any(Kind.UNKNOWN in each.kinds for each in sides):
        return model.NUMBER if kinds == Kind.NUMBER else Type(kinds)
    lists = [each for each in sides if Kind.LIST in each.kinds]
    joined = model.list_of(union(each.item for each in lists), any(each.is_filled for each in lists))
    return union([Type(kinds & ~Kind.LIST), joined])


def _computed(symbol: str, left: Kind, right: Kind) -> Kind:
    both = left | right
    if symbol == "|":
        return both if both == Kind.OBJECT else NO_KIND
    if both in NUMBERS:
        return Kind.DECIMAL if Kind.DECIMAL in both else Kind.NUMBER
    if symbol == "*" and both & _COUNTS:
        both &= ~_COUNTS
    elif symbol != "+":
        return NO_KIND
    return Kind.TEXT if both in TEXTS else both if both == Kind.LIST else NO_KIND


def merged(left: Type, right: Type) -> Type:
    """Return the type of an object with the keys of both, where the right side wins."""
    left, right = (each if Kind.OBJECT in each.kinds else Type(Kind.OBJECT) for each in (left, right))
    keys = {name: union([part, Type(right.others.kinds)]) for name, part in left.keys.items()}
    for name, part in right.keys.items():
        beneath = left.keys.get(name) or Type(left.others.kinds | Kind.UNSET)
        keys[name] = union([part.without(Kind.UNSET), beneath]) if Kind.UNSET in part.kinds else part
    return model.object_of(keys, union([left.others, right.others]))


def signed(operand: Operand, report: Report) -> Type:
    return as_number(operand.type) if require(operand, NUMBERS, "a sign takes a number", report) else UNKNOWN


def as_number(given: Type) -> Type:
    """Return the type of what is computed from one number: a decimal stays one."""
    if Kind.UNKNOWN in given.kinds:
        return UNKNOWN
    return Type(given.kinds & Kind.DECIMAL | (Kind.NUMBER if given.kinds & _COUNTS else NO_KIND))


def compare(operator: ast.cmpop, left: Operand, right: Operand, report: Report) -> None:
    if isinstance(operator, ast.In | ast.NotIn):
        _check_membership(left, right, report)
    elif isinstance(operator, ast.Eq | ast.NotEq):
        _check_equality(_SYMBOLS[type(operator)], left, right, report)
    elif symbol := _SYMBOLS.get(type(operator)):
        _check_order(symbol, left, right, report)


def _check_order(symbol: str, left: Operand, right: Operand, report: Report) -> None:
    if not _refuse_amounts(left, right, f"{symbol} does not compare it as a number", report):
        _apply(symbol, left, right, _ordered, report)


def _ordered(left: Kind, right: Kind) -> Kind:
    return Kind.BOOLEAN if any(left | right in alike for alike in (NUMBERS, TEXTS, Kind.LIST)) else NO_KIND


def _check_membership(item: Operand, container: Operand, report: Report) -> None:
    is_container = require(
        container, Kind.LIST | Kind.OBJECT | TEXTS, "'in' looks in a list, an object or text", report
    )
    if is_container and container.cannot_be(Kind.LIST):
        require(item, TEXTS, "only text can be in an object or in text", report)


def _check_equality(symbol: str, left: Operand, right: Operand, report: Report) -> None:
    """Comparing text with a number does not fail, but its answer is always the same."""
    is_between_figures = all(each.is_amount or _is_only(each, _FIGURES) for each in (left, right))
    if is_between_figures and _refuse_amounts(left, right, f"{symbol} does not compare it as a number", report):
        return
    text, number = (left, right) if _is_only(left, Kind.TEXT) else (right, left)
    if _is_only(text, Kind.TEXT) and _is_only(number, _FIGURES):
        cause = "is text and never equals a number, such as"
        report(lambda: f"{text.name} {cause} {number.name}. {conversion(text.name, text.type, Kind.NUMBER)}")


def _is_only(operand: Operand, kinds: Kind) -> bool:
    return bool(operand.type.kinds & kinds) and operand.type.kinds in kinds | Kind.NULL


def _apply(
    symbol: str, left: Operand, right: Operand, rule: Callable[[Kind, Kind], Kind], report: Report
) -> Kind | None:
    """Return the kinds of the result, or None if the operands never go together."""
    ones, others = (VALUES if Kind.UNKNOWN in each.type.kinds else each.type.kinds & VALUES for each in (left, right))
    kinds = NO_KIND
    for one, other in product(ones, others):
        kinds |= rule(one, other)
    if ones and others and not kinds:
        report(lambda: _mismatch(symbol, left, right))
        return None
    refuse_null(left, VALUES, report)
    refuse_null(right, VALUES, report)
    return kinds


def _mismatch(symbol: str, left: Operand, right: Operand) -> str:
    one, other = (each.type.without(Kind.NULL) for each in (left, right))
    culprit = next((each for each in (left, right) if each.cannot_be(NUMBERS)), left)
    remedy = conversion(culprit.name, culprit.type, Kind.NUMBER)
    if symbol == "|":
        remedy = "It merges objects. For conditions, write 'or'."
    elif symbol == "+" and (_is_wording(left.node) or _is_wording(right.node)):
        remedy = f"Write str({(right if _is_wording(left.node) else left).name})."
    elif symbol == "+" and Kind.LIST in one.kinds | other.kinds:
        remedy = "To add an item to a list, put it in brackets, as in rows + [row]."
    return f"{symbol} does not work on {described(one)} and {described(other)}. {remedy}"


def _refuse_amounts(left: Operand, right: Operand, effect: str, report: Report) -> bool:
    if amounts := [each for each in (left, right) if each.is_amount]:
        texts = [each for each in (left, right) if each.type.kinds & TEXTS]
        report(
            lambda: (
                f"{amounts[0].name} is an amount as text, so {effect}. "
                f"Write {' and '.join(f'decimal({each.name})' for each in texts)}."
            )
        )
    return bool(amounts)


def _may_be_wording(operand: Operand) -> bool:
    return Kind.UNKNOWN in operand.type.kinds or _is_wording(operand.node)


def _is_wording(node: ast.expr) -> bool:
    """Whether it is plainly meant as text, so that + is meant to join."""
    match node:
        case ast.Constant(value=str(text)):
            return not PLAIN.fullmatch(text)
        case ast.JoinedStr() | ast.Call(func=ast.Name(id="str" | "format")):
            return True
        case ast.BinOp(left=left, op=ast.Add(), right=right) | ast.IfExp(body=left, orelse=right):
            return _is_wording(right) or _is_wording(left)
    return False
