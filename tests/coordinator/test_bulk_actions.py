"""A bulk action gives each run of a fixed set its command once, whatever happens between its slices."""

import math

import pytest

from spider_coordinator.engine import recovery, steps
from spider_coordinator.engine import slices as run_slices
from spider_coordinator.model.errors import Conflict, Invalid, KeyReused, NotFound, TooLarge, TooMany
from spider_coordinator.model.filters import LineFilter
from spider_coordinator.services.bulk import slices
from spider_coordinator.services.bulk.commands import RunCommand
from spider_coordinator.store import bulk_actions, history
from tests.harness.bulk import BOOK, FAILING, Bulk, Night, groups, preview
from tests.harness.sources import parallel, process

NIGHT = {"process": "night"}
FIXED = "parameters: {why: {default: Locked}}\n" + process(BOOK.replace("why != ''", "false"))


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(slices, "MOST_RUNS", 2)
    monkeypatch.setattr(slices, "MOST_SECONDS", math.inf)


def attempts(bench, run_id, node_id="book"):
    return max(row.attempt for row in bench.node_rows(run_id).values() if row.node_id == node_id)


def texts(bench, run_id):
    return [line.text for line in bench.read(lambda each: history.list_lines(each, run_id, LineFilter(), 10_000))]


def called_by(bench, run_id):
    return [row.link.child_id for row in bench.node_rows(run_id).values() if row.link]


@pytest.mark.both_databases
def test_each_run_of_the_set_has_one_turn_across_a_restart(bench):
    night = Night(bench, FAILING)
    ids = [night.start() for _ in range(7)]
    action, late = Bulk(bench, "retry", NIGHT), night.start()
    bench.command(ids[3], recovery.retry)
    for run_id in ids[4:6]:
        bench.command(run_id, recovery.abort, False)
    bench.wait(bench.coordinator.purges.purge(bench.organization, ids[5]))
    bench.wake_what_is_due()
    assert (action.view.done, action.view.left) == (2, 5)
    bench.restart()
    assert list(action.finish().items()) == [
        *((run_id, "done") for run_id in ids[:3]),
        (ids[3], "It has changed meanwhile, and has failed again."),
        (ids[4], "It has changed meanwhile, and is Aborted now."),
        (ids[5], "It was purged meanwhile."),
        (ids[6], "done"),
    ]
    view = action.view
    assert (view.status, view.total, view.done, view.passed_over, view.left) == ("Finished", 7, 4, 3, 0)
    assert [attempts(bench, run_id) for run_id in (*ids[:4], ids[6], late)] == [2, 2, 2, 2, 2, 1]
    assert texts(bench, ids[0]).count(f"ann has asked for a retry, in bulk action {action.id}") == 1


def test_run_that_has_left_its_node_is_not_aborted(bench):
    night = Night(bench, process("{id: first, wait: 1h}", "{id: second, wait: 9h}"))
    left = night.start()
    bench.seconds_ahead += 1800
    stayed = night.start()
    action = Bulk(bench, "abort", NIGHT | {"node": "first"})
    bench.seconds_ahead += 1801
    bench.command(left, lambda run: steps.wake(run, [2]))
    assert action.finish() == {left: "It no longer matches the filter. It is Running now.", stayed: "done"}
    assert [bench.run(each).status for each in (left, stayed)] == ["Running", "Aborted"]


@pytest.mark.both_databases
def test_dry_run_names_the_runs_that_then_refuse_and_changes_nothing(bench):
    night = Night(bench, FAILING)
    old = night.start()
    night.publish(FAILING.replace("id: book", "id: renamed"))
    new = night.start()
    night.publish(FIXED.replace("id: book", "id: renamed"))
    transactions, seen = bench.transactions, preview(bench, "retry", NIGHT, version=3)
    assert (seen.total, seen.refused, bench.transactions) == (2, 1, transactions)
    assert "book" in seen.refusals[0].reason
    before = texts(bench, old)
    assert Bulk(bench, "retry", NIGHT, version=3).finish() == {old: seen.refusals[0].reason, new: "done"}
    assert texts(bench, old) == before and bench.run(new).status == "Succeeded"

    assert Bulk(bench, "move", NIGHT | {"version": 1}, version=2, map={"book": "renamed"}).finish() == {old: "done"}
    assert [(each.node, each.lowest_version, each.runs) for each in groups(bench)] == [("renamed", 2, 1)]


