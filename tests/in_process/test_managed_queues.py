"""Queues that start a run for each entry."""

import pytest

from tests.harness.api import Run
from tests.harness.queues import add, consumer, counts, entries
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases


def test_retrying_the_run_takes_the_entry_back_unless_it_was_queued_again(fleet, stage):
    queue = fleet.make("queue")
    fleet.publish(consumer(queue, stage.step("${entry}", "work")))
    stage.spoil("a", "b")
    first, second = (f"queues/{queue}/entries/{each}" for each in add(fleet, queue, "a", "b"))
    until(lambda: counts(fleet, queue) == {"Broken-Process": 2})
    runs = [Run(fleet, fleet.get(path)["run"]) for path in (first, second)]
    stage.mend("a", "b")
    stage.hold("a")
    runs[0].command("retry")
    assert fleet.get(first)["status"] == "Now-Processing"
    fleet.refused(409, "DELETE", first)
    stage.release("a")
    runs[0].succeeds()
    assert fleet.get(first)["status"] == "Success"

    fleet.post(f"{second}/queue-again", {"delay": 3600})
    runs[1].command("retry")
    runs[1].succeeds().logs_line("is not taken back")
    assert fleet.get(second)["status"] == "Scheduled"


def test_managed_queue_keeps_its_limit_and_its_delays(fleet, stage, clock):
    queue = fleet.make("queue", parallel=1)
    name = fleet.publish(consumer(queue, stage.step("${entry}", "work")))
    stage.hold("a")
    add(fleet, queue, "never", delay=3600)
    add(fleet, queue, "a", "b")
    until(lambda: stage.ran == ["a"])
    assert counts(fleet, queue) == {"Now-Processing": 1, "Scheduled": 2} and len(fleet.all("runs", process=name)) == 1
    fleet.call("PATCH", f"queues/{queue}", {"parallel": 2, "name": f"{queue}-renamed"})
    until(lambda: stage.ran == ["a", "b"])
    add(fleet, f"{queue}-renamed", "soon", delay=60)
    clock.advance(seconds=59.7)
    until(lambda: stage.ran == ["a", "b", "soon"])
    soon = entries(fleet, f"{queue}-renamed")[-1]
    assert Run(fleet, soon["run"])["created_at"] >= soon["due_at"]
    assert f"queue: {queue}-renamed" in fleet.get(f"processes/{name}/export")["source"]


def test_without_keep_broken_an_entry_has_one_chance(fleet, stage):
    queue = fleet.make("queue", keep_broken=False, parallel=1)
    name = fleet.publish(consumer(queue, stage.step("${entry}", "work")))
    stage.hold("a")
    stage.spoil("a")
    add(fleet, queue, "a", "b")
    until(lambda: stage.ran == ["a"])
    assert counts(fleet, queue) == {"Scheduled": 1}
    stage.release("a")
    until(lambda: [run["status"] for run in fleet.all("runs", process=name)] == ["Succeeded", "Failed"])
    assert counts(fleet, queue) == {}


def test_entry_that_does_not_fit_the_parameters_is_broken_and_starts_no_run(fleet):
    queue = fleet.make("queue")
    name = fleet.publish(
        f"parameters: {{count: {{type: integer}}}}\ntriggers: [{{id: q, environment: Test, queue: {queue}}}]\n"
        "nodes: [{id: w, wait: 0s}]"
    )
    add(fleet, queue, {"count": "many"}, {"count": 2, "other": 1})
    until(lambda: counts(fleet, queue) == {"Broken-Process": 1, "Success": 1})
    assert [run["variables"] for run in fleet.all("runs", process=name)] == [{"count": 2}]
    broken = entries(fleet, queue, status="Broken-Process")[0]
    assert "count: expected a whole number" in broken["reason"]
    trigger_run = Run(fleet, broken["run"])
    trigger_run.edit(entry={"count": 3})
    trigger_run.command("retry")
    until(lambda: counts(fleet, queue) == {"Success": 2})
