"""`read_pdf`."""

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject
from spider_module_documents import module
from spider_module_documents.pdf import PdfPassword

from spider_sdk import File
from spider_sdk.testing import ActivityFailed, run_activity


def pdf_object(**entries):
    named = {key: NameObject(value) if isinstance(value, str) else value for key, value in entries.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in named.items()})


@pytest.fixture
def pdf(tmp_path):
    """A page per text. After a tab the text goes on further right."""

    def make(*texts, password=None):
        writer = PdfWriter()
        font = pdf_object(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding")
        for text in texts:
            page = writer.add_blank_page(595, 842)
            if text:
                shown = " 200 0 Td ".join(f"({part}) Tj" for part in text.split("\t"))
                content = DecodedStreamObject()
                content.set_data(f"BT /F 12 Tf 50 700 Td {shown} ET".encode("cp1252"))
                page.update(pdf_object(Resources=pdf_object(Font=pdf_object(F=font))))
                page.replace_contents(content)
        if password is not None:
            writer.encrypt(password, "owner", algorithm="AES-256")
        writer.write(tmp_path / "invoice.pdf")
        return File(tmp_path / "invoice.pdf")

    return make


def read(file, **inputs):
    return run_activity(module, "read_pdf", {"file": file} | inputs)


def test_text_of_all_pages_or_some(pdf):
    file = pdf("Müller", "", "5 €")
    result = read(file)
    assert result.outputs == {"text": "Müller\n\n\n\n5 €", "pages": ["Müller", "", "5 €"], "total": 3, "fields": {}}
    assert "the first is page 2" in result.logs[0].text
    assert read(file, offset=2, limit=1).outputs == {"text": "5 €", "pages": ["5 €"], "total": 3, "fields": {}}


def test_layout_keeps_columns_apart(pdf):
    assert "Bolt     " in read(pdf("Bolt\t12", ""), layout=True).outputs["text"]


def test_password(pdf):
    assert read(pdf("Open", password="")).outputs["text"] == "Open"
    file = pdf("Closed", password="sesame")
    assert read(file, password=PdfPassword(password="sesame")).outputs["text"] == "Closed"
    with pytest.raises(ActivityFailed, match="It needs a password"):
        read(file)
    with pytest.raises(ActivityFailed, match="does not open it"):
        read(file, password=PdfPassword(password="barley"))


def test_scan_is_not_taken_for_an_empty_text(pdf):
    with pytest.raises(ActivityFailed, match="may be a scan") as failure:
        read(pdf(""))
    assert failure.value.code == "no_text"


@pytest.mark.parametrize("size", [0, 200])
def test_damaged_file(pdf, size):
    file = pdf("Text")
    file.path.write_bytes(file.path.read_bytes()[:size])
    with pytest.raises(ActivityFailed, match=r"^invoice\.pdf: It is not a PDF, or it is damaged"):
        read(file)
