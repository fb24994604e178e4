"""A message that meets more waiting nodes than one transaction turns to."""

import pytest

from spider_coordinator.engine import recovery, slices
from spider_coordinator.services.messages import delivery
from spider_coordinator.store import deadlines, messages
from tests.harness.bench import Bench

WAIT = "{id: w, wait: {message: go}, outputs: {got: value}, %s}"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(delivery, "MOST_DELIVERIES", 3)
    bench = Bench(tmp_path)
    yield bench
    bench.close()


def wait(bench, more=""):
    return bench.start(f"nodes: [{WAIT % more}]")


def got(bench, runs):
    return [bench.run(each).variables.get("got") for each in runs]


def shown(bench, receipt):
    return bench.wait(bench.coordinator.messages.show(bench.organization, receipt.id, True))


def test_message_to_all_goes_on_after_a_restart_and_only_to_those_that_waited(bench):
    early = [wait(bench) for _ in range(8)]
    first = bench.send("go", value="first", all=True)
    assert (first.status, first.receivers) == ("Sending", 3)
    # Those that are promised the first message are in line for no other.
    assert bench.send("go", value="single").status == "Kept"
    later = [wait(bench) for _ in range(5)]
    second, last = bench.send("go", value="second", all=True), wait(bench)
    bench.restart()
    bench.settle()
    assert got(bench, [*early, *later, last]) == ["first"] * 8 + ["single"] + ["second"] * 4 + [None]
    assert [(shown(bench, each).status, shown(bench, each).receivers) for each in (first, second)] == [
        ("Used", 8),
        ("Used", 4),
    ]


def test_node_that_begins_to_wait_when_the_others_have_left_does_not_get_an_earlier_message_to_all(bench):
    early = [wait(bench) for _ in range(4)]
    bench.send("go", value="early", all=True)
    bench.command(early[3], recovery.abort, False)
    later = wait(bench)
    bench.settle()
    assert got(bench, [*early, later]) == ["early"] * 3 + [None, None]


def test_large_value_goes_to_fewer_nodes_at_a_time(bench):
    runs = [wait(bench) for _ in range(3)]
    assert bench.send("go", value="x" * 200_000, all=True).receivers == 1
    bench.settle()
    assert list(map(len, got(bench, runs))) == [200_000] * 3


def test_message_passes_over_any_number_of_nodes_whose_abort_is_still_under_way(bench, monkeypatch):
    aborted = bench.start(f"nodes: [{WAIT % f'loop: {{over: {list(range(20))}, as: n, parallel: 20}}'}]")
    live = wait(bench)
    monkeypatch.setattr(slices, "ALLOWANCE", 30)
    bench.command(aborted, recovery.abort, False)
    sent = bench.send("go", value=1)
    assert sent.status == "Sending"
    bench.settle()
    assert (shown(bench, sent).run, got(bench, [aborted, live])) == (live, [None, 1])


def test_timeout_that_has_run_out_goes_first_although_nothing_has_woken_it(bench):
    own = wait(bench, "timeout: 1h")
    around = bench.start(f"nodes: [{{id: s, timeout: 1h, subprocess: {{nodes: [{WAIT % ''}]}}}}]")
    bench.seconds_ahead += 3600
    assert bench.send("go").status == "Kept"
    assert [bench.run(each).status for each in (own, around)] == ["Failed"] * 2


def test_kept_message_is_not_taken_after_its_time_although_nothing_has_swept_it(bench):
    sent = bench.send("go", keep=60)
    bench.seconds_ahead += 60
    assert (bench.run(wait(bench)).status, shown(bench, sent).status) == ("Running", "Kept")


def test_jump_of_the_clock_rewrites_only_the_messages_that_are_kept(bench):
    def times():
        rows = bench.read(lambda each: [messages.get(each, bench.organization.id, one.id) for one in sent])
        return [(row.kept_until, row.due_at) for row in rows]

    wait(bench)
    sent = [bench.send("go"), bench.send("go")]
    used, kept = times()
    bench.transact(lambda unit: deadlines.move(unit.connection, 100, "session"))
    assert times() == [used, (kept[0] + 100, kept[1] + 100)]
