"""Checks the arguments of a call against what the function's annotations allow."""

from collections.abc import Mapping
from types import MappingProxyType, NoneType

from spider_coordinator.language.expressions.decimals import Exact
from spider_coordinator.language.expressions.library.signatures import Function, Parameter
from spider_coordinator.language.types.functions import RESULTS, Call
from spider_coordinator.language.types.model import (
    NO_KIND,
    NUMBERS,
    TEXTS,
    UNKNOWN,
    VALUES,
    Kind,
    Type,
)
from spider_coordinator.language.types.operands import Operand, Report, require

_TAKEN: Mapping[type, Kind] = MappingProxyType(
    {object: VALUES | Kind.NULL, str: TEXTS, bool: Kind.BOOLEAN, list: Kind.LIST, dict: Kind.OBJECT}
    | {int: NUMBERS, float: NUMBERS, Exact: Kind.DECIMAL, NoneType: Kind.NULL}
)


def call(function: Function, unnamed: list[Operand], named: dict[str, Operand], report: Report) -> Type:
    parameters = [*function.positional, *([function.rest] * len(unnamed) if function.rest else ())]
    bound = [*zip(parameters, unnamed, strict=False), *((function.named[name], each) for name, each in named.items())]
    if not all(_is_taken(function, parameter, operand, report) for parameter, operand in bound):
        return UNKNOWN
    given = {parameter.name: operand for parameter, operand in bound}
    in_order = {name: given[name] for name in (*(each.name for each in function.positional), *given) if name in given}
    return RESULTS[function.name](Call(function.name, in_order, unnamed, report))


def _is_taken(function: Function, parameter: Parameter, operand: Operand, report: Report) -> bool:
    allowed = TEXTS | Kind.OBJECT if parameter.takes_elements else NO_KIND
    for each in parameter.types:
        allowed |= _TAKEN[each]
    is_first = parameter is function.positional[0]
    taker = f"{function.name}()" if is_first else f"'{parameter.name}' of {function.name}()"
    return require(operand, allowed, f"{taker} takes {parameter.expected}", report)
