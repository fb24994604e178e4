"""The commands that talk to a coordinator."""

import socket

import pytest

from tests.harness.commands import spider
from tests.harness.sources import python


@pytest.mark.full
def test_lists_and_details_as_text_and_as_json(fleet, tmp_path):
    (file := tmp_path / "listed.yaml").write_text(
        "process: listed\n" + python("result = File(ctx.folder / 'a.txt'); open(result, 'w')")
    )
    assert "passes the check" in fleet.spider("process", "check", file).stdout
    assert "Published listed, version 1." in fleet.spider("process", "publish", file).stdout
    run_id = fleet.spider("process", "start", "listed", "--environment", "Test", "--follow").stdout.splitlines()[0]
    for command, text, key in (
        (("agents", "list"), "office=2021", "items"),
        (("module", "list"), "Kit", "items"),
        (("module", "show", "kit"), 'size: "S" | "M" | "10" = "S"', "manifest"),
        (("process", "list"), "listed", "items"),
        (("process", "show", "listed"), "Demands: none", "versions"),
        (("runs", "list"), run_id, "items"),
        (("runs", "show", run_id), "kit 1.0.0 on one", "nodes"),
        (("runs", "logs", run_id), "Reserved agent one", "items"),
        (("runs", "files", run_id), "a.txt", "items"),
        (("runs", "why", run_id), "The run is Succeeded", "status"),
    ):
        assert text in fleet.spider(*command).stdout
        assert fleet.spider(*command, "--json").json[key]
    assert "Reserved agent" not in fleet.spider("runs", "logs", run_id, "--hide-verbose").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("runs", "list", "--token", "wrong"), 1, "The token is not valid"),
        (("runs", "list", "--token", "line\nbreak"), 1, "The token is not valid"),
        (("runs", "list", "--org", "nobody"), 1, "There is no organization 'nobody'"),
        (("runs", "list", "--url", "localhost"), 2, "not a coordinator's address"),
        (("runs", "list", "--status", "Broken"), 2, "status"),
        (("runs", "show", "../../agents"), 1, "There is no run '../../agents'"),
        (("module", "activate", "kitt"), 1, "Did you mean 'kit'?"),
        (("process", "start", "nothing-like-it", "-e", "Test"), 1, "There is no process"),
    ],
)
def test_refusal_has_its_cause_and_exit_status(fleet, arguments, status, message):
    refused = fleet.spider(*arguments, "--json", status=status)
    assert message in refused.stderr and message in refused.json["detail"]


@pytest.mark.full
def test_missing_token_or_coordinator(fleet):
    assert "No token was given" in spider("runs", "list", "--url", fleet.url, status=1).stderr
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        for command in (("runs", "list"), ("messages", "send", "paid", "-e", "Test")):
            said = fleet.spider(*command, "--url", url, status=1).stderr
            assert said.startswith(f"Error: No coordinator answers at {url}") and "Trying again" not in said


@pytest.mark.full
def test_repeated_start_with_a_file_and_an_idempotency_key_is_one_run(fleet):
    name = fleet.publish("parameters: {scan: {type: file}}\nnodes: [{id: a, wait: 0s}]")
    start = ("process", "start", name, "-e", "Test", "-p", f"scan={__file__}", "--idempotency-key", name)
    assert fleet.spider(*start).stdout == fleet.spider(*start).stdout


@pytest.mark.full
def test_size_settings_take_units_and_a_bad_one_is_named(tmp_path):
    (file := tmp_path / "p.yaml").write_text("process: p\nnodes: [{id: a, wait: 0s}]\n#" + "x" * 2000)
    for size, message in (
        ("1KiB", "process_bytes, 1 KiB"),
        ("large", "The variable SPIDER_PROCESS_BYTES is not valid"),
    ):
        assert message in spider("process", "check", file, env={"SPIDER_PROCESS_BYTES": size}, status=2).stderr


def test_file_with_errors_is_not_stored(fleet, tmp_path):
    (file := tmp_path / "bad.yaml").write_text("process: unstored\nnodes: [{id: a, wait: soon}, {id: b, wait: later}]")
    assert fleet.spider("process", "publish", file, status=2).stderr.count(f"{file}:2:") == 2
    fleet.refused(404, "GET", "processes/unstored")


@pytest.mark.full
def test_repair_by_a_numeric_id_is_not_guessed_and_an_edit_keeps_its_parameters_type(fleet):
    nodes = '[{id: 1, wait: 0s}, {id: 2, wait: 0s}, {id: 3, loop: {over: [0], as: n}, wait: "${1 / n}"}]'
    run = fleet.run(f"parameters: {{zip: {{type: string, default: x}}}}\nnodes: {nodes}").fails()
    assert "or @3 for that node" in fleet.spider("runs", "retry-from-here", run.id, "2", status=2).stderr
    fleet.spider("runs", "retry-from-here", run.id, "@3")
    assert [len(run.nodes(each)) for each in "12"] == [1, 2]
    assert fleet.spider("runs", "set", run.id, "zip=12345", "--json").json["variables"] == {"zip": "12345"}
    assert "has 'n' to itself" in fleet.refused(422, "PATCH", f"{run.path}/variables", {"n": 1})


NESTED_LOOPS = """
nodes:
  - id: orders
    loop: {over: [a, b], as: order}
    subprocess:
      nodes:
        - {id: open, activity: spider/write_line@1, inputs: {text: "Order ${order}"}}
        - {id: lines, activity: spider/write_line@1, loop: {over: [x, y]}, inputs: {text: "Line ${order}${item}"}}
  - {id: after, activity: spider/write_line@1, inputs: {text: Done}}
"""


@pytest.mark.full
def test_log_names_the_rounds_around_a_node_and_is_narrowed_by_them(fleet):
    run = fleet.run(NESTED_LOOPS).succeeds()

    def said(node):
        lines = fleet.spider("runs", "logs", run.id, "--node", node, "--level", "Information", "--json").json["items"]
        return [line["text"] for line in lines]

    log = fleet.spider("runs", "logs", run.id, "--follow")
    for line in (
        "Started open in orders (round 1)",
        "[open in orders (round 1)] Order b",
        "[lines (round 1) in orders (round 0)] Line ay",
        "Finished orders (round 0)",
        "[after] Done",
    ):
        assert f" {line}\n" in log.stdout
    assert "The run is Succeeded" in log.stderr
    assert said("open") == ["Order a", "Order b"]
    assert said("open:1") == ["Order b"]
    assert said("orders:0") == ["Order a", "Line ax", "Line ay"]
    assert said("lines:0") == ["Line ax", "Line bx"]
    assert "(round 1, Succeeded)" in fleet.spider("runs", "retry", run.id, "open", status=2).stderr
    assert "Did you mean 'open'?" in fleet.spider("runs", "retry", run.id, "opem", status=1).stderr
