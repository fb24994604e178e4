"""`read_pdf` gives what a reader sees: fields, annotations, and letters as they are typed."""

import pytest
from pypdf import PdfWriter
from spider_module_documents import module
from spider_module_documents.pdf import PdfPassword

from spider_sdk import File
from spider_sdk.testing import ActivityFailed, run_activity

FIRST_OTHER = 10  # the number of the first object that a test adds
# The font U shows the letters from `a` on as these characters.
MAPPED = "\ufb01\u00ad\u00a0\u0308\u200b\u00b2שלוםע\ufeb3\ufefc\ufee1\0"
RESOURCES = "/Resources<</Font<</F 5 0 R/U 6 0 R/N 8 0 R>>>>"


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def shown(text, x=20, y=250, font="F"):
    return f"BT /{font} 12 Tf {x} {y} Td ({text}) Tj ET "


def drawing(text):
    return stream(shown(text, 2, 5), f"/Type/XObject/Subtype/Form/BBox[0 0 90 20]{RESOURCES}")


def widget(entries, x=110, y=245, width=90):
    return f"<</Type/Annot/Subtype/Widget/F 4/Rect[{x} {y} {x + width} {y + 20}]{entries}>>"


def mark(state, entries, x=110):
    return widget(f"/AP<</N<</{state} 9 0 R/Off 9 0 R>>>>{entries}", x, width=12)


@pytest.fixture
def pdf(tmp_path):
    """One page. Those of `others` that have a Rect are its annotations, and those with no Parent the form's fields."""

    def make(content, *others, page="", form="", root=""):
        numbered = list(enumerate(others, FIRST_OTHER))
        annotations = " ".join(f"{n} 0 R" for n, each in numbered if "/Rect" in each)
        fields = " ".join(f"{n} 0 R" for n, each in numbered if "/T(" in each and "/Parent" not in each)
        pairs = " ".join(f"<{ord('a') + n:02x}> <{ord(each):04x}>" for n, each in enumerate(MAPPED))
        objects = [
            f"<</Type/Catalog/Pages 2 0 R{root}"
            + (f"/AcroForm<</Fields[{fields}]{form}>>" if form is not None and (fields or form) else "")
            + ">>",
            "<</Type/Pages/Kids[3 0 R]/Count 1>>",
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]/Contents 4 0 R{RESOURCES}/Annots[{annotations}]{page}>>",
            stream(content),
            "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
            "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 7 0 R>>",
            stream(f"1 begincodespacerange <00> <ff> endcodespacerange {len(MAPPED)} beginbfchar {pairs} endbfchar"),
            "<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font/BaseFont/X"
            "/Subtype/CIDFontType2/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>>",
            drawing("4"),
            *others,
        ]
        data, table = "%PDF-1.7\n", ""
        for number, each in enumerate(objects, 1):
            table += f"{len(data):010} 00000 n \n"
            data += f"{number} 0 obj\n{each}\nendobj\n"
        size = len(objects) + 1
        end = f"xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<</Size {size}/Root 1 0 R>>\n"
        (tmp_path / "form.pdf").write_bytes(f"{data}{end}startxref\n{len(data)}\n%%EOF\n".encode("latin-1"))
        return File(tmp_path / "form.pdf")

    return make


def read(file, **inputs):
    return run_activity(module, "read_pdf", {"file": file} | inputs)


def warnings(result):
    return "\n".join(line.text for line in result.logs if line.level == "Warning")


