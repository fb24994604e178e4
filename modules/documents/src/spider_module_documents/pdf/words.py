"""Makes words of a line's characters."""

import unicodedata
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median
from types import MappingProxyType
from typing import NamedTuple

from spider_module_documents.pdf.boxes import Box
from spider_module_documents.pdf.glyphs import Glyph
from spider_module_documents.pdf.spelling import is_right_to_left

# TeX draws an accent as a character of its own, over the letter.
_ACCENTS = MappingProxyType(
    dict(
        zip(
            "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
            "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
            strict=True,
        )
    )
)


class Word(NamedTuple):
    text: str  # from left to right, unless it is added
    box: Box
    is_added: bool = False  # the whole text of a field or an annotation


@dataclass
class Line:
    words: list[Word]
    turn: int

    @property
    def box(self) -> Box:
        """Of the page's own words, if it has some."""
        return Box.around([word.box for word in self.words if not word.is_added] or [self.words[0].box])


def line_of(glyphs: list[Glyph]) -> Line | None:
    is_reversed = is_right_to_left("".join(glyph.text for glyph in glyphs))
    glyphs = _without_letter_spacing(_with_accents(glyphs, is_reversed))
    groups = [list(group) for is_space, group in groupby(glyphs, lambda glyph: glyph.text.isspace()) if not is_space]
    words = [
        Word("".join(glyph.text for glyph in group), Box.around(glyph.box for glyph in group))
        for group in (_from_left(groups) if is_reversed else groups)
    ]
    return Line(words, glyphs[0].turn) if words else None


def _from_left(words: list[list[Glyph]]) -> list[list[Glyph]]:
    """PDFium reorders some text that runs from right to left, and gives its punctuation to the wrong words."""
    numbered = [(glyph, number) for number, word in enumerate(words) for glyph in word]
    # The Arabic lam and alef share a glyph, in which the lam is to the right.
    numbered.sort(key=lambda each: (each[0].box.centre, each[0].text.startswith("\u0644")))
    groups = [[numbered[0][0]]]
    for (last, last_word), (glyph, word) in pairwise(numbered):
        gap = (glyph.box.left - last.box.right) / max(glyph.box.height, 1)
        if last.text[0].isalpha() and glyph.text[0].isalpha():
            is_apart = word != last_word
        else:
            is_apart = gap > (0.12 if word != last_word else 0.2)
        if is_apart:
            groups.append([])
        groups[-1].append(glyph)
    return groups


def _with_accents(glyphs: list[Glyph], is_reversed: bool) -> list[Glyph]:
    """Joins each accent to the letter that it is drawn over."""
    kept: list[Glyph | None] = list(glyphs)
    for index, accent in enumerate(glyphs):
        if not (accent.text in _ACCENTS or (is_reversed and unicodedata.combining(accent.text))):
            continue
        nearby = range(max(index - 200, 0), min(index + 200, len(glyphs)))
        letters = [at for at in nearby if glyphs[at].text.isalpha() and glyphs[at].text not in _ACCENTS]
        at = min(letters, key=lambda at: abs(glyphs[at].box.centre - accent.box.centre), default=None)
        if at is None or not (letter := kept[at]):
            continue
        if accent.text not in _ACCENTS or letter.box.left < accent.box.centre < letter.box.right:
            text = letter.text.replace("ı", "i") + _ACCENTS.get(accent.text, accent.text)
            kept[at], kept[index] = letter._replace(text=text), None
    return [glyph for glyph in kept if glyph]


def _without_letter_spacing(glyphs: list[Glyph]) -> list[Glyph]:
    """Drops the spaces that PDFium sees in `T I T L E`, where most letters stand equally far apart."""
    if sum(glyph.is_guess for glyph in glyphs) < 3:
        return glyphs
    shown = [index for index, glyph in enumerate(glyphs) if not glyph.text.isspace()]
    gaps = {one: glyphs[other].box.left - glyphs[one].box.right for one, other in pairwise(shown)}
    guessed = [index for index in gaps if glyphs[index + 1].is_guess]
    if len(guessed) * 2 <= len(gaps) or sum(glyphs[index].text.isalpha() for index in shown) * 2 <= len(shown):
        return glyphs
    usual, height = median(gaps[index] for index in guessed), glyphs[shown[0]].box.height
    if usual > height * 0.45:  # the cells of a table
        return glyphs
    within = {index + 1 for index in guessed if gaps[index] < usual + height * 0.12}
    return [glyph for index, glyph in enumerate(glyphs) if index not in within]
