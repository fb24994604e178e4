"""`read_table` on workbooks of each format. LibreOffice saved those in the folder `workbooks`, from one sheet."""

import io
import re
import struct
import zipfile
from pathlib import Path

import pytest
from spider_module_documents import module

from spider_sdk import File
from spider_sdk.testing import ActivityFailed, run_activity

XLSX, XLS, ODS = ((Path(__file__).parent / f"workbooks/orders.{each}").read_bytes() for each in ("xlsx", "xls", "ods"))
NAMES = ["order", "code", "position", "price", "day", "took", "paid"]
ROWS = [
    dict(zip(NAMES, ["A", "007", "1.1", 0.3, "2024-03-15", "36:00:00", True], strict=True)),
    dict(zip(NAMES, ["A", "120", "1.10", "#DIV/0!", "1899-12-01", "00:05:00", False], strict=True)),
]
SHEET, OTHER_SHEET = "xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@pytest.fixture
def run(tmp_path):
    def run(content, **inputs):
        (tmp_path / "wrong.csv").write_bytes(content)
        return run_activity(module, "read_table", {"file": File(tmp_path / "wrong.csv")} | inputs)

    return run


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def parts(book):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(book, part, pattern, replacement):
    members = parts(book)
    members[part], count = re.subn(pattern.encode(), replacement.encode(), members[part])
    assert count
    return zipped(members)


def replaced(book, old, new):
    """In the names and contents of all parts."""
    members = parts(book).items()
    return zipped({name.replace(old, new): data.replace(old.encode(), new.encode()) for name, data in members})


def with_cells(*cells, book=XLSX):
    """A sheet with the one column `v`."""
    rows = ['t="inlineStr"><is><t>v</t></is>', *cells]
    xml = "".join(f'<row r="{n}"><c r="A{n}" {cell}</c></row>' for n, cell in enumerate(rows, 1))
    return edited(book, SHEET, "<sheetData>.*</mergeCells>", f"<sheetData>{xml}</sheetData>")


def record(kind, data=b""):
    return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(data)]) + data


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def xlsb(rows_above=0, last_column=7):
    """The same sheet, since only Excel saves this format."""

    def cell(column, value):
        kind, style, data = 6, 0, None
        if isinstance(value, tuple):
            kind, style, data = value
        return record(kind, struct.pack("<II", column, style) + (data or wide(value)))

    def number(value, style=0):
        return 5, style, struct.pack("<d", value)

    small_seven, error = (2, 1, struct.pack("<I", 7 << 2 | 2)), (3, 0, b"\7")
    lines = [
        NAMES,
        [(7, 0, bytes(4)), small_seven, "1.1", number(0.3), number(45366, 2), number(1.5, 3), (4, 0, b"\1")],
        [None, number(120, 1), "1.10", error, number(-29, 2), number(5 / 1440, 3), (4, 0, b"\0")],
    ]
    sheet = record(129) + record(148, struct.pack("<4I", 2, 4, 1, 7)) + record(145)
    for row, line in enumerate(lines, 2):
        sheet += record(0, struct.pack("<I", row + rows_above) + bytes(21))
        sheet += b"".join(cell(at, each) for at, each in zip([*range(1, 7), last_column], line, strict=True) if each)
    merged = record(177, struct.pack("<I", 1)) + record(176, struct.pack("<4I", 3, 4, 1, 1)) + record(178)
    formats = record(615, struct.pack("<I", 1)) + record(44, struct.pack("<H", 164) + wide("000")) + record(616)
    styles = b"".join(record(47, struct.pack("<HH", 0, key) + bytes(12)) for key in (0, 164, 14, 46))
    sheets = record(143) + record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("Orders")) + record(144)
    link = '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format(LINKS, "officeDocument", "xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": link.format(LINKS, "worksheet", "worksheets/sheet1.bin"),
            "xl/workbook.bin": record(131) + record(153, bytes(12)) + sheets + record(157, bytes(26)) + record(132),
            "xl/styles.bin": formats + record(617, struct.pack("<I", 4)) + styles + record(618),
            "xl/sharedStrings.bin": record(159, struct.pack("<II", 1, 1)) + record(19, b"\0" + wide("A")) + record(160),
            "xl/worksheets/sheet1.bin": sheet + record(146) + merged + record(130),
        }
    )