LABELS = shown("Order:") + shown("Thanks", y=200)
RADIOS = [mark("S", "/Parent 12 0 R"), mark("M", "/Parent 12 0 R", 150)]
FIELDS = {
    "text": ([widget("/FT/Tx/T(n)/V(4711)/AP<</N 11 0 R>>"), drawing("4711")], "4711", {"n": "4711"}),
    "no drawing": ([widget("/FT/Tx/T(n)/V(4711)")], "4711", {"n": "4711"}),
    "old drawing": ([widget("/FT/Tx/T(n)/V(new)/AP<</N 11 0 R>>"), drawing("old")], "new", {"n": "new"}),
    "only a drawing": ([widget("/FT/Tx/T(n)/AP<</N 11 0 R>>"), drawing("4711")], "4711", {"n": None}),
    "formatted": (
        [widget("/FT/Tx/T(n)/V(1234.5)/AA<</F<</S/JavaScript/JS(f)>>>>/AP<</N 11 0 R>>"), drawing("1,234.50")],
        "1,234.50",
        {"n": "1234.5"},
    ),
    "Unicode": ([widget("/FT/Tx/T(n)/V<feff0141006f0301>")], "Łó", {"n": "Łó"}),
    "two lines": ([widget("/FT/Tx/Ff 4096/T(n)/V(a\\rb)")], "a\nb", {"n": "a\nb"}),
    "in a stream": ([widget("/FT/Tx/T(n)/V 11 0 R"), stream("long")], "long", {"n": "long"}),
    "empty": ([widget("/FT/Tx/T(n)/V()")], "", {"n": None}),
    "hidden": ([widget("/FT/Tx/T(n)/V(4711)").replace("/F 4", "/F 2")], "", {"n": "4711"}),
    "no widget": (["<</FT/Tx/T(n)/V(4711)>>"], "", {"n": "4711"}),
    "password": ([widget("/FT/Tx/Ff 8192/T(n)/V(sesame)")], "", {}),
    "nested": (
        [widget("/Parent 11 0 R"), "<</T(city)/V(Cork)/Parent 12 0 R/Kids[10 0 R]>>", "<</FT/Tx/T(to)/Kids[11 0 R]>>"],
        "Cork",
        {"to.city": "Cork"},
    ),
    "choice": ([widget("/FT/Ch/Ff 131072/T(n)/V(g)/Opt[[(g)(Green)][(r)(Red)]]")], "Green", {"n": "g"}),
    "choices": ([widget("/FT/Ch/Ff 2097152/T(n)/V[(a)(c)]/Opt[(a)(b)(c)]")], "a, c", {"n": ["a", "c"]}),
    "ticked": ([mark("Ja", "/FT/Btn/T(n)/V/Ja/AS/Ja")], "[x]", {"n": True}),
    "not ticked": ([mark("Ja", "/FT/Btn/T(n)/V/Off/AS/Off")], "[ ]", {"n": False}),
    "ticked with no drawing": ([widget("/FT/Btn/T(n)/V/Yes")], "[x]", {"n": True}),
    "ticked with no value": ([mark("Ja", "/FT/Btn/T(n)/AS/Ja")], "[x]", {"n": True}),
    "radio": ([*RADIOS, "<</FT/Btn/Ff 32768/T(n)/V/M/Kids[10 0 R 11 0 R]>>"], "[ ] [x]", {"n": "M"}),
    "radio as text": ([*RADIOS, "<</FT/Btn/Ff 32768/T(n)/V(/S)/Kids[10 0 R 11 0 R]>>"], "[x] [ ]", {"n": "S"}),
    "no radio": ([*RADIOS, "<</FT/Btn/Ff 32768/T(n)/Kids[10 0 R 11 0 R]>>"], "[ ] [ ]", {"n": None}),
    "radio by position": ([mark("0", "/FT/Btn/Ff 32768/T(n)/V/0/Opt[(Small)]")], "[x]", {"n": "Small"}),
    "signature": ([widget("/FT/Sig/T(n)/AP<</N 11 0 R>>"), drawing("Signed by Ann")], "Signed by Ann", {}),
    "text box": (["<</Subtype/FreeText/Rect[110 245 200 265]/Contents(4711)>>"], "4711", {}),
    "drawn text box": (
        ["<</Subtype/FreeText/Rect[110 245 200 265]/Contents(4711)/AP<</N 11 0 R>>>>", drawing("4711")],
        "4711",
        {},
    ),
    "stamp": (["<</Subtype/Stamp/Rect[110 245 200 265]/Name/x1/AP<</N 11 0 R>>>>", drawing("PAID")], "PAID", {}),
    "named stamp": (["<</Subtype/Stamp/Rect[110 245 200 265]/Name/Approved>>"], "Approved", {}),
    "closed note": (["<</Subtype/Text/Rect[110 245 130 265]/Contents(Ask Lee)>>"], "", {}),
}


