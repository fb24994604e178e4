"""`spider messages`, and `spider run --message`."""

import pytest

from tests.harness.commands import spider
from tests.harness.sources import process

TWO_WAITS = "process: two\n" + process(
    "{id: a, wait: {message: booked, key: 4711}, timeout: 4h, outputs: {a: value}}",
    '{id: b, wait: {message: paid, key: "${run.id}"}, outputs: {b: value}}',
)


def run_file(folder, source, *arguments, status=0):
    (folder / "p.yaml").write_text(source)
    return spider("run", folder / "p.yaml", "--json", *arguments, status=status)


def test_message_with_a_file_is_sent_listed_and_read_by_an_agent(fleet, tmp_path):
    def messages(*arguments):
        return fleet.spider("messages", *arguments)

    (tmp_path / "scan.txt").write_text("signed")
    send = ("send", "scanned", '{"pages": 2}', "-k", "7", "-e", "Test", "--file", f"scan={tmp_path / 'scan.txt'}")
    sent = messages(*send, "--idempotency-key", "scan", "--keep", "2h", "--json").json
    assert f"Message {sent['id']} is kept until" in messages(*send, "--idempotency-key", "scan", "--keep", "2h").stdout
    assert '{"pages": 2, "scan"' in messages("list", "--name", "scanned", "--status", "kept").stdout
    assert '"name": "scan.txt"' in messages("show", sent["id"]).stdout
    run = fleet.run(
        process(
            "{id: a, wait: {message: scanned, key: 7}, outputs: {got: value}}",
            '{id: read, activity: kit/read_files@1, inputs: {files: ["${got.scan}"]}, outputs: {found: result}}',
            "{id: b, name: Approval, wait: {message: approved}}",
        )
    )
    run.node_reaches("b", "Waiting")
    assert run["variables"]["found"][0]["bytes"] == len("signed")
    assert "Approval" in messages("waiting", "--name", "approved").stdout
    assert f"went to run {run.id}" in messages("send", "approved", "-e", "Test").stdout
    spare = messages("send", "approved", "-e", "Test", "--json").json
    assert "is removed" in messages("remove", spare["id"]).stdout


@pytest.mark.full
def test_run_sends_the_messages_that_it_is_given(tmp_path):
    done = run_file(
        tmp_path, TWO_WAITS, "--message", 'booked:4711={"n": 1}', "--message", "paid=yes please", "--message", "x"
    )
    assert done.json["variables"] == {"a": {"n": 1}, "b": "yes please"}
    assert "No node waited for --message x." in done.stderr


@pytest.mark.full
def test_run_says_which_message_it_lacks(tmp_path):
    done = run_file(tmp_path, TWO_WAITS, "--message", "booked:1", status=3)
    assert "add: --message booked:4711=VALUE" in done.stderr
    assert "--message booked:1." in done.stderr and "--capability" not in done.stderr


@pytest.mark.full
def test_run_waits_for_a_timeout_that_is_near(tmp_path):
    done = run_file(tmp_path, TWO_WAITS.replace("4h", "1s"), status=1)
    assert done.json["nodes"][1]["code"] == "timeout"
