"""When a run has an issue."""

from tests.harness.sources import parallel, process, python, subprocess

BROKEN = '{id: broken, wait: "${1 / 0}"}'


def issues_of(fleet, run):
    return [issue["status"] for issue in fleet.issues(status="all") if issue["run_id"] == run.id]


def test_run_has_one_issue_until_it_succeeds_or_is_aborted(fleet, stage):
    stage.spoil("a", "b")
    name = fleet.publish(process(parallel("both", [stage.step("a")], [stage.step("b")])))
    mended, given_up = fleet.start(name).fails(), fleet.start(name).fails()
    mended.command("retry")
    assert issues_of(fleet, mended.fails()) == issues_of(fleet, given_up) == ["Open"]
    stage.mend("a", "b")
    mended.command("retry")
    given_up.command("abort")
    assert issues_of(fleet, mended.succeeds()) == issues_of(fleet, given_up) == ["Resolved"]
    fleet.call("DELETE", given_up.path)
    assert [issue["message"] for issue in fleet.issues(status="all") if issue["run_id"] == given_up.id] == [""]


def test_failure_in_a_run_that_goes_on_is_an_issue_at_once(fleet):
    assert issues_of(fleet, fleet.run(process(parallel("both", [BROKEN], ["{id: w, wait: 1h}"])))) == ["Open"]


def test_no_issue_for_what_is_cancelled_retried_or_taken_by_on_error(fleet):
    cancelled = fleet.run(process("{id: w, wait: 1h}"))
    cancelled.command("cancel", "w")
    retried = fleet.run(python("assert ctx.attempt == 2", retry="{attempts: 2}")).succeeds()
    slowly = parallel("both", [BROKEN], ["{id: w, wait: 50ms}"])
    taken = fleet.run(process(subprocess("all", slowly, on_error="{}"), "{id: later, wait: 1h}"))
    taken.node_reaches("later", "Waiting")
    assert [issues_of(fleet, run) for run in (cancelled, retried, taken)] == [[], [], []]
    assert issues_of(fleet, fleet.run(process(subprocess("all", slowly, retry="{attempts: 2}"))).fails()) == ["Open"]
