"""What people are told when a wait, a call or a trigger goes wrong."""

import pytest

from spider_coordinator.model.times import exact_duration, parse_duration
from tests.harness.sources import process


@pytest.mark.parametrize("text", ["10ms", "1s 500ms", "1h 30m 10s", "4h", "30d 1s", "0.1ms", "36500d"])
def test_duration_is_quoted_as_it_was_given(text):
    assert exact_duration(parse_duration(text)) == text


def test_short_timeout_is_not_rounded_to_nothing(fleet):
    run = fleet.run(process("{id: w, wait: {message: never}, timeout: 10ms}"))
    assert run.fails().error("w") == "No message came within 10ms."


def test_key_of_a_wrong_type_gets_one_reason(fleet):
    detail = fleet.refused(422, "POST", "messages", {"name": "m", "environment": "Test", "key": True})
    assert detail == "The request is not valid: key: it must be text or a number"


def test_caller_of_a_failed_run_says_where_variables_are_mended(fleet):
    fleet.publish("process: divide\nvariables: {by: 0}\nnodes: [{id: a, set: {x: '${1 / by}'}}]")
    run = fleet.run(process("{id: c, call: {process: divide}}")).fails()
    assert "with its own variables, so edit them there" in fleet.spider("runs", "why", run.id).stdout


def test_mistake_in_a_trigger_is_not_put_down_to_a_node(fleet, tmp_path):
    (file := tmp_path / "p.yaml").write_text(
        "process: p\nnodes: [{id: a, wait: 1s}]\ntriggers: [{id: hook, environment: Test, webhook: true, send: m}]"
    )
    assert "error: Trigger 'hook': 'send' must be" in fleet.spider("process", "check", file, status=2).output
