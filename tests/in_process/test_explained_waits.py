"""Why a run waits for a message, a call, a race or an undoing: in the API, the command line and the console."""

import html
import re

import pytest

from spider_coordinator.model.permissions import Permission
from tests.console.browserless import Dialog
from tests.console.showroom import PLACE
from tests.harness.api import Run
from tests.harness.sources import parallel, process, subprocess
from tests.harness.tenants import user
from tests.harness.waiting import until
from tests.in_process.test_run_pages import source_of, text_of

WAIT = "{id: w, wait: 1h}"
BOOKED = "{id: m, wait: {message: booked, key: INV-4711}, timeout: 4h}"


@pytest.fixture(scope="module")
def settings():
    return {"run_depth": 5}


def call(name, more=""):
    return f"{{id: c, call: {{process: {name}}}{more}}}"


def race(*branches):
    return parallel("r", *branches).replace("gateway: parallel", "gateway: race", 1)


def holds(run):
    return {hold["node_id"]: hold for hold in run.why()["nodes"]}


def child_of(run):
    return Run(run.api, until(lambda: [each["called_run"] for each in run.nodes("c") if each["called_run"]])[0])


def test_wait_for_a_message_names_it_and_the_first_timeout(fleet):
    run = fleet.run(process(subprocess("s", BOOKED, timeout="1h")))
    run.node_reaches("m", "Waiting")
    hold = holds(run)["m"]
    assert (hold["waits_for"], hold["message"]["name"], hold["message"]["key"]) == ("message", "booked", "INV-4711")
    assert (hold["until"], hold["timeout_of"], hold["times_out_at"]) == (None, "s", run.node("s")["times_out_at"])
    for shown in (fleet.spider("runs", "why", run.id).stdout, text_of(fleet, run.path)):
        assert "the message 'booked' with the key 'INV-4711' has not come" in shown and "s times out at" in shown


def test_wait_hints_at_a_kept_message_that_differs_slightly_and_offers_to_send_its_own(fleet):
    run = fleet.run(process(BOOKED.replace("4711", "815")))
    run.node_reaches("m", "Waiting")
    assert holds(run)["m"]["message"]["hint"] is None
    fleet.post("messages", {"name": "booked", "key": "inv 815", "environment": "Test"})
    for shown in (fleet.spider("runs", "why", run.id).stdout, text_of(fleet, run.path)):
        assert "with the key 'inv 815' is kept" in shown
    address = html.unescape(re.search(r'href="([^"]*send-message[^"]*)"', source_of(fleet, run.path))[1])
    assert Dialog.open(fleet, address).send().location
    run.succeeds()


def test_withdrawn_wait_says_that_it_opens_again(fleet):
    run = fleet.run(process(parallel("p", [BOOKED], ["{id: f, fail: {message: Refused, code: no_stock}}"]))).fails()
    assert (holds(run)["m"]["waits_for"], holds(run)["m"]["times_out_at"]) == ("recovery", None)
    shown = fleet.spider("runs", "why", run.id).stdout
    assert "its wait was withdrawn" in shown and "Refused (code no_stock)" in shown


@pytest.mark.both_databases
def test_call_gives_the_reason_of_the_innermost_run_and_links_both_ways(fleet):
    inner = fleet.publish(process(BOOKED))
    run = fleet.run(process(call(fleet.publish(process(call(inner))))))
    middle = child_of(run)
    last = child_of(middle)
    last.node_reaches("m", "Waiting")
    called = holds(run)["c"]["called"]
    assert [(each["id"], each["node"]["name"]) for each in called] == [(middle.id, "c"), (last.id, "m")]
    shown = fleet.spider("runs", "why", run.id).stdout
    assert "INV-4711" in shown and f"spider runs why {last.id}" in shown
    assert "INV-4711" in text_of(fleet, run.path) and f'runs/{last.id}"' in source_of(fleet, run.path)
    key = run.node("c")["key"]
    assert (middle["called_by_node"], middle["started_by"]) == (key, "admin")
    assert f"{PLACE}/{run.path}/logs?key={key}" in source_of(fleet, middle.path)
    assert f'{middle.path}"' in source_of(fleet, f"{run.path}/nodes/{key}")
    assert "The work of the run that c has called" in text_of(fleet, f"{run.path}/abort")
    assert "The node that has called it fails" in text_of(fleet, f"{middle.path}/abort")


def test_failure_that_a_race_sets_aside_can_be_retried_until_its_branch_has_lost(fleet, stage, clock):
    stage.spoil("a")
    run = fleet.run(
        process(
            race([subprocess("s", parallel("p", [stage.step("a")], [BOOKED]))], [WAIT]),
            BOOKED.replace("id: m", "id: n"),
        )
    )
    run.node_reaches("a", "Failed")
    assert (run["status"], holds(run)["a"]["set_aside_by"]) == ("Running", "r")
    assert "may still win" in fleet.spider("runs", "why", run.id).stdout
    assert "can be retried by itself: name that node" in fleet.spider("runs", "retry", run.id, status=1).output
    assert "Retry node" in text_of(fleet, run.path)
    clock.advance(minutes=61)
    run.node_reaches("n", "Waiting")
    assert list(holds(run)) == ["n"] and run.node("a")["excused_by"] == "race"
    assert "Lost the race" in text_of(fleet, run.path)


