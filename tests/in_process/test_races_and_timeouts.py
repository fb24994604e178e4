"""`gateway: race`, and `timeout` on what waits."""

import pytest

from tests.docs.pages import blocks
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases
DOCS = {block.text.split()[1]: block.text for block in blocks("docs/waiting.md", "yaml")}
FORM = "{id: ask, form: {fields: {}}}"


def race(*branches, more=""):
    listed = ", ".join(f"{{nodes: [{each}]}}" for each in branches)
    return f"{{id: race, gateway: race, branches: [{listed}]{more}}}"


def issues(run, **query):
    return [each for each in run.api.issues(**query) if each["run_id"] == run.id]


def test_approval_in_time_withdraws_the_reminder(fleet, clock):
    run = fleet.start(fleet.publish(DOCS["approve-in-time"]))
    task = run.task()
    clock.advance(hours=25)
    assert run.logs_line("Please approve")["text"].endswith(f"{fleet.url}/console/orgs/default/Test/runs/{run.id}")
    run.node_reaches("another", "Waiting")
    fleet.post(f"tasks/{task['id']}/submit", {"answers": {"ok": True}})
    assert "Approved: true" in run.succeeds().texts()
    assert (run.node("another")["status"], run.nodes("too_late")) == ("Aborted", [])


def test_winner_goes_on_at_its_own_next_and_closes_the_form(fleet, clock):
    run = fleet.start(fleet.publish(DOCS["approve-in-time"]))
    task = run.task()
    clock.advance(hours=25)
    run.node_reaches("another", "Waiting")
    clock.advance(hours=25)
    assert run.fails().error("too_late") == "Nobody approved it"
    assert fleet.get(f"tasks/{task['id']}")["status"] == "Withdrawn"
    assert "another branch has won" in run.refuses("cancel", "approve")


def test_losing_activity_finishes_and_is_ignored(fleet, stage):
    stage.hold("slow", "quick")
    run = fleet.run(f"nodes: [{race(stage.step('slow', outputs='{x: result}'), stage.step('quick'))}]")
    until(lambda: len(stage.ran) == 2, "both")
    stage.release("quick")
    run.succeeds()
    stage.release("slow")
    assert "succeeded" in run.logs_line("A late result")["text"] and run["variables"] == {}


def test_failed_branch_has_an_issue_can_be_retried_and_does_not_fail_the_run(fleet, stage):
    stage.spoil("try")
    run = fleet.run(f"nodes: [{race(stage.step('try'), FORM, more=', on_error: {}')}]")
    run.node_reaches("try", "Failed")
    assert (run["status"], run["message"], len(issues(run))) == ("Waiting for a form", None, 1)
    stage.mend("try")
    run.command("retry", "try")
    assert run.succeeds().node("ask")["status"] == "Aborted" and issues(run) == []


def test_race_fails_once_every_branch_has_and_a_retry_tries_them_all(fleet, stage):
    stage.spoil("a", "b")
    run = fleet.run(f"nodes: [{race(stage.step('a'), stage.step('b'))}]").fails()
    assert run["message"] == "One or more branches failed"
    stage.mend("b")
    run.command("retry")
    assert run.succeeds().node("a")["attempt"] == 2


def test_retry_from_within_the_winner_leaves_the_losers_lost(fleet, stage):
    stage.spoil("after")
    lost = "{id: early, set: {x: 1}}, " + FORM
    run = fleet.run(f"nodes: [{race(stage.step('first'), lost)}, {stage.step('after')}]").fails()
    assert "another branch has won" in run.refuses("retry-from-here", "early")
    stage.spoil("first")
    run.command("retry-from-here", "first")
    run.fails()
    stage.mend("first", "after")
    run.command("retry")
    assert run.succeeds().node("ask")["status"] == "Aborted" and stage.ran == [
        "first",
        "after",
        "first",
        "first",
        "after",
    ]


def test_form_times_out_and_its_handler_reads_the_code(fleet, clock):
    run = fleet.run("nodes: [{id: ask, form: {fields: {}}, timeout: 2h, on_error: {codes: timeout, as: problem}}]")
    task = run.task()
    clock.advance(hours=3)
    problem = run.succeeds()["variables"]["problem"]
    assert (problem["code"], problem["message"]) == ("timeout", "Nobody submitted the form within 2h.")
    assert fleet.get(f"tasks/{task['id']}")["status"] == "Withdrawn"


def test_sub_process_that_times_out_stops_its_activity_and_starts_over(fleet, stage, clock):
    stage.hold("long")
    run = fleet.run(
        f"nodes: [{{id: it, timeout: 1h, subprocess: {{nodes: [{stage.step('a')}, {stage.step('long')}]}}}}]"
    )
    until(lambda: "long" in stage.ran, "it to start")
    clock.advance(minutes=61)
    assert run.fails().error("it") == "It did not end within 1h."
    assert "was stopped" in run.logs_line("A late result")["text"]
    stage.release("long")
    run.command("retry")
    assert run.succeeds() and stage.ran == ["a", "long"] * 2


def test_timeouts_stand_still_while_the_run_has_failed(fleet, stage, clock):
    stage.spoil("other")
    timed = "{id: it, timeout: 2h, subprocess: {nodes: [{id: ask, form: {fields: {}}, timeout: 3h}]}}"
    branches = f"[{{nodes: [{timed}]}}, {{nodes: [{stage.step('other')}]}}]"
    run = fleet.run(f"nodes: [{{id: both, gateway: parallel, branches: {branches}}}]").fails()
    clock.advance(hours=5)
    stage.mend("other")
    run.command("retry")
    run.reaches("Waiting for a form")
    clock.advance(minutes=121)
    assert run.fails().error("it") == "It did not end within 2h."