def test_fault_at_one_run_refuses_it_whole_and_holds_up_no_other(bench, monkeypatch):
    night, carry_out = Night(bench, FAILING), RunCommand.carry_out
    ids = [night.start() for _ in range(3)]

    def faulty(self, run, *more):
        carry_out(self, run, *more)
        run.records.save()
        if run.row.id == ids[1]:
            raise ZeroDivisionError

    monkeypatch.setattr(RunCommand, "carry_out", faulty)
    outcomes = Bulk(bench, "retry", NIGHT).finish()
    assert "ZeroDivisionError" in outcomes.pop(ids[1]) and set(outcomes.values()) == {"done"}
    assert [attempts(bench, each) for each in ids] == [2, 1, 2]


def test_turn_waits_for_a_backlog(bench, monkeypatch):
    looped = BOOK[:-1] + ', loop: {over: "${range(30)}"}}'
    run_id = Night(bench, FAILING.replace(BOOK, looped)).start()
    bench.settle()
    action = Bulk(bench, "abort", NIGHT)
    monkeypatch.setattr(run_slices, "ALLOWANCE", 50)
    bench.command(run_id, recovery.retry)
    bench.wait(slices.Slices(bench.coordinator.units).go_on(bench.organization.id, action.id))
    assert action.view.left == 1 and bench.run(run_id).status != "Aborted"
    assert action.finish() == {run_id: "done"} and bench.run(run_id).status == "Aborted"


@pytest.mark.parametrize("calls", ["[1]", "[1, 2, 3]"])
def test_called_runs_are_retried_once_although_their_caller_is_in_the_set(bench, calls):
    Night(bench, FAILING, "inner")
    caller = Night(bench, process(f"{{id: call, call: {{process: inner}}, loop: {{over: {calls}}}}}")).start()
    bench.settle()
    called = called_by(bench, caller)
    outcomes = Bulk(bench, "retry", {"status": ["Failed"]}).finish()
    assert outcomes == {caller: "done"} | dict.fromkeys(called, f"It is retried with its caller, run {caller}.")
    assert [attempts(bench, each) for each in called] == [2] * calls.count(",") + [2]
    outcomes = Bulk(bench, "abort", {"status": ["Failed"]}).finish()
    assert outcomes == {caller: "done"} | dict.fromkeys(called, f"It is aborted by its caller, run {caller}.")


def test_called_run_whose_round_waits_for_its_turn_is_left_to_its_caller(bench):
    Night(bench, FAILING.replace(BOOK, f"{BOOK}\n  - {{id: slow, wait: 1h}}"), "inner")
    caller = Night(bench, process("{id: call, call: {process: inner}, loop: {over: [1, 2]}}")).start()
    first, second = called_by(bench, caller)
    bench.edit(first, why="")
    assert Bulk(bench, "retry", {"status": ["Failed"]}).finish()[second].startswith("It is retried with its caller")
    assert attempts(bench, second) == 1
    bench.seconds_ahead += 3601
    bench.settle()
    assert attempts(bench, second) == 2


def test_called_run_is_moved_before_its_caller_retries_it(bench):
    call = '{id: call, call: {process: night, parameters: {depth: "${depth - 1}"}}, when: "${depth > 0}"}'
    source = "parameters: {why: {default: Locked}, depth: {type: integer}}\n" + process(call, BOOK)
    night = Night(bench, source)
    top = night.start(depth=2)
    night.publish(source.replace("why != ''", "false"))
    outcomes = Bulk(bench, "retry", NIGHT, version=2).finish()
    assert [(bench.run(each).status, bench.run(each).process_version) for each in outcomes] == [("Succeeded", 2)] * 3
    assert outcomes[top] == "done" and attempts(bench, max(outcomes)) == 2


