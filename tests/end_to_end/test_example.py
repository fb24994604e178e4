"""examples/invoices, through a real coordinator and agent."""

import runpy
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from tests.docs.checkout import fresh_checkout, git
from tests.harness.commands import ROOT, spider
from tests.harness.fleet import Fleet
from tests.harness.projects import pack

EXAMPLE = ROOT / "examples/invoices"
PROCESS = (EXAMPLE / "process.yaml").read_text()
SAMPLE = (EXAMPLE / "sample.pdf").read_bytes()
_maker = runpy.run_path(str(EXAMPLE / "make_sample.py"))
make_pdf = _maker["make_pdf"]


def release(folder, major, version):
    project = shutil.copytree(EXAMPLE / f"v{major}", folder / version)
    settings = project / "pyproject.toml"
    settings.write_text(settings.read_text().replace(f'version = "{major}.0.0"', f'version = "{version}"'))
    return pack(project)


def equip(fleet, wheels):
    for wheel in wheels:
        fleet.release(wheel)
    fleet.add_agent()
    fleet.publish(PROCESS)
    return fleet


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("invoices")
    return [release(folder, 1, "1.0.0"), release(folder, 2, "2.0.0")]


@pytest.fixture(scope="module")
def office(tmp_path_factory, wheels):
    with closing(Fleet(tmp_path_factory.mktemp("office"))) as fleet:
        yield equip(fleet, wheels)


def file_invoice(fleet, content, name="mine.pdf"):
    return fleet.start("file-invoice", invoice=fleet.post("files", data=content, name=name))


def where(run):
    """The agent and release of the nodes that read and stamp."""
    return [(each["agent"], each["release"]) for node in ("read", "stamp") for each in run.node(node)["attempts"]]


def fields(run):
    variables = run["variables"]
    return variables["invoice_number"], variables["invoice_date"], variables["total"]


def copy_of(run):
    return run.api.request("GET", f"files/{run['variables']['copy']['id']}").content


def warnings(run):
    return "\n".join(run.texts(level="Warning"))


def test_sample_is_what_its_script_makes():
    assert make_pdf(_maker["SAMPLE"]) == SAMPLE


def test_one_run_uses_both_majors_on_one_agent(office):
    run = file_invoice(office, SAMPLE, "Rechnung März.pdf").succeeds()
    assert where(run) == [("one", "2.0.0"), ("one", "1.0.0")]
    assert run.texts(level="Information") == [
        "Reading Rechnung März.pdf with PyPDF2 3.0.1",
        "Stamping Rechnung März.pdf with PyPDF2 1.27.12",
        "Filed Rechnung März.pdf as invoice-IW-2026-0042.pdf. Its total is 1,234.56.",
    ]
    assert fields(run) == ("IW-2026-0042", "2026-03-12", 1234.56)
    assert warnings(run) == ""
    assert b"TOTAL 1234.56".hex().encode() in copy_of(run)


def test_both_majors_count_pages(office):
    office.publish("""
process: count-pages
parameters: {invoice: {type: file}}
nodes:
  - {id: old, activity: invoices/count_pages@1, inputs: {invoice: "${invoice}"}, outputs: {old: pages}}
  - id: new
    activity: invoices/count_pages@2
    inputs: {invoice: "${invoice}"}
    outputs: {new: pages, bare: without_text}
""")
    invoice = office.post("files", data=make_pdf("Invoice no. 7", "", "Total 9.99"), name="three.pdf")
    variables = office.start("count-pages", invoice=invoice).succeeds()["variables"]
    assert (variables["old"], variables["new"], variables["bare"]) == (3, 3, 1)


@pytest.mark.full
def test_newer_minor_moves_the_next_run_and_new_major_moves_nothing(new_fleet, wheels, tmp_path):
    fleet = equip(new_fleet(), wheels)
    assert where(file_invoice(fleet, SAMPLE).succeeds()) == [("one", "2.0.0"), ("one", "1.0.0")]
    fleet.release(release(tmp_path, 1, "1.1.0"))
    assert where(file_invoice(fleet, SAMPLE).succeeds()) == [("one", "2.0.0"), ("one", "1.1.0")]
    fleet.release(release(tmp_path, 2, "3.0.0"))
    assert where(file_invoice(fleet, SAMPLE).succeeds()) == [("one", "2.0.0"), ("one", "1.1.0")]


