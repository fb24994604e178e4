"""What is shown on top of a page: form fields, text boxes and stamps."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any, NamedTuple

from pypdf import PdfReader

from spider_module_documents.pdf.boxes import Box
from spider_module_documents.pdf.fields import FieldValue, FormField, entry, fields_below, items, text_of

_HIDDEN = 1 << 1 | 1 << 5  # everywhere, or on screen


class Annotation(NamedTuple):
    position: int  # among those of its page
    box: Box
    text: str
    is_drawn: bool  # the text of its drawing, if that has any, goes before `text`
    is_mark: bool = False  # a check box or a radio button


class Annotations:
    """Reads with pypdf, since PDFium hides a field's parents, and misses a value that no drawing shows."""

    def __init__(self, stream: IO[bytes], password: str, log: logging.Logger) -> None:
        self._stream, self._password, self._log = stream, password, log
        self._has_widgets = self._has_failed = False

    def on_page(self, index: int) -> list[Annotation]:
        found = []
        with self._guarded():
            for position, node in enumerate(items(self._reader.pages[index], "/Annots")):
                self._has_widgets |= entry(node, "/Subtype") == "/Widget"
                if annotation := _annotation(position, node):
                    found.append(annotation)
        return found

    def fields(self, has_form: bool) -> dict[str, FieldValue]:
        """Of the whole file."""
        values: dict[str, FieldValue] = {}
        if not (has_form or self._has_widgets):
            return values
        with self._guarded():
            listed = items(entry(self._reader.root_object, "/AcroForm"), "/Fields")
            # A file that was merged from others often has widgets that its form does not list.
            nodes = (node for page in self._reader.pages for node in items(page, "/Annots"))
            for field in fields_below([*listed, *(node for node in nodes if entry(node, "/Subtype") == "/Widget")]):
                if not (field.has_value and field.name):
                    continue
                if not values.get(field.name):
                    values[field.name] = field.value
                elif field.value and field.value != values[field.name]:
                    self._log.warning("Several fields are named '%s'. `fields` has the first value.", field.name)
        return values

    @cached_property
    def _reader(self) -> PdfReader:
        reader = PdfReader(self._stream)
        if reader.is_encrypted:
            reader.decrypt(self._password)
        return reader

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """PDFium repairs files that pypdf cannot, and their text is still of use."""
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            if not self._has_failed:
                self._log.warning("Its form fields or annotations are damaged, and some may be missing: %.200s", error)
            self._has_failed = True


def _annotation(position: int, node: Any) -> Annotation | None:
    kind, corners = entry(node, "/Subtype"), items(node, "/Rect")
    if len(corners) != 4 or int(entry(node, "/F") or 0) & _HIDDEN:
        return None
    (left, right), (bottom, top) = sorted(map(float, corners[::2])), sorted(map(float, corners[1::2]))
    box, is_drawn = Box(left, bottom, right, top), entry(node, "/AP") is not None
    if kind == "/Widget":
        field = FormField(node)
        if field.is_password or not (box.width and box.height):
            return None
        # A drawing can be older than the value, but only the drawing has the format that a script gave it.
        text = field.shown if field.has_value else ""
        return Annotation(position, box, text, is_drawn and (field.is_formatted or not text), field.is_mark)
    if kind == "/Stamp":
        # A stamp of the user's own has a random name.
        name = text_of(entry(node, "/Name")).removeprefix("SB")
        return Annotation(
            position, box, text_of(entry(node, "/Contents")) or (name if name.isalpha() else ""), is_drawn
        )
    if kind in ("/FreeText", "/Watermark"):
        return Annotation(position, box, text_of(entry(node, "/Contents")), is_drawn)
    return None
