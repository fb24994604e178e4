"""Text with `${...}` in it: parsed once, evaluated many times."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import JsonValue

from .budget import Budget
from .compiler import Compiler
from .errors import blame
from .frame import Code, Frame
from .results import NeedsNumber, without_decimals
from .scanner import scan
from .syntax import check_fractions, parse, passes_through
from .to_text import join, pay_for_result, write


@dataclass(frozen=True, slots=True)
class _Expression:
    source: str
    code: Code
    work: int
    passes_through: bool
    makes_decimals: bool


@dataclass(frozen=True, slots=True)
class Template:
    """A parsed text. It is immutable, and threads can share it."""

    names: frozenset[str]
    """The variables that it reads."""
    keys: frozenset[tuple[str, str]]
    """Each variable with a key of it that is written out, as in `order.id`."""
    is_constant: bool
    """It holds no expression."""
    is_single: bool
    """It is one expression, white space aside, so its value keeps its type."""
    _parts: tuple[tuple[str, _Expression], ...] = field(repr=False)
    _ending: str = field(repr=False)

    @property
    def sources(self) -> list[str]:
        """What stands between the braces of each expression."""
        return [expression.source for _, expression in self._parts]

    def evaluate(
        self, variables: Mapping[str, JsonValue], budget: Budget, now: datetime, needs_number: NeedsNumber | None = None
    ) -> JsonValue:
        """Return the value, or raise `ExpressionError`. `now` must be aware.

        The variables are never changed. The value may share parts with them, so copy it before changing it.
        Its decimals are text, except at the places for which `needs_number` holds.
        """
        if self.is_constant:
            return self._ending
        frame = Frame(variables, budget, now, {})
        expression = self._parts[0][1]
        try:
            if self.is_single:
                if not expression.passes_through:
                    budget.spend(expression.work)
                value: JsonValue = expression.code(frame)
                if not expression.passes_through:
                    pay_for_result(budget, value)
                    if expression.makes_decimals:
                        value = without_decimals(budget, value, needs_number)
                return value
            pieces: list[str] = []
            for literal, expression in self._parts:
                budget.spend(expression.work)
                pieces += literal, write(budget, expression.code(frame))
            text = join(budget, [*pieces, self._ending])
            pay_for_result(budget, text)
            return text
        except Exception as error:
            # The traceback would keep alive all that the expression has built.
            raise blame(expression.source, error) from _without_frames(error)


def _without_frames(error: Exception) -> Exception:
    error.__context__ = None
    return error.with_traceback(None)


def parse_template(text: str, *, max_characters: int = 2000) -> Template:
    """Return the template, or raise `ExpressionError`. `max_characters` limits each expression in it."""
    names: set[str] = set()
    keys: set[tuple[str, str]] = set()
    compiled: dict[str, _Expression] = {}
    parts: list[tuple[str, _Expression]] = []
    ending = ""
    for literal, source in scan(text, max_characters):
        if source is None:
            ending = literal
            continue
        if source not in compiled:
            compiled[source] = _compile(source, names, keys)
        parts.append((literal, compiled[source]))
    is_single = len(parts) == 1 and not parts[0][0].strip() and not ending.strip()
    return Template(frozenset(names), frozenset(keys), not parts, is_single, tuple(parts), ending)


def _compile(source: str, names: set[str], keys: set[tuple[str, str]]) -> _Expression:
    compiler = Compiler()
    try:
        tree = parse(source)
        code = compiler.code(tree)
        if compiler.makes_decimals:
            check_fractions(tree, source)
        expression = _Expression(source, code, compiler.work, passes_through(tree), compiler.makes_decimals)
    except Exception as error:
        raise blame(source, error) from _without_frames(error)
    names |= compiler.names
    keys |= compiler.keys
    return expression
