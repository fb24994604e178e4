"""Gives a type to what was typed without quotes, in a file, a form or on the command line."""

import json
import math
import re
from typing import Any

from spider_coordinator.language.document import Scalar, Style

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,999})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_NUMBER = re.compile(r"[+-]?([0-9]{1,1000}\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_IN_ANOTHER_BASE = re.compile(r"0x[0-9a-fA-F]{1,800}|0o[0-7]{1,800}")
# These spellings are those of YAML 1.2's core schema.
NULLS = frozenset({"", "~", "null", "Null", "NULL"})
BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_ANSWERS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TAGS = {"bool": "boolean", "null": "null", "int": "integer", "float": "number"}


def read_scalar(scalar: Scalar, types: set[str] | None) -> Any:
    if scalar.tagged is not None:
        value, kinds = _as_json(scalar.tagged)
        if types is None or (types & kinds and "string" not in types):
            return value
    if scalar.style is Style.TEXT:
        return scalar.text
    return read_plain(scalar.text, types if scalar.style is Style.PLAIN else None)


def read_tagged(text: str, tag: str) -> str | None:
    """Return as JSON what one of the tags bool, null, int and float makes of the text. None if it does not fit."""
    if tag == "int" and _IN_ANOTHER_BASE.fullmatch(text):
        return str(int(text, 0))
    value = read_plain(text, {_TAGS[tag]})
    if tag == "float" and type(value) is int and value.bit_length() <= 53:
        value = float(value)
    spelt = json.dumps(value)
    return spelt if _TAGS[tag] in _as_json(spelt)[1] else None


class RepeatedKey(ValueError):
    pass


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object for `json.loads`, which by itself silently keeps the last value of a repeated key."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise RepeatedKey(f"has the key '{key[:100]}' twice")
        found[key] = value
    return found


def read_typed(text: str, types: set[str] | None) -> Any:
    """Read as `read_plain` does, but take JSON for a list or an object.

    Raises ValueError if it is needed and invalid.
    """
    if text.lstrip().startswith(("{", "[", '"') if types is None else ("{", "[")) and types != {"string"}:
        try:
            return json.loads(text, object_pairs_hook=without_repeats)
        except RepeatedKey as error:
            raise ValueError(f"JSON that {error}") from None
        except (ValueError, RecursionError) as error:
            if types and types & {"object", "array"} and "string" not in types:
                raise ValueError(f"not valid JSON: {error}") from None
    return text if not text and types is None else read_plain(text, types)


def read_plain(text: str, types: set[str] | None) -> Any:
    """As JSON would read it, if that is one of the types; else as the first of them that it can be; else as text.

    Without types, booleans and null are read in all the spellings of YAML 1.2.
    """
    if types is None and (text in BOOLEANS or text in NULLS):
        return BOOLEANS.get(text)
    value, kinds = _as_json(text)
    if types is None or types & kinds:
        return value
    if "string" in types:
        return text
    if "boolean" in types and text.lower() in _ANSWERS:
        return _ANSWERS[text.lower()]
    if "null" in types and text.lower() in ("~", "null", "none"):
        return None
    if types & {"integer", "number"} and _NUMBER.fullmatch(text):
        if text.lstrip("+-").isdigit():
            return int(text) if len(text) <= 1000 else text
        if math.isfinite(number := float(text)):
            return int(number) if "number" not in types and number.is_integer() else number
    return value


def _as_json(text: str) -> tuple[Any, set[str]]:
    if text in ("", "null"):
        return None, {"null"}
    if text in ("true", "false"):
        return text == "true", {"boolean"}
    if _JSON_NUMBER.fullmatch(text):
        number = json.loads(text)
        if isinstance(number, int):
            return number, {"integer", "number"}
        if math.isfinite(number):
            return number, {"number"}
    return text, {"string"}