def test_failure_inside_a_sub_process_that_timed_out_is_no_hold(fleet, stage, clock):
    stage.spoil("a")
    run = fleet.run(process(subprocess("s", parallel("p", [stage.step("a")], [WAIT]), timeout="10m")))
    run.node_reaches("a", "Failed")
    clock.advance(minutes=11)
    assert [(name, hold["code"]) for name, hold in holds(run.fails()).items()] == [("s", "timeout")]


def test_undoing_names_the_activity_that_it_waits_for_and_then_what_it_undoes(fleet, stage):
    stage.hold("a")
    stage.spoil("una")
    run = fleet.run(process(stage.step("a", loop="{over: [x]}", undo=f"[{stage.step('una')}]")))
    until(lambda: stage.ran)
    run.command("abort", undo=True)
    assert "must end before anything is undone: 'a (round 0)' on agent" in holds(run)["/undoing"]["reason"]
    stage.release("a")
    run.fails()
    shown = fleet.spider("runs", "why", run.id).stdout
    assert "being undone" in shown and f"part of undoing [{run.node('a', 0)['key']}] a in round 0 of a" in shown


def test_run_that_aborts_itself_shows_its_message_and_one_that_succeeds_its_outputs(fleet):
    run = fleet.run(process("{id: f, fail: {abort: true, code: rejected, message: Not ours}}")).ends("Aborted")
    assert "Not ours Code: rejected" in text_of(fleet, run.path) and "What holds it up" not in text_of(fleet, run.path)
    run = fleet.run("outputs: {receipt: '${40 + 2}'}\n" + process("{id: w, wait: 1h, when: '${false}'}")).succeeds()
    assert "Outputs Output Value receipt 42" in text_of(fleet, run.path)
    assert "Skipped" in text_of(fleet, f"{run.path}/logs")


@pytest.mark.both_databases
def test_called_run_is_purged_only_when_its_caller_has_taken_its_outputs(fleet, stage):
    stage.spoil("a")
    name = fleet.publish("outputs: {n: 1}\n" + process(stage.step("a")))
    held = subprocess("s", call(name, ", when: '${item == 0}'"), WAIT, loop="{over: [0, 1]}")
    run = fleet.run(process(held))
    run.node_reaches("w", "Waiting")
    stage.mend("a")
    child = child_of(run)
    child.command("retry")
    child.succeeds()
    assert holds(run)["c"]["waits_for"] == "turn"
    purge = {"process": name, "finished_before": "2999-01-01T00:00:00Z"}
    assert "has not taken its outputs" in fleet.refused(409, "DELETE", child.path)
    assert fleet.post("run-purges", purge)["runs"] == 0
    run.command("cancel", "w")
    node = run.node_reaches("c", "Succeeded", called_run=child.id)
    assert fleet.post("run-purges", purge)["runs"] == 1
    assert "A run that was purged" in text_of(fleet, f"{run.path}/nodes/{node['key']}")


def test_process_that_calls_itself_fails_at_the_limit_with_one_issue(fleet):
    run = fleet.run("process: itself\n" + process(call("itself"))).fails()
    assert "the limit run_depth, 5" in holds(run)["c"]["reason"]
    assert [each["status"] for each in holds(run)["c"]["called"]] == ["Failed"] * 5
    assert len([issue for issue in fleet.issues() if "run_depth" in issue["message"]]) == 1
    assert "mend it there" in text_of(fleet, run.path)
    run.command("abort")
    assert [each["status"] for each in fleet.all("runs", process="itself")] == ["Aborted"] * 6


def test_role_that_may_start_only_the_caller_reaches_the_called_process_through_it(fleet, stage):
    stage.spoil("a")
    called = fleet.publish(process(stage.step("a"), WAIT))
    caller = fleet.publish(process(call(called)))
    clerk = user(fleet, "clerk", Permission.START_RUNS, Permission.VIEW, processes=[caller])
    repairer = user(fleet, "repairer", Permission.RUN_ACTIONS)
    clerk.refused(403, "POST", "runs", {"process": called, "environment": "Test"})
    run = clerk.start(caller).fails()
    child = child_of(run)
    assert child["started_by"] == run["started_by"] == "clerk"
    clerk.refused(403, "POST", f"{run.path}/retry")
    stage.mend("a")
    repairer.post(f"{run.path}/retry")
    child.node_reaches("w", "Waiting")
    repairer.post(f"{run.path}/abort")
    assert child["status"] == "Aborted"
