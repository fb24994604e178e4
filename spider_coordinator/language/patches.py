"""Replacements in a text, which are gathered by their offsets in the original and then made together."""

import re

GAP = "\0"  # stands where text was taken out, until the white space around it is tidied; no file can hold one


class Patches:
    def __init__(self, text: str, line_break: str) -> None:
        self._text, self._line_break = text, line_break
        self._patches: list[tuple[int, int, str]] = []

    def replace(self, start: int, end: int, new: str) -> None:
        self._patches.append((start, end, new.replace("\n", self._line_break)))

    def insert(self, at: int, new: str) -> None:
        """Several insertions at one offset come out in the order of the calls."""
        if new:
            self.replace(at, at, new)

    def result(self, start: int = 0, end: int | None = None) -> str:
        """Return the text between the offsets, which must take in all the patches."""
        pieces, done = [], start
        for first, last, new in sorted(self._patches, key=lambda patch: patch[:2]):
            pieces += [self._text[done:first], new]
            done = last
        lines = re.split("(?<=\n)|(?<=\r)(?!\n)", "".join([*pieces, self._text[done:end]]))
        return "".join(_tidied(line) if GAP in line else line for line in lines)


def _tidied(line: str) -> str:
    if not line.replace(GAP, "").strip():
        return ""
    first, *pieces = line.split(GAP)
    kept, has_text = [first], bool(first.strip())
    for piece in pieces:
        if has_text and piece.lstrip(" \t").startswith(("}", "]", "\r", "\n")):
            while not (last := kept.pop().rstrip(" \t")):
                pass
            kept += [last, piece]
        else:
            kept.append(piece.lstrip(" \t"))
        has_text = has_text or bool(piece.strip())
    return "".join(kept) if pieces[-1].strip(" \t") else "".join(kept).rstrip(" \t")
