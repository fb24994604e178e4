"""The entries that an attempt adds, when there are more than one transaction settles."""

from contextlib import closing

import pytest

from spider_coordinator.services.resources import held_entries
from spider_coordinator.store import agents, entries
from spider_coordinator.store.resources import Part
from spider_sdk.contracts.resources import Call, Operation
from spider_sdk.contracts.work import Cause, Outcome
from tests.harness.bench import Bench

pytestmark = pytest.mark.both_databases
COUNT = "nodes: [{id: n, activity: spider/count_entries@1, inputs: {queue: orders}}]"
COUNTS = {"scheduled": 0, "processing": 0, "success": 0, "broken": 0}


@pytest.fixture
def bench(tmp_path, database, monkeypatch):
    monkeypatch.setattr(held_entries, "ENTRIES_PER_TRANSACTION", 4)
    with closing(Bench(tmp_path, database and database())) as bench:
        yield bench


def call(bench, operation, **arguments):
    """From a new attempt. Return its id, and the reply's value."""
    bench.connect("one")
    bench.start(COUNT)
    ((_, work),) = bench.take_work()
    request = Call(input="queue", operation=operation, **arguments)
    reply = bench.coordinator.resource_calls.answer(bench.read(agents.list_all)[0].id, work.job.attempt, 1, request)
    return work.job.attempt, bench.wait(reply).value


def add_ten(bench, outcome):
    """Return a function that counts the stored entries: those that are scheduled, and those that are pending."""
    part = Part(bench.wait(bench.coordinator.queues.create(bench.organization, "orders", mode="explicit")).id, "Test")
    attempt, _ = call(bench, Operation.ADD, values=list(range(10)))
    bench.report("one", attempt, outcome)
    return lambda: list(bench.read(lambda each: entries.counts(each, part, ["Scheduled", "pending"])).values())


def test_entries_of_a_success_are_released_in_slices(bench):
    stored = add_ten(bench, Outcome(outputs=COUNTS))
    assert stored() == [4, 6]
    bench.settle()
    assert stored() == [10, 0]
    assert bench.read(held_entries.unsettled) == []


def test_entries_of_a_failure_are_dropped_in_slices_and_after_a_restart(bench):
    stored = add_ten(bench, Outcome.failed("It went wrong", Cause.LIMIT))
    assert stored() == [0, 6]
    bench.restart()
    bench.wait(held_entries.settle_all(bench.coordinator.units))
    assert stored() == [0, 0]


def test_next_activity_counts_them_all(bench):
    add_ten(bench, Outcome(outputs=COUNTS))
    assert call(bench, Operation.COUNT)[1]["Scheduled"] == 10


def test_person_sees_them_all_after_a_restart(bench):
    add_ten(bench, Outcome(outputs=COUNTS))
    bench.restart()
    listed = bench.wait(bench.coordinator.queues.list_entries(bench.organization, "orders", "Test", [], "", 100))
    assert [entry.value for entry in listed.items] == list(range(10))