STRICT = replaced(
    replaced(XLSX, "schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
    LINKS,
    "http://purl.oclc.org/ooxml/officeDocument/relationships",
)
SAVED_AS = {
    "xlsx": XLSX,
    "xls": XLS,
    "ods": ODS,
    "xlsb": xlsb(),
    "Strict": STRICT,
    "a style that is not in the standard": edited(XLSX, "xl/styles.xml", 'patternType="none"', 'patternType="odd"'),
    "no content types": zipped({name: data for name, data in parts(XLSX).items() if "Content_Types" not in name}),
    "backslashes": zipped({name.replace("/", "\\"): data for name, data in parts(XLSX).items()}),
    "other name of the workbook": replaced(XLSX, "workbook.xml", "book.xml"),
    "other name of the texts": replaced(XLSX, "sharedStrings.xml", "texts.xml"),
    "other name of the styles": replaced(XLSX, "styles.xml", "looks.xml"),
    "UTF-16": zipped(parts(XLSX) | {SHEET: parts(XLSX)[SHEET].decode().replace("UTF-8", "UTF-16").encode("utf-16")}),
    "prefixes": edited(edited(XLSX, SHEET, r"<(/?)(?=\w)", r"<\1x:"), SHEET, "xmlns=", "xmlns:x="),
    "indented": edited(XLSX, SHEET, "><", ">\n  <"),
    "cells that do not say where they are": edited(XLSX, SHEET, ' r="[C-H]\\d"', ""),
    "a far cell that has only a style": edited(
        XLSX, SHEET, "</sheetData>", '<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_workbook_gives_the_same_rows_in_any_format(run, form):
    result = run(SAVED_AS[form])
    assert repr(result.outputs["rows"]) == repr(ROWS)
    assert any("Row 5, column 'price': '#DIV/0!' is not a number" in line.text for line in result.logs)


@pytest.mark.parametrize("form", ["xlsx", "xls", "ods"])
def test_hidden_sheet_is_read_by_name(run, form):
    assert run(SAVED_AS[form], sheet="lookup").outputs["rows"] == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('t="d"><v>2024-03-15T14:29:59.99999979045242400</v>', "2024-03-15T14:30:00"),
        ('t="d"><v>2024-03-15T00:00:00.000Z</v>', "2024-03-15"),
        ('t="d"><v>09:05:00</v>', "09:05"),
        ('t="d"><v>PT36H30M</v>', "36:30"),
        ('t="e"><v>#SPILL!</v>', "#SPILL!"),
        ("><v>12345678901234567891</v>", 12345678901234567891),
        ("><v>NaN</v>", "nan"),
        ("><f>1-1</f><v>0</v>", 0),
    ],
)
def test_values_as_programs_store_them(run, cell, expected):
    assert run(with_cells(cell), header_row=1).outputs["rows"] == [{"v": expected}]


def test_error_far_down_a_long_sheet_is_kept(run):
    rows = run(with_cells(*["><v>1</v>"] * 4000, 't="e"><v>#N/A</v>', "><v>2</v>"), offset=3999).outputs["rows"]
    assert rows == [{"v": 1}, {"v": "#N/A"}, {"v": 2}]


def test_zero_that_stands_in_for_a_result_is_refused(run):
    book = edited(XLSX, "xl/workbook.xml", "<calcPr ", '<calcPr fullCalcOnLoad="1" ')
    with pytest.raises(ActivityFailed, match="Cell A3 of sheet 'Orders' has a formula that was never calculated"):
        run(with_cells("><v>1</v>", "><f>A2</f><v>0</v>", book=book))
    assert run(with_cells("><f>0</f><v>0</v>", "><f>1</f><v>1</v>", book=book)).outputs["rows"] == [{"v": 0}, {"v": 1}]
    zeros = edited(book, SHEET, "</f><v>[^<]*", "</f><v>0")
    assert run(zeros, columns=["code"]).outputs["rows"] == [{"code": "007"}, {"code": "120"}]


FAR_ROW = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
LONG_TEXT = edited(XLSX, "xl/sharedStrings.xml", ">order<", f">{'x' * 30_000}<")
REFUSED = {
    "far cell": (edited(XLSX, SHEET, "</sheetData>", FAR_ROW), "reaches row 1,048,576 and column XFD"),
    "far cell in xlsb": (xlsb(rows_above=1_000_000, last_column=200), "past the limit of 20,000,000 cells"),
    "repeated cells in ods": (
        edited(ODS, "content.xml", 'number-rows-repeated="2"', 'number-rows-repeated="9000000"'),
        "past the limit of 20,000,000 cells",
    ),
    "one long text in many cells": (with_cells(*['t="s"><v>0</v>'] * 18_000, book=LONG_TEXT), "characters"),
    "formula without a result in ods": (
        edited(ODS, "content.xml", r'(formula="of:=1/0")[^>]*>.*?</table:table-cell>', r"\1/>"),
        "Cell E5 of sheet 'Orders' has a formula that was never calculated",
    ),
    "password in ods": (
        edited(ODS, "META-INF/manifest.xml", "</manifest:manifest>", "<manifest:encryption-data/></manifest:manifest>"),
        "It has a password",
    ),
    "password in xlsx": (
        XLS.replace(
            "Workbook".encode("utf-16-le").ljust(64, b"\0") + b"\x12",
            "EncryptedPackage".encode("utf-16-le").ljust(64, b"\0") + b"\x22",
        ),
        "It has a password",
    ),
    "missing sheet": (zipped({name: data for name, data in parts(XLSX).items() if name != SHEET}), "are missing"),
    "xls cut short": (XLS[:2000], "damaged"),
    "text document": (zipped({"word/document.xml": "<document/>"}), "archive or a document"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_workbook_is_refused_with_its_cause(run, case):
    content, message = REFUSED[case]
    with pytest.raises(ActivityFailed, match=re.escape(message)) as failure:
        run(content)
    assert failure.value.final


def test_small_file_that_unpacks_to_a_large_one_is_refused(run):
    with pytest.raises(ActivityFailed, match="more than 200 times as large") as failure:
        run(zipped(parts(XLSX) | {SHEET: parts(XLSX)[SHEET] + b" " * (33 << 20)}))
    assert failure.value.code == "too_large"


def test_xls_whose_sectors_form_a_circle_does_not_hang(run):
    table = 512 * (1 + struct.unpack_from("<I", XLS, 60)[0])  # where each small sector names its successor
    with pytest.raises(ActivityFailed, match="damaged"):
        run(XLS[: table + 16] + bytes(4) + XLS[table + 20 :])


def test_far_cell_on_another_sheet_does_no_harm(run):
    book = edited(edited(XLSX, OTHER_SHEET, "</sheetData>", FAR_ROW), "xl/workbook.xml", '"hidden"', '"visible"')
    assert run(book, columns=NAMES).outputs["rows"] == ROWS
