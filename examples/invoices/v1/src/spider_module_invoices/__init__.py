"""Stamps PDF invoices. It uses PyPDF2's old API (PdfFileReader, getPage), which PyPDF2 3 removed."""

import io
import re
from pathlib import Path
from typing import Annotated

import PyPDF2
from pydantic import BaseModel, Field
from PyPDF2.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject, readObject

from spider_sdk import ActivityError, Context, File, Module

module = Module(title="Invoices", icon="🧾", categories=["Documents"], sdk=">=1.0,<2")


class Copy(BaseModel):
    file: File
    stamped: bool = Field(description="False if the PDF is protected or damaged, and so was copied as it is")


class Pages(BaseModel):
    pages: int
    title: str | None = Field(description="The title in the PDF's properties")


@module.activity(title="Count the pages")
def count_pages(invoice: Annotated[File, Field(description="A PDF")]) -> Pages:
    """Count the pages of an invoice."""
    try:
        reader = PyPDF2.PdfFileReader(io.BytesIO(invoice.path.read_bytes()), strict=False, overwriteWarnings=False)
        return Pages(pages=reader.getNumPages(), title=getattr(reader.getDocumentInfo(), "title", None))
    except Exception as error:  # PyPDF2 raises all kinds for a file that it cannot parse
        raise ActivityError(f"{invoice.name} cannot be read: {error}", code="damaged", final=True) from None


@module.activity(title="Stamp an invoice")
def stamp(
    ctx: Context,
    invoice: Annotated[File, Field(description="A PDF")],
    text: Annotated[str, Field(min_length=1, max_length=80, description="One line, in Western European letters")],
    name: Annotated[str, Field(description="The copy's file name, without .pdf")] = "invoice",
) -> Copy:
    """Make a copy of an invoice, with a stamp on its first page."""
    ctx.log.info("Stamping %s with PyPDF2 %s", invoice.name, PyPDF2.__version__)
    content = invoice.path.read_bytes()
    if b"%PDF-" not in content[:1024]:
        raise ActivityError(f"{invoice.name} is not a PDF.", code="not-a-pdf", final=True)
    copy = ctx.folder / "copy.pdf"
    name = re.sub(r"[^\w.-]+", "-", name)[:100] + ".pdf"
    try:
        _write_stamped(content, text, copy)
    except Exception as error:  # PyPDF2 raises all kinds for a file that it cannot parse
        ctx.log.warning("%s is copied without a stamp: %s", invoice.name, error)
        return Copy(file=File(invoice.path, name), stamped=False)
    return Copy(file=File(copy, name), stamped=True)


def _write_stamped(content: bytes, text: str, target: Path) -> None:
    reader = PyPDF2.PdfFileReader(io.BytesIO(content), strict=False, overwriteWarnings=False)
    if reader.isEncrypted:
        raise ValueError("it is protected against changes")
    page = reader.getPage(0)
    corners = [float(number.getObject()) for number in page.cropBox]
    mark = _annotation(text, right=max(corners[0::2]) - 20, top=max(corners[1::2]) - 15)
    others = page.get("/Annots", ArrayObject()).getObject()
    page[NameObject("/Annots")] = ArrayObject([*others, mark])
    writer = PyPDF2.PdfFileWriter()
    writer.appendPagesFromReader(reader)
    with target.open("wb") as file:
        writer.write(file)


def _annotation(text: str, right: float, top: float) -> DictionaryObject:
    """Red text in a frame. As an annotation it leaves the page's own drawing untouched."""
    width, height = 6 * len(text) + 12, 20
    letters = text.encode("cp1252", "replace").hex()
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Courier-Bold /Encoding /WinAnsiEncoding >>"
    drawing = DecodedStreamObject()
    drawing.update(_parse(f"/Subtype /Form /BBox [0 0 {width} {height}] /Resources << /Font << /F {font} >> >>"))
    frame = f"0.8 0 0 RG 1 1 {width - 2} {height - 2} re S"
    drawing.setData(f"{frame} 0.8 0 0 rg BT /F 10 Tf 6 7 Td <{letters}> Tj ET".encode())
    place = f"{right - width:.1f} {top - height:.1f} {right:.1f} {top:.1f}"
    mark = _parse(f"/Type /Annot /Subtype /Stamp /F 4 /Rect [{place}] /Contents <{letters}>")
    mark[NameObject("/AP")] = DictionaryObject({NameObject("/N"): drawing})
    return mark


def _parse(entries: str) -> DictionaryObject:
    return readObject(io.BytesIO(f"<< {entries} >>".encode()), None)
