"""Finding the expressions in a text, in one pass.

The scanner also refuses the spellings that Python's parser only warns of, because silencing a warning is not
thread-safe, and those that only some versions of Python accept.
"""

import keyword
import re
from collections.abc import Iterator

from .errors import Fault, blame, quote

_TOKEN = re.compile(
    r"""(?P<number>0[xX][0-9a-fA-F_]++|0[oObB][0-9_]++|[0-9][0-9_]*+(?:\.[0-9_]*+)?(?:[eE][-+]?[0-9_]++)?)
        (?P<glued>[A-Za-z_]\w*+)?
      | (?P<word>\w++)?(?P<quote>"{3}|'{3}|["'])
      | \w++
      | (?P<mark>[][(){}:\#])""",
    re.VERBOSE,
)
_IN_TEXT = re.compile(r"""\\.|["']""", re.DOTALL)
_IN_BODY = re.compile(r"\\[^{}]?|[{}\r\n]")
_ESCAPES = "\\'\"abfnrtvxuU\r\n"
_PREFIXES = ("", "r", "f", "u", "rf", "fr")


class _Unclosed(Exception):
    """The end came before the closing brace."""


def scan(text: str, max_characters: int) -> Iterator[tuple[str, str | None]]:
    """Yield each expression's source with the literal text before it, and last the remaining text with None."""
    literal: list[str] = []
    position = 0
    while (opening := text.find("${", position)) >= 0:
        start = opening + 2
        if opening > position and text[opening - 1] == "$":
            literal += text[position:opening], "{"
            position = start
            continue
        limit = min(len(text), start + max_characters + 1)
        try:
            end = _end_of_code(text, start, limit, "}")
        except _Unclosed:
            raise blame(text[start:limit], _unclosed(limit - start, max_characters)) from None
        except (Fault, RecursionError) as error:
            # Where a faulty expression ends can only be guessed.
            rest = text[start:limit].partition("${")[0]
            raise blame(rest.rpartition("}")[0] or rest, error) from None
        yield "".join([*literal, text[position:opening]]), text[start:end]
        literal, position = [], end + 1
    yield "".join([*literal, text[position:]]), None


def _unclosed(characters: int, max_characters: int) -> Fault:
    if characters > max_characters:
        return Fault(
            f"it does not end within the limit of {max_characters:,} characters (expression_characters). "
            "Close it with }, split it into several steps, or raise the limit."
        )
    return Fault("it is never closed. Check its quotes and end it with }, or write $${ for a literal ${.")


def _end_of_code(text: str, position: int, limit: int, enders: str) -> int:
    """Return the place of the first of `enders` outside brackets and quotes."""
    closers: list[str] = []
    while token := _TOKEN.search(text, position, limit):
        position = token.end()
        mark = token["mark"]
        if token["glued"]:
            raise Fault(
                f"{quote(token[0])} is neither a number nor a name. Put text in quotes, and spaces after numbers."
            )
        if token["quote"]:
            position = _end_of_text(text, token, limit)
        elif mark is None:
            continue
        elif mark in enders and not closers:
            return token.start()
        elif mark == "#":
            raise Fault("an expression cannot hold a # comment. Put it outside the expression.")
        elif mark in "([{":
            closers.append(")]}"["([{".index(mark)])
        elif mark != ":":
            if not closers:
                raise Fault(f"its {mark} closes nothing. Check the brackets.")
            if (expected := closers.pop()) != mark:
                raise Fault(f"a {expected} is missing before {mark}. Check the brackets.")
    raise _Unclosed


def _end_of_text(text: str, opening: re.Match[str], limit: int) -> int:
    """Return the place after the quoted text that `opening` starts."""
    word, closing = opening["word"] or "", opening["quote"]
    prefix = "" if keyword.iskeyword(word) else word.lower()
    if prefix not in _PREFIXES:
        raise Fault(f"{quote(word)} cannot stand right before a quote. Check the quotes.")
    for found in _IN_TEXT.finditer(text, opening.end(), limit):
        if text.startswith(closing, found.start(), limit):
            _check_body(text[opening.end() : found.start()], prefix)
            return found.start() + len(closing)
    raise _Unclosed


def _check_body(body: str, prefix: str) -> None:
    position = open_fields = 0
    while found := _IN_BODY.search(body, position):
        position = found.end()
        mark = found[0]
        if open_fields and mark not in "{}":
            raise Fault("a format cannot hold a backslash or a line break. Use format(value, format) instead.")
        if mark[0] == "\\":
            is_known = len(mark) == 2 and mark[1] in _ESCAPES
            if not is_known and ("r" not in prefix or ("f" in prefix and len(mark) == 1)):
                raise Fault(f"{quote(body[found.start() :][:2])} is not an escape. Write \\\\ for a backslash.")
        elif "f" not in prefix or mark not in "{}":
            continue
        elif not open_fields and body.startswith(mark, position):
            position += 1
        elif mark == "}":
            open_fields = max(0, open_fields - 1)
        else:
            position = _end_of_field(body, position)
            open_fields += 1


def _end_of_field(body: str, start: int) -> int:
    try:
        end = _end_of_code(body, start, len(body), ":}")
    except _Unclosed:
        raise Fault("a { in an f-string is never closed. Inside it, use the other kind of quotes.") from None
    if "\\" in body[start:end]:
        raise Fault("the braces of an f-string cannot hold a backslash. Join the parts with + instead.")
    return end
