"""Reads PDF invoices, with PyPDF2 3. It has no `stamp`, so it is a new major: nodes that stamp stay on 1.x."""

import datetime
from collections.abc import Callable
from typing import Annotated, TypeVar

import PyPDF2
from pydantic import BaseModel, Field

from spider_module_invoices.fields import Unclear, find_date, find_number, find_total
from spider_sdk import ActivityError, Context, File, Module

T = TypeVar("T")
module = Module(title="Invoices", icon="🧾", categories=["Documents"], sdk=">=1.0,<2")


class Invoice(BaseModel):
    """What cannot be read with confidence is null, and the log has a warning that says why."""

    number: str | None = None
    date: datetime.date | None = None
    total: float | None = Field(default=None, description="With tax, in the invoice's own currency")
    pages: int


class Pages(BaseModel):
    pages: int
    without_text: int = Field(description="How many of them have no text layer")


@module.activity(title="Count the pages")
def count_pages(invoice: Annotated[File, Field(description="A PDF")]) -> Pages:
    """Count the pages of an invoice."""
    texts = _texts(invoice)
    return Pages(pages=len(texts), without_text=sum(not text.strip() for text in texts))


@module.activity(title="Read an invoice")
def read(ctx: Context, invoice: Annotated[File, Field(description="A PDF with a text layer")]) -> Invoice:
    """Read the number, date and total of an invoice in English, German or French."""
    ctx.log.info("Reading %s with PyPDF2 %s", invoice.name, PyPDF2.__version__)
    pages = _texts(invoice)
    lines = [line.strip() for page in pages for line in page.splitlines() if line.strip()]
    if not lines:
        ctx.log.warning("%s has no text layer. A scan needs text recognition (OCR) first.", invoice.name)
        return Invoice(pages=len(pages))
    if unread := [str(number) for number, text in enumerate(pages, 1) if not text.strip()]:
        ctx.log.warning("These pages have no text layer, and were not read: %s", ", ".join(unread))

    def found(what: str, find: Callable[[list[str]], T]) -> T | None:
        try:
            return find(lines)
        except Unclear as reason:
            ctx.log.warning("The %s was not read: %s.", what, reason)
            return None

    return Invoice(
        number=found("number", find_number),
        date=found("date", find_date),
        total=found("total", find_total),
        pages=len(pages),
    )


def _texts(invoice: File) -> list[str]:
    with invoice.path.open("rb") as file:
        if b"%PDF-" not in file.read(1024):
            raise ActivityError(f"{invoice.name} is not a PDF.", code="not-a-pdf", final=True)
        try:
            reader = PyPDF2.PdfReader(file)
            # Many invoices are protected only against changes, and open with an empty password.
            if not reader.is_encrypted or reader.decrypt(""):
                return [page.extract_text() for page in reader.pages]
        except Exception as error:  # PyPDF2 raises all kinds for a file that it cannot parse
            raise ActivityError(f"{invoice.name} cannot be read: {error}", code="damaged", final=True) from None
    raise ActivityError(f"{invoice.name} needs a password. Save a copy without one.", code="password", final=True)
