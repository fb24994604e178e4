"""A broken entry that is edited or queued again, and the run that had it."""

import pytest

from tests.console.browserless import Dialog
from tests.harness.api import Run
from tests.harness.queues import add, consumer, counts
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases


def broken(fleet, stage):
    """Return the path of the broken entry "a", and its run."""
    queue = fleet.make("queue")
    fleet.publish(consumer(queue, stage.step("${entry}", "work")))
    stage.spoil("a")
    (entry,) = add(fleet, queue, "a")
    until(lambda: counts(fleet, queue) == {"Broken-Process": 1})
    stage.mend("a")
    path = f"queues/{queue}/entries/{entry}"
    return path, Run(fleet, fleet.get(path)["run"])


def has_issue(fleet, run):
    return any(run.id in str(issue) for issue in fleet.issues())


def test_entry_that_another_run_has_done_is_not_done_again_unasked(fleet, stage):
    entry, run = broken(fleet, stage)
    assert has_issue(fleet, run) and fleet.get(f"{run.path}/outline")["entry_warning"] is None
    fleet.post(f"{entry}/queue-again")
    assert not has_issue(fleet, run) and run["status"] == "Failed"
    until(lambda: fleet.get(entry)["status"] == "Success")
    for action, node in (("retry", None), ("retry", "work"), ("retry-from-here", "work")):
        assert "another run has done it" in run.refuses(action, node)
    assert "another run has done it" in fleet.get(f"{run.path}/outline")["entry_warning"]
    assert "--anyway" in fleet.spider("runs", "retry", run.id, status=1).stderr
    fleet.call("DELETE", entry)
    assert "queued again" in run.refuses("retry", if_entry_changed="refuse")
    assert stage.ran == ["a", "a"]
    run.command("retry", if_entry_changed="retry")
    run.succeeds()
    assert stage.ran == ["a", "a", "a"]


def test_retry_says_that_it_does_not_use_an_edit(fleet, stage):
    entry, run = broken(fleet, stage)
    fleet.call("PATCH", entry, {"value": "a"})
    assert fleet.get(f"{run.path}/outline")["entry_warning"] is None
    fleet.call("PATCH", entry, {"value": "b"})
    assert "uses the value from before" in run.refuses("retry", if_entry_changed="refuse")
    assert has_issue(fleet, run)
    retried = fleet.spider("runs", "retry", run.id, "--json")
    assert "uses the value from before" in retried.stderr and retried.json["id"] == run.id
    run.succeeds()
    done = fleet.get(entry)
    assert (done["status"], done["value"], stage.ran) == ("Success", "b", ["a", "a"])
    assert "did not use the edit" in done["reason"]


@pytest.mark.parametrize("way", ["console", "command"])
def test_dropping_a_round_does_not_let_a_run_go_on_unasked_once_its_entry_is_done(fleet, way):
    queue = fleet.make("queue")
    fleet.publish(consumer(queue, '{id: each, wait: "${item}", loop: {over: "${entry}"}}'))
    entry = f"queues/{queue}/entries/{add(fleet, queue, ['soon'])[0]}"
    until(lambda: counts(fleet, queue) == {"Broken-Process": 1})
    run = Run(fleet, fleet.get(entry)["run"])
    (failed,) = [node for node in run.nodes() if node["round"] is not None]
    fleet.call("PATCH", entry, {"value": ["0s"]})
    fleet.post(f"{entry}/queue-again")
    until(lambda: counts(fleet, queue) == {"Success": 1})
    assert "another run has done it" in run.refuses("cancel", failed)
    if way == "console":
        asked = Dialog.open(fleet, f"{run.path}/nodes/{failed['key']}/cancel").send()
        assert "another run has done it" in asked.alerts[0] and run["status"] == "Failed"
        assert b"Drop anyway" in asked.answer.content and asked.send().location
    else:
        fleet.spider("runs", "cancel", run.id, failed["key"], "--anyway")
    run.succeeds()


def test_run_that_was_retried_anyway_is_stopped_without_a_question(fleet, stage):
    entry, run = broken(fleet, stage)
    fleet.post(f"{entry}/queue-again")
    until(lambda: fleet.get(entry)["status"] == "Success")
    stage.hold("a")
    fleet.spider("runs", "retry", run.id, "--anyway")
    run.command("cancel", "work", stop=True, if_entry_changed="refuse")
    run.fails()
    stage.release("a")


def test_run_of_a_discarded_entry_is_retried_without_a_question(fleet, stage):
    entry, run = broken(fleet, stage)
    fleet.call("DELETE", entry)
    run.command("retry", if_entry_changed="refuse")
    run.succeeds()


def test_trigger_run_leaves_no_issue_once_its_entry_is_queued_again(fleet):
    queue = fleet.make("queue")
    fleet.publish(consumer(queue, "{id: w, wait: 0s}").replace("entry: }", "entry: {type: integer}}"))
    entry = f"queues/{queue}/entries/{add(fleet, queue, 'many')[0]}"
    until(lambda: counts(fleet, queue) == {"Broken-Process": 1})
    run = Run(fleet, fleet.get(entry)["run"])
    assert has_issue(fleet, run)
    fleet.call("PATCH", entry, {"value": 2})
    fleet.post(f"{entry}/queue-again")
    until(lambda: counts(fleet, queue) == {"Success": 1})
    assert not has_issue(fleet, run) and fleet.get(entry)["reason"] is None
    assert "Abort it" in run.refuses("retry")
