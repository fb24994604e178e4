"""spider process test"""

import shutil
from xml.etree import ElementTree

import pytest

from spider_cli.errors import Failure
from spider_cli.process_tests.recorded import save_case
from spider_coordinator.model.limits import Limits
from tests.harness.commands import ROOT, spider

ERP_NEVER_ANSWERS = """
process: pay-invoice.yaml
cases:
  - name: the ERP never answers
    parameters: {number: "4711", total: "2000.00"}
    given:                                  # by node id; a list gives one for each time it runs
      vat: {outputs: {amount: "420.00"}}
      approve: {outputs: {ok: true}, after: 3h}
      reserve: {outputs: {id: h1}}
      release: {}                           # or {fail: {code, message}}
    expect: {status: Failed, ran: [reserve, release], not_ran: [remind], variables: {gross: "2420.00"}}
"""
COUNTS = "nodes: [{id: count, activity: spider/increase_counter@1, inputs: {counter: seen}, outputs: {number: value}}]"
RECORDED = {
    "name": "run 1",
    "process": "p",
    "source": "process: p.yaml\ncases:\n  # Note\n  - name: run 1\n    given: {}\n",
}


def test_example_case_passes_and_says_what_was_neither_checked_nor_reached(write, tmp_path):
    for name in ("process.yaml", "work-out-vat.yaml"):
        shutil.copy(ROOT / "examples/pay_invoice" / name, tmp_path)
    write("pay-invoice.test.yaml", ERP_NEVER_ANSWERS)
    report = spider("process", "test", "process.yaml", "--json", cwd=tmp_path).json
    (file,) = report["files"]
    assert (report["passed"], file["unchecked"]) == (1, ["module erp 1.*"])
    assert report["not_reached"] == {"process.yaml": ["remind", "another", "rejected", "too_late"]}
    assert file["cases"][0]["run"]["took"] == 7 * 3600


def test_folder_is_searched_and_cases_share_nothing_and_results_are_junit(write, tmp_path):
    write("p.yaml", COUNTS)
    write(
        "p.test.yaml",
        """
        process: p.yaml
        cases:
          - {name: one, expect: {variables: {number: 1}}}
          - {name: "<b> \\x01", expect: {variables: {number: 2}}}
        """,
    )
    write("sub/broken.test.yaml", "process: ../p.yaml\ncases: [{givn: {}}]")
    write(".hidden/other.test.yaml", "process: nothing")
    finished = spider("process", "test", "--junit", "out/junit.xml", cwd=tmp_path, status=2)
    assert "p.test.yaml:4: variables.number: expected 2, got 1" in finished.stdout
    assert finished.stdout.endswith("1 passed, 1 failed, 1 file(s) with errors\n")
    root = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    assert root.attrib == {"tests": "3", "failures": "1", "errors": "1"}
    cases = {case.get("name"): [each.tag for each in case] for case in root.iter("testcase")}
    assert cases == {"one": [], "<b> \\x01": ["failure"], "the file": ["error"]}
    assert spider("process", "test", "p.test.yaml", "-k", "ONE", cwd=tmp_path).stdout.endswith("1 passed, 0 failed\n")


def test_mistakes_in_a_test_file_are_all_named_with_line_and_near_miss(write):
    write("p.yaml", f"parameters: {{scan: {{type: file, default: null}}}}\n{COUNTS[:-1]}, {{id: pause, wait: 1h}}]")
    path = write(
        "p.test.yaml",
        """
        process: p.yaml
        cases:
          - given:
              cuont: {}
              pause: {}
              count: {value: 1, after: soon}
            parameters: {scan: absent.pdf}
            counters: {sen: 1}
            status: Failed
            expect:
              status: Faild
              ran: [pouse]
              variables: {numbr: 1}
              not_run: []
              nodes: {}
          - given:
              messages: []
              count: {inputs: {counter: seen}}
        """,
    )
    lines = spider("process", "test", path, status=2).stderr.replace(str(path), "").splitlines()[:-1]
    wanted = [
        (4, "There is no node 'cuont'. Did you mean 'count'?"),
        (5, "'pause' always runs for real"),
        (6, "It belongs inside 'outputs'"),
        (6, "'soon' is not a duration"),
        (7, "There is no file"),
        (8, "Did you mean 'seen'?"),
        (9, "It belongs inside 'expect'"),
        (11, "Did you mean 'Failed'?"),
        (12, "Did you mean 'pause'?"),
        (13, "Did you mean 'number'?"),
        (14, "Did you mean 'not_ran'?"),
        (15, "Choose from: status, ran,"),
        (17, "'messages' belongs beside 'given'"),
        (18, "write: expect: {inputs: "),
    ]
    for line, (number, text) in zip(lines, wanted, strict=True):
        assert line.startswith(f":{number}:") and text in line


def test_errors_of_the_process_are_shown_with_its_own_lines(write):
    process = write("p.yaml", "nodes:\n  - {id: a, activity: spider/write_lin@1}")
    output = spider("process", "test", write("p.test.yaml", "process: p.yaml\ncases: [{}]"), status=2).stderr
    assert output.startswith(f"{process}:3:") and "Did you mean 'write_line'?" in output


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "process: p.yaml\ncases:\n- name: a",
            "process: p.yaml\ncases:\n- name: a\n\n# Note\n- name: run 1\n  given: {}\n",
        ),
        (
            "\ufeffcases:\r\n    - name: a  # mine\r\nprocess: p.yaml\r\n",
            "\ufeffcases:\r\n    - name: a  # mine\r\n\r\n    # Note\r\n    - name: run 1\r\n      given: {}\r\n"
            "process: p.yaml\r\n",
        ),
        ("process: p.yaml\ncases: [{name: a}]\n", "'cases' in brackets"),
        ("process: p.yaml\ncases:\n  - name: run 1\n", "has the case 'run 1' already"),
        ("process: q.yaml\ncases:\n  - name: a\n", "is about the process 'q'"),
        ("cases: [", "not valid YAML"),
    ],
)
def test_recorded_case_is_added_to_a_file_or_leaves_it_as_it_was(write, tmp_path, before, after):
    write("q.yaml", COUNTS)
    (path := tmp_path / "p.test.yaml").write_bytes(before.encode())
    if "given" in after:
        assert save_case(tmp_path, RECORDED, Limits()) == path
    else:
        with pytest.raises(Failure, match=after):
            save_case(path, RECORDED, Limits())
    assert path.read_bytes().decode() == (after if "given" in after else before)
