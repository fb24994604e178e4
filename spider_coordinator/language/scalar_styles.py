"""Writes a text in the style of the YAML scalar that it replaces: its quotes or its block, and its line breaks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from spider_coordinator.language.alignment import counterparts
from spider_coordinator.language.document import Unreadable
from spider_coordinator.language.parser import NO_LIMITS, read_document
from spider_coordinator.language.serializer import Leaf, content_of, double_quoted

_HEADER = re.compile(r"([|>])([+-]?)([1-9]?)([+-]?)(.*)")
_SPACE = re.compile(r"([ \t\n]+)")
# YAML reads one line break between two lines of words as a space, so a real one takes an empty line more.
_BEFORE_FOLD = re.compile(r"^[^ \t\n].*\n(?=\n*[^ \t\n])", re.MULTILINE)


class Surroundings(NamedTuple):
    """What decides how a value can be written."""

    in_flow: bool  # it is inside brackets
    indent: int = 0  # of its key or its dash


def restyled(old: str, text: str, around: Surroundings, ends_file: bool = False) -> str | None:
    """Return the text written like `old`, which is a scalar as it was typed. None if that style cannot say it."""
    endings = ("\n", "") if ends_file else ("\n",)
    spellings = _as_block(old, text, around.indent) if old.startswith(("|", ">")) else _as_line(old, text)
    return next((each for each in spellings if any(says(each + end, text, around) for end in endings)), None)


def says(typed: str, text: str, around: Surroundings) -> bool:
    """Whether YAML reads what is typed as this text, with nothing to warn of."""
    sample = f"{{key: {typed}}}" if around.in_flow else f"{' ' * around.indent}key: {typed}"
    with suppress(Unreadable):
        document = read_document(sample, "yaml", NO_LIMITS)
        return not document.warnings and content_of(document.root) == {"key": Leaf(text, True)}
    return False


def _as_block(old: str, text: str, indent: int) -> Iterator[str]:
    header, _, old_body = old.partition("\n")
    if not text.strip() or not (parts := _HEADER.fullmatch(header)):
        return
    kind, depth, chomping, comment = parts[1], parts[3], parts[2] + parts[4], parts[5]
    margin = indent + int(depth) if depth else _margin(old_body) or indent + 2
    lines = (_BEFORE_FOLD.sub("\\g<0>\n", text) if kind == ">" else text).removesuffix("\n")
    body = "\n".join(line and " " * margin + line for line in lines.split("\n"))
    for each in (_refolded(old_body, body), body) if kind == ">" else (body,):
        yield f"{header}\n{each}"
        for new_depth in dict.fromkeys((depth, str(margin - indent))):
            for new_chomping in dict.fromkeys((chomping, "-", "", "+")):
                yield f"{kind}{new_depth}{new_chomping}{comment}\n{each}"


def _as_line(old: str, text: str) -> Iterator[str]:
    if old.startswith('"'):
        line = double_quoted(text)
    else:
        line = "'" + text.replace("'", "''") + "'" if old.startswith("'") else text
    if "\n" in old:
        margin = " " * _margin(old.partition("\n")[2])
        line = re.sub("\n+", f"\n\\g<0>{margin}", line)
        yield _refolded(old, line)
    if "\n" in old or "\n" not in line:
        yield line


def _margin(lines: str) -> int:
    return len(match[1]) if (match := re.search(r"^( *)[^ \n]", lines, re.MULTILINE)) else 0


def _refolded(old: str, new: str) -> str:
    """Break the new lines between the same words as the old."""
    was, now = _SPACE.split(old), _SPACE.split(new)  # words, with the space between them at the odd indexes
    done = 0
    for new_word, old_word in counterparts(was[::2], now[::2]).items():
        folds = [space for space in was[2 * done + 1 : 2 * old_word : 2] if space.count("\n") == 1]
        if folds and new_word and now[2 * new_word - 1] == " ":
            now[2 * new_word - 1] = folds[-1]
        done = old_word
    return "".join(now)