@pytest.mark.parametrize("case", FIELDS)
def test_field_or_annotation_is_read_at_its_place(pdf, case):
    objects, text, fields = FIELDS[case]
    result = read(pdf(LABELS, *objects))
    assert result.outputs["text"] == f"Order: {text}".strip() + "\nThanks"
    assert (result.outputs["fields"], warnings(result)) == (fields, "")


def test_fields_of_a_merged_file_that_lost_its_form(pdf):
    outputs = read(pdf(LABELS, widget("/FT/Tx/T(n)/V(4711)"), form=None)).outputs
    assert (outputs["text"], outputs["fields"]) == ("Order: 4711\nThanks", {"n": "4711"})


def test_field_below_its_label_or_within_a_sentence(pdf):
    content = shown("Name") + shown("I order", y=200) + shown("cups.", 210, 200)
    file = pdf(content, widget("/FT/Tx/T(a)/V(Ann)", 20, 224), widget("/FT/Tx/T(b)/V(12)", 110, 195))
    assert read(file).outputs["text"] == "Name\nAnn\nI order 12 cups."
    assert read(file, layout=True).outputs["text"].splitlines()[-1].split("   ")[0] == "I order"
    assert read(file, limit=0).outputs["fields"] == {"a": "Ann", "b": "12"}


def test_fields_of_a_file_with_a_password(pdf):
    file = pdf(LABELS, widget("/FT/Tx/T(n)/V(4711)"))
    writer = PdfWriter(clone_from=file.path)
    writer.encrypt("sésame", algorithm="AES-256")
    writer.write(file.path)
    assert read(file, password=PdfPassword(password="sésame")).outputs["fields"] == {"n": "4711"}


def test_values_over_a_scan_are_read(pdf):
    result = read(pdf("300 0 0 300 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI", widget("/FT/Tx/T(n)/V(4711)")))
    assert result.outputs["text"] == "4711" and "may be scans" in warnings(result)


def test_damaged_or_clashing_fields_are_warned_of(pdf):
    result = read(pdf(LABELS, widget("/FT/Tx/T(n)/Ff(x)/V(1)")))
    assert result.outputs["text"] == "Order:\nThanks" and "form fields or annotations are damaged" in warnings(result)
    twice = pdf(LABELS, widget("/FT/Tx/T(n)/V(1)"), widget("/FT/Tx/T(n)/V(2)", y=195))
    assert "Several fields are named 'n'" in warnings(read(twice))


TEXTS = {
    "ligature": (shown("OFaCE", font="U"), "OFfiCE"),
    "soft hyphen": (shown("INbVOICE 2024b03", font="U"), "INVOICE 2024-03"),
    "no-break and zero-width spaces": (shown("5c000 AeB", font="U"), "5 000 AB"),
    "separate accent": (shown("MUdLLER", font="U"), "MÜLLER"),
    "accent drawn over its letter": ("BT /F 12 Tf 20 250 Td [(M) -110 (\xa8) 443 (uller)] TJ ET", "Müller"),
    "superscript": (shown("5 Mf", font="U"), "5 M²"),
    "bold by drawing twice": (shown("Total 1100") + shown("Total 1100", 20.3), "Total 1100"),
    "kerning": ("BT /F 12 Tf 20 250 Td [(In) -60 (vo) 40 (ice) -300 (4711)] TJ ET", "Invoice 4711"),
    "spaced letters": ("".join(shown(c, 20 + 12 * n) for n, c in enumerate("DUE NOW") if c != " "), "DUE NOW"),
    "digits in cells": ("".join(shown(c, 20 + 11 * n) for n, c in enumerate("12345")), "1 2 3 4 5"),
    "hyphen at a line's end": (shown("AB-") + shown("CD", y=236), "AB-\nCD"),
    "Hebrew": (shown("4711 jhik jihg", font="U"), "שלום עולם 4711"),
    "Hebrew within English": (shown("TO: jhik jihg", font="U"), "TO: שלום עולם"),
    "Hebrew in brackets": (shown("\\(jhik\\) jihg", font="U"), "שלום (עולם)"),
    "raised letters": ("BT /F 12 Tf 20 250 Td (1) Tj /F 7 Tf 7 5 Td (st) Tj /F 12 Tf 9 -5 Td (May) Tj ET", "1st May"),
    "Arabic": (shown("nml", font="U"), "سلام"),
}


