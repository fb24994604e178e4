"""What goes wrong in an expression, and the words for it."""

import difflib
import re
from collections.abc import Iterable
from itertools import islice

_SHOWN_CHARACTERS = 80
_CANDIDATES = 1000


class ExpressionError(Exception):
    """Its text is the whole message for a user: the expression, the cause and the remedy."""


class Fault(Exception):
    """A cause and its remedy, raised where the expression is not known. It never leaves this package."""


def blame(source: str, error: Exception) -> ExpressionError:
    """Return the error that a user sees when `error` stopped the expression `source`."""
    if isinstance(error, Fault):
        cause = str(error)
    elif isinstance(error, RecursionError):
        cause = "it is nested too deeply. Split it into several steps."
    elif isinstance(error, MemoryError):
        cause = "the machine ran out of memory. Work on less data, or lower expression_memory_bytes."
    else:
        cause = "it cannot be worked out with these values. Check that the variables hold what it expects."
    return ExpressionError(f"In ${{{shorten(source.strip(), _SHOWN_CHARACTERS)}}}: {cause}")


def shorten(text: str, characters: int = 40) -> str:
    """Return the start of `text` on one line, safe to store and print whatever it holds."""
    start = text[:characters]
    if "\n" in start:
        start = " ".join(start.split())
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in start)
    return shown + "..." if len(text) > characters else shown


def quote(text: str) -> str:
    return f"'{shorten(text)}'"


def near_miss(name: str, known: Iterable[str], otherwise: str) -> str:
    """Return a sentence that offers the known name closest to `name`, or `otherwise` if none is close."""
    # difflib is worse than quadratic, and both the name and the candidates may come from data.
    candidates = {each.lower(): each for each in islice(known, _CANDIDATES) if len(each) <= 40}
    close = difflib.get_close_matches(name[:40].lower(), candidates, n=1, cutoff=0.65)
    return f"Did you mean {quote(candidates[close[0]])}?" if close else otherwise


def kind(value: object) -> str:
    """Return the users' word for what `value` is, with its article."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "a boolean"
    if isinstance(value, int | float):
        return "a number"
    if isinstance(value, str):
        return "text"
    if isinstance(value, list):
        return "a list"
    return "an object" if isinstance(value, dict) else getattr(value, "kind", "a value that is not JSON")


def amount_advice(*values: object) -> str:
    """Return a sentence to add to a remedy if one of the values is an amount in the form of text, and else nothing."""
    is_amount = any(isinstance(value, str) and re.fullmatch(r"-?[0-9]+\.[0-9]+", value[:100]) for value in values)
    return " For money, use decimal()." if is_amount else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
