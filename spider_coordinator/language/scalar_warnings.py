"""Warnings of scalars that are read as something else than their writer may have meant."""

import re

from spider_coordinator.language.document import Scalar, Style
from spider_coordinator.language.expressions import loses_digits
from spider_coordinator.language.scalars import BOOLEANS, NULLS, read_scalar

_OLD_BOOLEANS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
# Digits with a zero in front are left out: they are codes, which people mean as text.
_NUMBER_ELSEWHERE = re.compile(
    r"(?!0[0-9]+\Z)[-+]?(?:[0-9][0-9_]*+(?:\.[0-9_]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
    r"|[-+]?(?:0x[0-9a-fA-F]++|0o[0-7]++|0b[01]++|\.(?:inf|Inf|INF|nan|NaN|NAN))"
)
_UNSEEN = "\u00a0\u2007\u200b\u202f\u2060\u3000\ufeff"


def scalar_warning(scalar: Scalar, types: set[str] | None) -> str | None:
    """Return a warning if the scalar may be misread. `types` are those that its destination declares."""
    if scalar.style is Style.TEXT:
        return None
    value, text, shown = read_scalar(scalar, types), scalar.text, f"'{scalar.text[:40]}'"
    if isinstance(value, float) and loses_digits(text):
        return f"{shown} is read as the number {value}. To keep every digit, put it in quotes and use decimal()."
    if not isinstance(value, str):
        return None
    if text != text.strip(_UNSEEN):
        return (
            f"{shown} starts or ends with a space that YAML keeps, such as a no-break space. Remove it, or use quotes."
        )
    meant = None
    if types is None and text.lower() in _OLD_BOOLEANS:
        return (
            f"{shown} is read as text, and any text counts as true in a condition. "
            f"Write {_OLD_BOOLEANS[text.lower()]}, or put it in quotes if it is text."
        )
    if types is None and _NUMBER_ELSEWHERE.fullmatch(text):
        meant = "a number like 5, -0.5 or 1e3"
    elif text.lower() in BOOLEANS and (types is None or "boolean" in types):
        meant = text.lower()
    elif (text in NULLS and types and "null" in types) or (text == "None" and types is None):
        meant = "null"
    return meant and f"{shown} is read as text. Write {meant}, or put it in quotes if it is text."
