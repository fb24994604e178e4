"""A wait for a message counts as a form does when something beside it fails."""

import pytest

from tests.harness.sources import parallel

pytestmark = pytest.mark.both_databases


def wait(key, more=""):
    return f"{{id: hear, wait: {{message: booked, key: {key}}}, outputs: {{got: value}}{more}}}"


def send(fleet, key, value):
    fleet.post("messages", {"name": "booked", "key": key, "environment": "Test", "value": value})


def test_it_is_withdrawn_while_the_run_has_failed_and_gets_what_came_meanwhile(fleet, stage):
    stage.hold("other")
    stage.spoil("other")
    run = fleet.run(f"nodes: [{parallel('both', [wait(1)], [stage.step('other')])}]")
    run.node_reaches("hear", "Waiting")
    stage.release("other")
    assert run.fails().node("hear")["status"] == "Aborted"
    send(fleet, 1, "meanwhile")
    assert (run["status"], run["variables"]) == ("Failed", {})
    stage.mend("other")
    run.command("retry")
    assert run.succeeds()["variables"] == {"got": "meanwhile"}


def test_it_does_not_hold_up_on_error_and_leaves_its_message_to_others(fleet, stage):
    stage.spoil("other")
    fleet.run(f"nodes: [{parallel('both', [wait(2)], [stage.step('other')], on_error='{}')}]").succeeds()
    send(fleet, "2", "later")
    assert fleet.run(f"nodes: [{wait(2)}]").succeeds()["variables"] == {"got": "later"}


def test_run_that_only_waits_is_running_until_its_timeout(fleet, clock):
    run = fleet.run(f"nodes: [{wait(3, ', timeout: 4h')}]")
    run.node_reaches("hear", "Waiting")
    assert run["status"] == "Running"
    clock.advance(hours=5)
    assert run.fails().error("hear") == "No message came within 4h."
