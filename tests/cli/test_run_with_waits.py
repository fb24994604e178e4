"""`spider run` with calls, races, timeouts and undoing."""

from datetime import UTC, datetime, timedelta

import pytest

from spider_cli.local_runs import is_standstill
from tests.harness.commands import spider
from tests.harness.sources import process

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ASK = """\
process: ask
outputs: {ok: "${ok}"}
nodes:
  - id: decide
    gateway: race
    branches:
      - nodes: [{id: approve, form: {fields: {ok: {type: boolean}}}, outputs: {ok: ok}}]
      - nodes: [{id: day, wait: 1d}]
"""
CALLER = "process: caller\n" + process(
    "{id: ask, call: {process: ask}, outputs: {ok: ok}}",
    "{id: rejected, when: '${not ok}', fail: {abort: true, code: rejected, message: It was rejected}}",
    "{id: pay, on_error: {undo: true}, subprocess: {nodes: ["
    "{id: reserve, activity: spider/write_line@1, inputs: {text: Reserved},"
    " undo: [{id: release, activity: spider/write_line@1, inputs: {text: Released}}]},"
    " {id: booked, wait: {message: booked}, timeout: 1s}]}}",
)


def hold(waits_for, reason="", **seconds):
    times = {name: (NOW + timedelta(seconds=value)).isoformat() for name, value in seconds.items()}
    return {"waits_for": waits_for, "reason": reason, "until": None, "times_out_at": None} | times


@pytest.mark.parametrize(
    ("holds", "running", "expected"),
    [
        ([hold("form")], False, True),
        ([hold("form")], True, False),
        ([hold("time", until=86400)], False, False),
        ([hold("form"), hold("time", until=86400)], False, True),
        ([hold("form"), hold("time", until=5)], False, False),
        ([hold("message", times_out_at=3600)], False, True),
        ([hold("message", times_out_at=5)], False, False),
        ([hold("message"), hold("agent", "busy")], False, False),
        ([hold("call"), hold("agent", "no agent meets the demands")], False, True),
    ],
)
def test_run_stands_still_when_nothing_here_can_end_its_waits_soon(holds, running, expected):
    assert is_standstill([{"nodes": holds, "running": running}], NOW) is expected


@pytest.fixture
def run(tmp_path):
    (tmp_path / "ask.yaml").write_text(ASK)
    (tmp_path / "caller.yaml").write_text(CALLER)
    return lambda *options, status=0: spider("run", "caller.yaml", *options, cwd=tmp_path, status=status)


@pytest.mark.full
def test_called_run_is_followed_and_its_form_answered(run):
    shown = run("--process", "ask.yaml", "--answer", "ok=true").stdout
    order = [
        "was created",
        "Started Start in ask",
        "Finished End in ask",
        "Finished ask",
        "No message came",
        "Released",
    ]
    places = [shown.index(each) for each in order]
    assert places == sorted(places) and "undone by [" in shown


@pytest.mark.full
def test_run_that_aborts_itself_exits_with_1(run):
    assert "It was rejected (code rejected)" in run("--process", "ask.yaml", "--answer", "ok=false", status=1).stdout


@pytest.mark.full
def test_what_a_call_lacks_is_named(run):
    assert "To give the file of process 'ask', add: --process FILE" in run(status=1).stderr
    advice = run("--process", "ask.yaml", status=3).stderr
    assert "--answer approve.ok=VALUE" in advice and "--capability" not in advice
