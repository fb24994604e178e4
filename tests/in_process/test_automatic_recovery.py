"""`retry` and `on_error`."""

from datetime import datetime

import pytest

from tests.harness.sources import parallel, process, python, subprocess

pytestmark = pytest.mark.both_databases


def test_by_default_nothing_is_repeated(fleet, stage):
    stage.spoil("a")
    assert len(fleet.run(process(stage.step("a"))).fails().node("a")["attempts"]) == 1


def test_retry_makes_up_to_that_many_attempts_with_growing_delays(fleet):
    run = fleet.run(python("assert ctx.attempt == 3", retry="{attempts: 3, delay: 100ms, backoff: 2}")).succeeds()
    attempts = run.node("it")["attempts"]
    assert [(each["number"], each["error"]) for each in attempts] == [
        (1, "AssertionError"),
        (2, "AssertionError"),
        (3, None),
    ]
    pause = datetime.fromisoformat(attempts[2]["started_at"]) - datetime.fromisoformat(attempts[1]["finished_at"])
    assert pause.total_seconds() >= 0.199


def test_retry_by_hand_gets_a_fresh_set_of_automatic_attempts(fleet):
    run = fleet.run(python("assert ctx.attempt == 4", retry="{attempts: 2}")).fails()
    assert len(run.node("it")["attempts"]) == 2
    run.command("retry")
    assert len(run.succeeds().node("it")["attempts"]) == 4


def test_node_waits_during_its_delay_and_the_run_has_no_errors(fleet, clock):
    run = fleet.run(python("assert False", retry="{attempts: 2, delay: 1h}"))
    run.node_reaches("it", "Waiting")
    assert run["status"] == "Running" and run.why()["nodes"][0]["reason"] == "the delay before its next attempt"
    clock.advance(hours=1)
    first, second = run.fails().node("it")["attempts"]
    pause = datetime.fromisoformat(second["started_at"]) - datetime.fromisoformat(first["finished_at"])
    assert pause.total_seconds() >= 3599.999


def test_on_error_turns_a_failure_into_a_way_on(fleet, stage):
    stage.spoil("a")
    first = stage.step("a", retry="{attempts: 2}", on_error="{next: handle, as: problem}")
    run = fleet.run(process(first, stage.step("normal", next="end"), stage.step("handle"))).succeeds()
    assert stage.ran == ["a", "a", "handle"] and run["message"] is None
    assert run["variables"] == {"problem": {"message": "a is spoilt", "code": "spoilt", "node": "a", "round": None}}
    assert (run.node("a")["status"], run.node("a")["excused"]) == ("Failed", True)


def test_on_error_of_a_loop_is_taken_after_its_last_round(fleet, stage):
    stage.spoil("b")
    loop = stage.step("${item}", "each", loop="{over: [a, b, c]}", outputs="{out: result}", on_error="{as: problem}")
    run = fleet.run(process(loop, stage.step("after"))).succeeds()
    assert stage.ran == ["a", "b", "c", "after"]
    assert (run["variables"]["out"], run["variables"]["problem"]["round"]) == (["a", "c"], 1)


def test_on_error_around_branches_waits_for_all_of_them(fleet, stage):
    stage.spoil("a")
    stage.hold("b")
    both = parallel("both", [stage.step("a")], [stage.step("b")])
    run = fleet.run(process(subprocess("all", both, on_error="{next: end}"), stage.step("skipped")))
    run.reaches("Running with errors")
    stage.release("b")
    run.succeeds()
    assert sorted(stage.ran) == ["a", "b"]


def test_on_error_does_not_take_a_cancellation(fleet, stage):
    run = fleet.run(process(subprocess("all", "{id: w, wait: 1h, on_error: {}}", on_error="{}"), stage.step("after")))
    run.command("cancel", "w")
    assert run["status"] == "Failed" and not run.nodes("after")


def test_retry_of_a_subprocess_starts_it_over(fleet, stage):
    stage.spoil("b")
    run = fleet.run(process(subprocess("both", stage.step("a"), stage.step("b"), retry="{attempts: 2}"))).fails()
    assert stage.ran == ["a", "b", "a", "b"]
    assert [node["replaced"] for node in run.nodes("a")] == [True, False]
