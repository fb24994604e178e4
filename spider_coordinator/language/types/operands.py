"""A part of an expression with its type, and what every operation asks of one."""

import ast
from collections.abc import Callable
from typing import NamedTuple

from spider_coordinator.language.expressions.errors import shorten
from spider_coordinator.language.types.model import NUMBERS, TEXTS, VALUES, Kind, Type
from spider_coordinator.language.types.words import conversion, described, null_guard

# It takes a cause and its remedy. They come as a function, since most passes of the check show no warnings.
Report = Callable[[Callable[[], str]], None]


class Operand(NamedTuple):
    type: Type
    node: ast.expr

    @property
    def name(self) -> str:
        return shorten(ast.unparse(self.node))

    @property
    def constant(self) -> object:
        """Its value, if that is text or a number and is spelt out."""
        match self.node:
            case ast.Constant(value=value):
                return value
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value))):
                return -value
        return None

    @property
    def is_amount(self) -> bool:
        """Whether it can be a decimal that is kept as text, and is no other text."""
        return self.type.kinds & TEXTS == Kind.AMOUNT

    def cannot_be(self, allowed: Kind) -> bool:
        """Whether it has none of these kinds, however the run goes. Null is judged apart."""
        kinds = self.type.kinds & ~Kind.NULL
        return bool(kinds) and not kinds & (allowed | Kind.UNKNOWN)


def require(operand: Operand, allowed: Kind, need: str, report: Report) -> bool:
    """Report what keeps the operand from being one of the kinds. Return whether the operation can have a result.

    `need` begins the warning, as in "len() takes a list".
    """
    if operand.cannot_be(allowed) or (operand.is_amount and allowed & NUMBERS and not allowed & TEXTS):
        given = operand.type.without(Kind.NULL)
        report(lambda: f"{need}, but {operand.name} is {described(given)}. {conversion(operand.name, given, allowed)}")
        return False
    if Kind.NULL not in allowed:
        refuse_null(operand, allowed, report)
    return True


def refuse_null(operand: Operand, allowed: Kind, report: Report) -> None:
    kinds = operand.type.kinds
    if kinds and not kinds & ~Kind.NULL:
        report(lambda: f"{operand.name} is null here. Give it a value first.")
    elif Kind.NULL in kinds:
        is_for_number = operand.is_amount or (Kind.NUMBER in allowed and allowed != VALUES)
        likely = Kind.NUMBER if is_for_number else kinds & allowed
        report(lambda: f"{operand.name} may be null. {null_guard(operand.name, likely)}")