def test_every_page_is_read_and_copied(office):
    content = make_pdf("Invoice # 2026/7\nDate: March 3, 2026", "Widgets 40.00", "Total $47.60")
    run = file_invoice(office, content).succeeds()
    assert run["variables"]["copy"]["name"] == "invoice-2026-7.pdf"
    assert fields(run) == fields(file_invoice(office, copy_of(run)).succeeds()) == ("2026/7", "2026-03-03", 47.6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rechnungsnummer: R-17\nDatum: 03.04.2026\nGesamtbetrag 1.234,56 €", ("R-17", "2026-04-03", 1234.56)),
        ("Facture n° F9\nDate : 1 août 2026\nTotal HT 10,00\nTotal TTC 1\xa0234,56 €", ("F9", "2026-08-01", 1234.56)),
        ("Invoice no.\n0042\nIssue date\n2026-04-03\nAmount due\nUSD 1,234.56", ("0042", "2026-04-03", 1234.56)),
        ("Invoice No: 5\nDate: 04/23/2026\nTotal 200.00\nGrand total 180.00", ("5", "2026-04-23", 180)),
        ("Invoice No: 6\nDate: 23/04/2026\nRefund -1.50\nTotal: -£1.50", ("6", "2026-04-23", -1.5)),
    ],
)
def test_other_languages_and_number_formats_are_read(office, text, expected):
    run = file_invoice(office, make_pdf(text)).succeeds()
    assert (fields(run), warnings(run)) == (expected, "")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Te betalen 119,00", "no line has a known label"),
        ("Subtotal 100.00", "no line has a known label"),
        ("Total 1.234", "no line has a known label"),
        ("Total 3 120,00", "no line has a known label"),
        ("Total 12.00 CR", "no line has a known label"),
        ("Total 100.00\nVAT 19.00\nPlease pay 119.00", "the invoice also has 119.00"),
        ("Total 900,00\nTVA 180,00\nA regler 1 080,00", "the invoice also has 1080.00"),
        ("Total 119.00\nPaid 119.00\nAmount due 0.00", "it could be 0.00 or 119.00"),
    ],
)
def test_doubtful_total_is_left_to_a_person(office, text, reason):
    run = file_invoice(office, make_pdf(text)).succeeds()
    assert run["variables"]["total"] is None
    assert reason in run.logs_line("The total was not read")["text"]
    assert b"CHECK BY HAND".hex().encode() in copy_of(run)


@pytest.mark.parametrize(
    ("text", "reason"),
    [("Date: 03/04/2026", "day or the month"), ("Date: 31.02.2026", "not a date"), ("Due date: 2026-04-03", "no line")],
)
def test_doubtful_date_is_not_guessed(office, text, reason):
    run = file_invoice(office, make_pdf(text)).succeeds()
    assert run["variables"]["invoice_date"] is None
    assert reason in run.logs_line("The date was not read")["text"]


def test_scan_is_stamped_with_a_warning(office):
    run = file_invoice(office, make_pdf("")).succeeds()
    assert fields(run) == (None, None, None)
    assert "mine.pdf has no text layer" in warnings(run)
    assert b"CHECK BY HAND".hex().encode() in copy_of(run)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"Dear Sirs", "mine.pdf is not a PDF."), (b"", "mine.pdf is not a PDF."), (SAMPLE[:900], "cannot be read")],
    ids=["text", "empty", "cut-off"],
)
def test_unreadable_file_fails_with_a_plain_message(office, content, message):
    run = file_invoice(office, content).fails()
    assert message in run.error("read")
    assert "Traceback" not in "".join(run.texts())


def encrypted(algorithm, password):
    code = f"""
import io, sys, pypdf
writer, result = pypdf.PdfWriter(clone_from=io.BytesIO(sys.stdin.buffer.read())), io.BytesIO()
writer.encrypt({password!r}, "owner", algorithm={algorithm!r})
writer.write(result)
sys.stdout.buffer.write(result.getvalue())
"""
    uv = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--isolated", "--python", sys.executable]
    command = [*uv, "--with", "pypdf>=5,<7", "--with", "pycryptodome", "python", "-c", code]
    return subprocess.run(command, input=SAMPLE, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_protected_pdf_is_read_and_copied_unchanged(office, algorithm):
    content = encrypted(algorithm, "")
    run = file_invoice(office, content).succeeds()
    assert run["variables"]["total"] == 1234.56
    assert "copied without a stamp: it is protected" in warnings(run)
    assert copy_of(run) == content


def test_pdf_with_a_password_fails_and_says_so(office):
    assert "needs a password" in file_invoice(office, encrypted("AES-128", "secret")).fails().error("read")


@pytest.mark.full
def test_demo_sets_itself_up_from_any_folder_and_leaves_the_checkout_clean(tmp_path):
    checkout = fresh_checkout(tmp_path / "my clone")
    demo = [sys.executable, "-S", checkout / "scripts/demo.py"]  # -S: with the standard library alone
    output = spider(command=demo, cwd=tmp_path).output
    for text in ("with PyPDF2 3.0.1", "with PyPDF2 1.27.12", "invoices 2.0.0 on local", "invoices 1.0.0 on local"):
        assert text in output.partition("$ spider run")[2]

    (tmp_path / "my ïnvoice.pdf").write_bytes(make_pdf("Invoice no. 7\nTotal 9,99"))
    assert "Its total is 9.99." in spider("my ïnvoice.pdf", command=demo, cwd=tmp_path).output
    assert "there is no file" in spider("missing.pdf", command=demo, cwd=tmp_path, status=2).output
    assert {path.name for path in (checkout / "build/demo").iterdir()} == {"invoice-IW-2026-0042.pdf", "invoice-7.pdf"}
    assert git(checkout, "status", "--porcelain") == ""
