"""The text of one page, with its fields and annotations at their places."""

from collections import Counter
from contextlib import closing

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from spider_module_documents.pdf.annotations import Annotation, Annotations
from spider_module_documents.pdf.arrangement import aligned, flowing, place
from spider_module_documents.pdf.boxes import Box
from spider_module_documents.pdf.glyphs import Glyph, read_glyphs
from spider_module_documents.pdf.spelling import searchable
from spider_module_documents.pdf.words import Line, Word, line_of

_CAPTION_GLYPHS = 100  # a scanner's or a fax machine's own line has fewer


def read_page(document: pdfium.PdfDocument, index: int, source: Annotations, layout: bool) -> tuple[str, list[str]]:
    """Its text, and what is doubtful about it, in words that follow "3 page(s)"."""
    with closing(document[index]) as page:
        glyphs, has_unknown = read_glyphs(page)
        turns = Counter(glyph.turn for line in glyphs for glyph in line)
        turn = max(turns, key=turns.__getitem__, default=page.get_rotation() // 90)
        if turn * 90 != page.get_rotation():  # PDFium mixes up the lines of text that is not upright
            page.set_rotation(turn * 90)
            glyphs, has_unknown = read_glyphs(page)
        area, count = Box(*page.get_bbox()), sum(map(len, glyphs))
        found = [line for each in glyphs if (line := line_of(each))]
        lines = [line for line in found if line.box.overlaps(area.turned(line.turn))]
        is_scan = count < _CAPTION_GLYPHS and _is_mostly_pictures(page, area)
        annotations = source.on_page(index) if raw.FPDFPage_GetAnnotCount(page) else []
        is_drawn = _draw(page, {each.position for each in annotations if each.is_drawn})
    doubts = {
        "may be scans, whose pictures are not read": is_scan,
        "have a font that does not say which letters it shows, so some text may be wrong": has_unknown,
        "have text beyond their edges, which is left out": len(lines) < len(found),
    }
    drawn = _drawn_lines(document, index, glyphs) if is_drawn else []
    for each in sorted(annotations, key=lambda each: -each.box.turned(turn).top):
        if text := _text_of(each, drawn):
            place(Word(text, each.box.turned(turn), is_added=True), turn, lines, each.is_mark)
    text = searchable(aligned(lines, turn) if layout else flowing(lines)).rstrip()
    if not text:
        return "", ["hold no text and may be scans"]
    return text, [doubt for doubt, applies in doubts.items() if applies]


def _is_mostly_pictures(page: pdfium.PdfPage, area: Box) -> bool:
    # The bounds of a picture within a form object are not the page's, so the outermost object counts.
    outermost = {}
    for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        while each.container:
            each = each.container
        outermost[id(each)] = Box(*each.get_bounds())
    return sum(box.width * box.height for box in outermost.values()) * 2 > area.width * area.height


def _draw(page: pdfium.PdfPage, wanted: set[int]) -> bool:
    """Makes the annotations at these positions part of the page's own content, in memory only."""
    for index in range(raw.FPDFPage_GetAnnotCount(page) if wanted else 0):
        if index not in wanted and (annotation := raw.FPDFPage_GetAnnot(page, index)):
            raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
            raw.FPDFPage_CloseAnnot(annotation)
    return bool(wanted) and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS


def _drawn_lines(document: pdfium.PdfDocument, index: int, before: list[list[Glyph]]) -> list[Line]:
    """Those that the page has gained."""
    known = {glyph for line in before for glyph in line if not glyph.text.isspace()}
    with closing(document[index]) as page:
        glyphs, _ = read_glyphs(page)
    return [line for each in glyphs if (line := line_of([glyph for glyph in each if glyph not in known]))]


def _text_of(annotation: Annotation, drawn: list[Line]) -> str:
    """Takes the words that it shows out of `drawn`."""
    lines = []
    for line in drawn if annotation.is_drawn else ():
        box = annotation.box.turned(line.turn)
        if words := [word for word in line.words if box.holds_centre_of(word.box)]:
            line.words = [word for word in line.words if word not in words]
            lines.append(Line(words, line.turn))
    return flowing(lines) or annotation.text
