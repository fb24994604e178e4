"""An open issue says what is wrong now."""

import pytest

from spider_coordinator.model.permissions import Permission
from tests.harness.sources import parallel, process, python
from tests.harness.tenants import user
from tests.harness.triggers import arrive, polled
from tests.harness.waiting import until


def issue_of(fleet, run):
    (issue,) = [each for each in fleet.issues(status="all") if each["run_id"] == run.id]
    assert issue["status"] == "Open"
    return issue


@pytest.mark.both_databases
def test_retry_that_fails_for_another_reason_rewords_the_issue(fleet):
    run = fleet.run(python("assert False, f'reason {ctx.attempt}'")).fails()
    first = issue_of(fleet, run)
    run.command("retry", "it")
    assert issue_of(fleet, run.fails()) == first | {"message": "AssertionError: reason 2"}


def test_issue_follows_the_failures_that_count(fleet, stage):
    stage.spoil("a", "b")
    run = fleet.run(process(parallel("both", [stage.step("a")], [stage.step("b")]), "{id: w, wait: 1h}")).fails()
    named = issue_of(fleet, run)["message"][0]
    other = "b" if named == "a" else "a"
    stage.mend("a", "b")
    run.command("retry", named)
    assert issue_of(fleet, run.fails())["message"] == f"{other} is spoilt"
    run.command("retry")
    run.node_reaches("w", "Waiting")
    message = issue_of(fleet, run)["message"]
    assert message.startswith("That failure no longer counts") and message.endswith(f"{other} is spoilt")
    run.command("cancel", "w")
    assert issue_of(fleet, run)["message"] == "Node cancelled by user"


def test_shared_issue_leads_to_the_latest_failed_poll(fleet, stage):
    stage.spoil("poll")
    trigger = polled(fleet, stage, "every: 52w")
    until(lambda: trigger.firings(status="Failed"))
    stage.mend("poll")
    arrive(stage, "no number")
    later = trigger.fire().fails()
    (issue,) = trigger.issues()
    assert issue["run_id"] == later.id and "expected a whole number" in issue["message"]


def test_issue_of_a_form_says_why_nobody_can_submit_it_now(fleet):
    run = fleet.run(process("{id: ask, form: {users: [latecomer], fields: {}}}")).reaches("Waiting for a form")
    before = issue_of(fleet, run)
    user(fleet, "latecomer", Permission.VIEW)
    until(lambda: issue_of(fleet, run)["message"] != before["message"])
    assert issue_of(fleet, run)["id"] == before["id"]
