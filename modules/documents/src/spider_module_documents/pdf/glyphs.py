"""The characters of a page, from PDFium, which drops text that is drawn twice and finds the spaces and line ends."""

import ctypes
import math
import sys
from contextlib import closing
from typing import NamedTuple

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from spider_module_documents.pdf.boxes import Box

_SOFT_HYPHEN = "\u00ad"
_LINE_END_HYPHEN = 2  # PDFium's code for a hyphen of either kind, with the line end after it


class Glyph(NamedTuple):
    text: str
    box: Box  # on the page turned so that the line is upright
    turn: int  # in quarters
    is_guess: bool  # a space that PDFium puts in a gap


def read_glyphs(page: pdfium.PdfPage) -> tuple[list[list[Glyph]], bool]:
    """By line, in the order in which they are drawn; and whether a font leaves the meaning of some unknown."""
    lines: list[list[Glyph]] = [[]]
    rectangle, matrix, turn, has_unknown, hyphens = raw.FS_RECTF(), raw.FS_MATRIX(), 0, False, []
    with closing(page.get_textpage()) as text_page:
        handle = text_page.raw
        for index in range(text_page.count_chars()):
            code = raw.FPDFText_GetUnicode(handle, index)
            is_guess = code in (10, 13, 32) and raw.FPDFText_IsGenerated(handle, index) == 1
            if is_guess and code != 32:
                lines += [[]] if lines[-1] else []
                continue
            if not lines[-1] and raw.FPDFText_GetMatrix(handle, index, matrix):
                turn = round(math.atan2(matrix.b, matrix.a) / math.pi * 2) % 4
            has_unknown = has_unknown or code == 0xFFFD or raw.FPDFText_HasUnicodeMapError(handle, index) == 1
            raw.FPDFText_GetLooseCharBox(handle, index, rectangle)
            box = Box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
            text = chr(code) if code <= sys.maxunicode else "\ufffd"
            lines[-1].append(Glyph(text, box.turned(turn) if turn else box, turn, is_guess))
            if code == _LINE_END_HYPHEN and raw.FPDFText_IsHyphen(handle, index) == 1:
                hyphens.append((lines[-1], raw.FPDFText_GetTextObject(handle, index)))
                lines.append([])
    soft = _end_in_soft_hyphen(page, [drawing for _, drawing in hyphens])
    for (line, _), is_soft in zip(hyphens, soft, strict=True):
        line[-1] = line[-1]._replace(text=_SOFT_HYPHEN if is_soft else "-")
    return _rejoined(lines), has_unknown


def _rejoined(lines: list[list[Glyph]]) -> list[list[Glyph]]:
    """PDFium ends a line after a raised or lowered character, as in `1st March`."""
    joined: list[list[Glyph]] = []
    for line in filter(None, lines):
        if joined and (last := joined[-1][-1]).turn == line[0].turn and last.box.is_level_with(line[0].box):
            gap = (line[0].box.left - last.box.right) / max(line[0].box.height, 1)
            if -0.3 < gap < 1:
                joined[-1] += [last._replace(text=" ", is_guess=True), *line] if gap > 0.15 else line
                continue
        joined.append(line)
    return joined


def _end_in_soft_hyphen(page: pdfium.PdfPage, drawings: list[ctypes.c_void_p]) -> list[bool]:
    """For each of these text objects. PDFium shows the real character only when no other text follows."""
    others = [each.raw for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT])] if drawings else []
    for each in others:
        raw.FPDFPageObj_SetIsActive(each, False)
    soft = []
    for each in drawings:
        raw.FPDFPageObj_SetIsActive(each, True)
        with closing(page.get_textpage()) as alone:
            soft.append(alone.get_text_range().rstrip().endswith(_SOFT_HYPHEN))
        raw.FPDFPageObj_SetIsActive(each, False)
    for each in others:
        raw.FPDFPageObj_SetIsActive(each, True)
    return soft