@pytest.mark.parametrize("layout", [False, True])
@pytest.mark.parametrize("case", TEXTS)
def test_text_is_spelt_as_it_is_searched_for(pdf, case, layout):
    content, expected = TEXTS[case]
    text = read(pdf(content), layout=layout).outputs["text"]
    assert (" ".join(text.split()) if layout else text) == (" ".join(expected.split()) if layout else expected)


def test_word_that_a_soft_hyphen_breaks_is_whole(pdf):
    assert read(pdf(shown("INb", font="U") + shown("VOICE", y=236))).outputs["text"] == "INVOICE"


@pytest.mark.parametrize(
    ("rotation", "matrix", "corners"),
    [
        (90, "0 1 -1 0 300 0", "35 110 55 200"),
        (180, "-1 0 0 -1 300 300", "100 35 190 55"),
        (270, "0 -1 1 0 0 300", "245 100 265 190"),
        (90, "1 0 0 1 0 0", "110 245 200 265"),
        (0, "0 1 -1 0 300 0", "35 110 55 200"),
        (0, "-1 0 0 -1 300 300", "100 35 190 55"),
    ],
)
def test_rotated_page(pdf, rotation, matrix, corners):
    field = f"<</Subtype/Widget/FT/Tx/T(n)/V(4711)/Rect[{corners}]>>"
    file = pdf(f"{matrix} cm {shown('Order:')}{shown('Thanks', y=236)}", field, page=f"/Rotate {rotation}")
    assert read(file).outputs["text"] == "Order: 4711\nThanks"
    lines = read(file, layout=True).outputs["text"].splitlines()
    assert [line.split() for line in lines] == [["Order:", "4711"], ["Thanks"]]


def test_layout_aligns_columns_however_they_are_drawn(pdf):
    content = shown("Bolt") + shown("Washer M5", y=236) + shown("12", 150) + shown("34", 150, 236)
    first, second = read(pdf(content), layout=True).outputs["text"].splitlines()
    assert first.index("12") == second.index("34") > 12


@pytest.mark.parametrize(
    ("content", "entries", "warning"),
    [
        (LABELS + shown("\\000\\044\\000\\045", y=100, font="N"), {}, "font that does not say which letters it shows"),
        (LABELS + "300 0 0 300 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI", {}, "may be scans"),
        (LABELS + shown("Cut off", y=-50), {}, "text beyond their edges"),
        (LABELS, {"form": "/XFA 4 0 R", "root": "/NeedsRendering true"}, "XFA form"),
        (LABELS, {"form": "/XFA 4 0 R"}, "XFA form"),
    ],
)
def test_what_cannot_be_read_is_named(pdf, content, entries, warning):
    result = read(pdf(content, **entries))
    assert result.outputs["text"].startswith("Order:\nThanks") and warning in warnings(result)


def test_xfa_form_with_no_text_is_refused_by_name(pdf):
    with pytest.raises(ActivityFailed, match="XFA form"):
        read(pdf("", form="/XFA 4 0 R"))
