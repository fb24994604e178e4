"""What the values in a process file, in a JSON file and on the command line are read as."""

import pytest

from spider_cli.errors import Failure
from spider_cli.json_files import read_json
from spider_cli.local_call.inputs import Inputs
from spider_cli.parameters import read_value
from spider_cli.process_files import read_process_file
from spider_coordinator.language.document import Unreadable
from spider_coordinator.language.expressions import Budget, ExpressionError
from spider_coordinator.language.parser import parse, read_document
from spider_coordinator.language.reader import Findings
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.times import as_datetime

NODES = "\nnodes: [{id: a, wait: 1s}]\n"
TEXT, NUMBER, WHOLE, FLAG, NULL = ({"type": name} for name in ("string", "number", "integer", "boolean", "null"))
DECIMAL = {"anyOf": [NUMBER, {"type": "string", "format": "decimal"}]}


def read(source, file_format="yaml"):
    """The plan, and what was found on the way to it."""
    document, findings = read_document(source, file_format, Limits()), Findings()
    return parse(document, findings, Limits()), [*document.warnings, *findings.problems]


def formula(typed):
    return read(f"process: p\nvariables:\n  it: {typed}{NODES}")[0].variables["it"]


def value(typed, schema=None):
    return formula(typed).evaluate({}, Budget(), as_datetime(0), schema)


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("[true, True, TRUE, false, False, FALSE]", [True] * 3 + [False] * 3),
        (
            "{a: null, b: Null, c: NULL, d: ~, e: , False: [{f: False}]}",
            dict.fromkeys("abcde") | {"False": [{"f": False}]},
        ),
        ("['False', \"NULL\", '~', '', !!str False, ! False]", ["False", "NULL", "~", "", "False", "False"]),
        ("|-\n    False", "False"),
        ("[007, none, 2030-01-31, 1.2.3, 0.10000000000000001]", ["007", "none", "2030-01-31", "1.2.3", 0.1]),
        ("[!!bool 'false', !!bool no, !!null '', !!int '5', !!int 007]", [False, False, None, 5, 7]),
        ("[!!int 0x1F, !!int 0o17, !!float 1, !!float '.5']", [31, 15, 1.0, 0.5]),
    ],
)
def test_value_without_a_declared_type_is_read_without_a_warning(typed, wanted):
    assert repr(value(typed)) == repr(wanted)
    assert list(formula(typed).warnings()) == []


@pytest.mark.parametrize(
    ("typed", "schema", "wanted"),
    [
        *((typed, TEXT, typed) for typed in ("False", "NULL", "~", "no", "+5")),
        *((typed, FLAG, False) for typed in ("False", "no", "OFF", "!!bool 'false'")),
        ("!!int 007", TEXT, "007"),
        ("NULL", {"anyOf": [WHOLE, NULL]}, None),
        ("12345678901234567.890", DECIMAL, "12345678901234567.890"),
    ],
)
def test_declared_type_decides(typed, schema, wanted):
    assert repr(value(typed, schema)) == repr(wanted)
    assert list(formula(typed).warnings(schema)) == []


@pytest.mark.parametrize(
    ("typed", "schema", "warning"),
    [
        *((typed, None, "counts as true in a condition. Write false") for typed in ("no", "Off", "[{a: NO}]")),
        *(
            (typed, None, "Write a number like")
            for typed in ("+5", ".5", "5.", "0x1F", "0o17", "1_000", ".inf", "1e999")
        ),
        *((typed, None, "To keep every digit") for typed in ("12345678901234567.89", "1e-999")),
        ("None", None, "Write null"),
        ("fALSE", None, "Write false"),
        ("false\u00a0", None, "no-break space"),
        ("False", {"anyOf": [TEXT, FLAG]}, "Write false"),
        ("{cc: ~}", {"properties": {"cc": {"anyOf": [TEXT, NULL]}}}, "Write null"),
    ],
)
def test_value_that_may_not_be_meant_is_warned_of(typed, schema, warning):
    ((place, message),) = formula(typed).warnings(schema)
    assert place.line == 3 and warning in message


@pytest.mark.parametrize(
    ("lines", "severity", "message"),
    [
        *(
            (f"variables: {{a: {typed}}}", "error", "does not fit its tag")
            for typed in ("!!int x", "!!str [1]", "!!bool 2")
        ),
        ("variables: {a: !!float .inf}", "error", "does not fit its tag"),
        ("variables: {a: {price: 1,50}}", "warning", "'50' is read as a key without a value"),
        ("variables: {a: [b:\u00a0c]}", "warning", "no-break space"),
        ("variables: {a: {price:1}}", "warning", "Put a space after the colon"),
        ("variables: {a: {'<<': {b: 1}}}", "warning", "even in quotes"),
        ("variables: {a: 'b\x85c'}", "warning", "U+0085 is taken for a line break"),
        ("parameters: {a: {default: no}}", "warning", "Write false"),
        ("parameters: {a: {enum: [off, 1]}}", "warning", "Write false"),
        ("parameters: {a: {type: string, default: NULL}}", "warning", "Write null"),
    ],
)
def test_doubtful_file_still_opens_and_says_what_is_wrong(lines, severity, message):
    plan, (problem,) = read(f"process: p\n{lines}{NODES}")
    assert plan.name == "p" and (problem.severity, problem.line) == (severity, 2) and message in problem.message