def test_skip_takes_each_round_that_has_the_cause_and_no_other_node(bench):
    looped = '{id: book, fail: {message: "${item}"}, loop: {over: [Row 1 is locked, No stock, Row 3 is locked]}}'
    run_id = Night(
        bench, process(parallel("both", [looped], ["{id: other, fail: {message: Row 2 is locked}}"]))
    ).start()
    cause = groups(bench, node="book")[0].cause
    assert Bulk(bench, "skip", {"node": "book", "cause": cause}).finish() == {run_id: "done"}
    assert [(each.node, each.message) for each in groups(bench)] == [("book", "No stock"), ("other", "Row 2 is locked")]
    assert preview(bench, "skip", {"node": "book"}, outputs={"nothing": 1}).refused == 1


@pytest.mark.both_databases
def test_cancelled_action_leaves_the_rest_alone_and_is_deleted_in_time(bench, monkeypatch):
    night = Night(bench, FAILING)
    ids = [night.start() for _ in range(5)]
    action = Bulk(bench, "abort", NIGHT)
    bench.wake_what_is_due()
    assert (action.cancel().left, action.view.cancelled_by) == (3, "bob")
    bench.seconds_ahead += 29 * 86400
    assert list(action.finish()) == ids[:2]
    assert [bench.run(each).status for each in ids] == ["Aborted"] * 2 + ["Failed"] * 3
    with pytest.raises(Conflict, match="this one is Cancelled"):
        action.cancel()

    monkeypatch.setattr(bulk_actions, "_ROWS_AT_A_TIME", 1)
    bench.seconds_ahead += 2 * 86400
    bench.wake_what_is_due()
    with pytest.raises(NotFound):
        action.finish()
    bench.settle()
    for table in ("bulk_actions", "bulk_targets", "bulk_outcomes"):
        assert bench.read(lambda each, table=table: each.exec_driver_sql(f"SELECT * FROM {table}").all()) == []


def test_action_stays_with_its_coordinator_until_that_is_silent(bench):
    Night(bench, FAILING).start()
    bench.coordinator.peers.me = "another"
    action = Bulk(bench, "abort", NIGHT)
    bench.coordinator.peers.me = None
    assert bench.wait(bench.coordinator.scheduler.find_due())[1] == pytest.approx(
        action.view.created_at.timestamp() + 2, abs=0.01
    )
    bench.seconds_ahead += 2
    assert bench.wake_what_is_due() and action.view.status == "Finished"


def test_orders_that_are_refused(bench, monkeypatch):
    night = Night(bench, FAILING)
    for _ in range(3):
        night.start()
    for error, words, command, runs, options in (
        (Invalid, "at least one filter", "abort", {}, {}),
        (Invalid, "at least one filter", "abort", {"status": [], "process": None}, {}),
        (NotFound, "Did you mean 'night'", "abort", {"process": "nihgt"}, {}),
        (Invalid, "no environment", "abort", {"environment": "Tset"}, {}),
        (Invalid, "'undo' does not go with", "retry", NIGHT, {"undo": True}),
        (Invalid, "which version", "move", NIGHT, {}),
        (Invalid, "by a process", "retry", {"node": "book"}, {"version": 1}),
        (NotFound, "no version 9", "move", NIGHT, {"version": 9}),
        (Invalid, "which node", "skip", NIGHT, {}),
        (TooLarge, "100,000 bytes", "skip", {"node": "book"}, {"outputs": {"a": "x" * 100_000}}),
        (Conflict, "3 runs match by now", "abort", NIGHT, {"at_most": 2}),
    ):
        with pytest.raises(error, match=words):
            Bulk(bench, command, runs, **options)
    for name in ("environment", "milestone", "trigger", "node", "cause", "started_by_run"):
        assert preview(bench, "abort", NIGHT | {name: ""}).total == 0, name

    first = Bulk(bench, "retry", NIGHT, "key")
    monkeypatch.setitem(vars(bench.coordinator.settings), "bulk_actions", 1)
    with pytest.raises(TooMany, match="limit bulk_actions"):
        Bulk(bench, "abort", NIGHT)
    monkeypatch.setitem(vars(bench.coordinator.settings), "bulk_runs", 2)
    with pytest.raises(Invalid, match="limit bulk_runs"):
        Bulk(bench, "abort", NIGHT)
    assert Bulk(bench, "retry", NIGHT, "key").id == first.id
    with pytest.raises(KeyReused):
        Bulk(bench, "abort", NIGHT, "key")