@pytest.mark.parametrize(
    ("source", "file_format", "cause"),
    [
        ("```yaml\nprocess: p\n```", "yaml", "Remove the lines with ```"),
        ("process:\u00a0p\ntitle: t", "yaml", "Line 1 has a no-break space"),
        ('```json\n{"process": "p"}\n```', "json", "remove the lines with ```"),
        ('{"process": "p",\n}', "json", "comma"),
        ('// Mine\n{"process": "p"}', "json", "JSON has no comments"),
        ("{'process': 'p'}", "json", "straight double quotes"),
        ('{"variables": {"a": False}}', "json", "in small letters"),
        ("\n", "json", "it is empty"),
    ],
)
def test_common_slip_is_named(source, file_format, cause):
    with pytest.raises(Unreadable, match=cause):
        read(source, file_format)


def test_defaults_and_empty_parts_are_read_like_values_and_demands_as_text():
    plan, problems = read(
        "process: Null\ntriggers: NULL\nvariables: Null\ndemands: {a: True, b: NULL, c: ~, d: {not: False}}\n"
        "parameters:\n  a: {default: False}\n  b: {type: integer, default: NULL}\n"
        "  c: {type: string, default: False}\n  d: NULL" + NODES
    )
    assert (problems, plan.name) == ([], "Null")
    assert [each.get("default", "none") for each in plan.parameters.schema["properties"].values()] == [
        *(False, None, "False", "none")
    ]
    assert [plan.demands[key] for key in "abc"] == ["True", "NULL", None] and "False" in str(plan.demands["d"])


@pytest.mark.parametrize(
    ("schema", "wanted"),
    [
        *((schema, "12.50") for schema in (None, TEXT, DECIMAL, {"anyOf": [TEXT, NUMBER]})),
        *((schema, 12.5) for schema in (NUMBER, WHOLE, {"anyOf": [NUMBER, NULL]})),
    ],
)
def test_decimal_arrives_as_what_its_destination_takes(schema, wanted):
    assert value("\"${decimal('12.50')}\"", schema) == wanted
    nested = {"type": "array", "items": {"type": "object", "properties": {"a": schema}}}
    assert value("\"${[{'a': decimal('12.50'), 'b': decimal(1)}]}\"", nested) == [{"a": wanted, "b": "1"}]


def test_decimal_is_not_rounded_to_fit_a_number():
    assert repr(value("\"${decimal('12345678901234567891.00')}\"", WHOLE)) == "12345678901234567891"
    for source in ("decimal('12345678901234567.89')", "decimal(1) / 3"):
        with pytest.raises(ExpressionError, match="more digits than a plain number holds"):
            value(f'"${{{source}}}"', NUMBER)


def test_fraction_in_json_keeps_its_digits_for_a_decimal(tmp_path):
    plan, _ = read('{"process": "p", "variables": {"it": 1.10}, "nodes": [{"id": "a", "wait": "1s"}]}', "json")
    assert [plan.variables["it"].evaluate({}, Budget(), as_datetime(0), each) for each in (DECIMAL, None)] == [
        "1.10",
        1.1,
    ]
    (tmp_path / "inputs.json").write_text('{"a": [12345678901234567.890], "b": 1.10}')
    schema = {"properties": {"a": {"type": "array", "items": DECIMAL}, "b": NUMBER}}
    assert Inputs(schema, {}, tmp_path / "inputs.json", []).values == {"a": ["12345678901234567.890"], "b": 1.1}


def test_command_line_reads_booleans_and_null_as_a_file_does():
    typed = ["False", "TRUE", "~", "NULL", '"False"', "no", ""]
    assert [read_value("it", each, None) for each in typed] == [False, True, None, None, "False", "no", ""]
    assert read_value("it", "False", {"string"}) == "False"
    with pytest.raises(Failure, match="has the key 'a' twice"):
        read_value("it", '{"a": 1, "a": 2}', None)


def test_json_file_does_not_lose_a_number_silently(tmp_path, capsys):
    file = tmp_path / "value.json"
    for number in ("NaN", "-Infinity", "1e999"):
        file.write_text(f"[{number}]")
        with pytest.raises(Failure, match="is not a number that JSON can hold"):
            read_json(file)
    file.write_text("[12345678901234567.89]")
    assert read_json(file) == [12345678901234567.89] and "more digits than are kept" in capsys.readouterr().err
    assert read_value("it", "12345678901234567.89", None) and "more digits than are kept" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_file_saved_on_windows_says_the_same(tmp_path, encoding):
    (tmp_path / "p.yaml").write_text(f"process: p\nvariables:\n  it:\n    é: False\t{NODES}", encoding, newline="\r\n")
    plan, problems = read(read_process_file(tmp_path / "p.yaml").text)
    assert problems == [] and plan.variables["it"].evaluate({}, Budget(), as_datetime(0)) == {"é": False}


AMOUNTS = """\
variables: {total: "1000.00", ordered: "950.00", send: False}
nodes:
  - {id: compare, gateway: exclusive, branches: [{when: "${CONDITION}", next: hold}, {next: end}]}
  - id: hold
    activity: kit/typed@1
    inputs:
      text: "${decimal(total) * 0.19}"
      count: "${decimal(total)}"
      ratio: "${decimal(ordered) / decimal(total)}"
      anything: {sent: "${'sent' if send else 'held'}", rest: ["${decimal(total) - decimal(ordered)}", NULL]}
    outputs: {seen: seen}
"""


def test_amounts_and_flags_reach_an_activity(fleet):
    failed = fleet.run(AMOUNTS.replace("CONDITION", "total > ordered")).fails()
    assert any("use decimal()" in line for line in failed.texts())
    run = fleet.run(AMOUNTS.replace("CONDITION", "decimal(total) > decimal(ordered)")).succeeds()
    wanted = {"text": "190.0000", "count": 1000, "ratio": 0.95, "anything": {"sent": "held", "rest": ["50.00", None]}}
    assert wanted.items() <= run["variables"]["seen"].items()
