"""Races, timeouts, calls and undoing, where one cuts into another."""

import pytest
from sqlalchemy import select

from spider_coordinator.engine import recovery, slices
from spider_coordinator.services.fleet import presence
from spider_coordinator.services.runs.operations import node_at
from spider_coordinator.store import issues, schema
from spider_sdk.contracts.work import Outcome
from tests.harness.sources import assign, parallel, process, subprocess

FAIL = "{id: refuse, fail: {message: refused}}"


def undoable(node_id, keys=""):
    undo = assign(f"un{node_id}", "x", f"un{node_id}")
    return f"{{id: {node_id}, activity: spider/set_variable@1, inputs: {{value: {node_id}}}, undo: [{undo}], {keys}}}"


def race(node_id, *branches, **more):
    return parallel(node_id, *branches, **more).replace("gateway: parallel", "gateway: race", 1)


def message(name):
    return f"{{id: {name}, wait: {{message: {name}}}}}"


def work_through(bench, most=100):
    """Let activities succeed, and return their inputs."""
    done = []
    bench.settle()
    while len(done) < most and (handed := bench.take_work()):
        for name, work in handed:
            bench.report(name, work.job.attempt, Outcome(outputs={"value": 1}))
            done.append(work.job.inputs["value"])
        bench.settle()
    return done


def rows_of(bench, run_id, node_id):
    return [row for row in bench.node_rows(run_id).values() if row.node_id == node_id]


def publish(bench, source):
    """Return its name. The run that this starts is aborted."""
    run_id = bench.start(source)
    bench.command(run_id, recovery.abort, False)
    return bench.run(run_id).process


def test_message_of_a_fail_node_outlasts_an_abort_in_slices(bench, monkeypatch):
    monkeypatch.setattr(slices, "ALLOWANCE", 1)
    aborts = "{id: stop, fail: {abort: true, message: rejected}}"
    run_id = bench.start(process(parallel("both", [message("never")], [aborts])))
    bench.settle()
    assert (bench.run(run_id).status, bench.run(run_id).message) == ("Aborted", "rejected")


@pytest.mark.both_databases
def test_undoing_does_all_its_work_when_a_subprocess_around_it_succeeds_meanwhile(bench):
    bench.connect("a")
    inner = subprocess("inner", undoable("one"), undoable("two"), FAIL, on_error="{undo: true}")
    own_undo = f"[{assign('unouter', 'x', 'unouter')}]"
    run_id = bench.start(process(subprocess("outer", race("first", [inner], [message("go")]), undo=own_undo)))
    assert work_through(bench, 2) == ["one", "two"]
    bench.send("go")
    assert work_through(bench) == ["untwo", "unone"]
    assert bench.run(run_id).status == "Succeeded"


def test_undoing_covers_a_late_result_though_a_subprocess_around_it_has_succeeded(bench):
    bench.connect("a")
    inner = subprocess("inner", undoable("slow"), timeout="1m", on_error="{undo: true}")
    own_undo = f"[{assign('unouter', 'x', 'unouter')}]"
    bench.start(process(subprocess("outer", race("first", [inner], [message("go")]), undo=own_undo)))
    bench.seconds_ahead += 61
    bench.settle()
    bench.send("go")
    assert work_through(bench) == ["slow", "unslow"]


def test_plain_abort_ends_a_called_run_whose_undoing_the_caller_has_not_got_to(bench):
    child = publish(bench, process(undoable("one"), message("never")))
    run_id = bench.start(process(f"{{id: calls, call: {{process: {child}}}, loop: {{over: [1, 2], parallel: 2}}}}"))
    bench.connect("a")
    assert work_through(bench) == ["one", "one"]
    children = [row.link.child_id for row in rows_of(bench, run_id, "calls") if row.link]
    bench.command(run_id, recovery.abort, False, True)
    bench.settle()
    assert "Aborted" not in {bench.run(each).status for each in children}
    bench.command(run_id, recovery.abort, False)
    assert [bench.run(each).status for each in children] == ["Aborted", "Aborted"]


@pytest.mark.both_databases
def test_result_of_a_lost_agent_that_comes_during_an_undoing_is_undone_next(bench):
    bench.connect("a")
    run_id = bench.start(process(undoable("one"), undoable("two"), undoable("lost")))
    assert work_through(bench, 2) == ["one", "two"]
    ((_, lost),) = bench.take_work()
    bench.transact(presence.depart, connected=bench.connections["a"])
    bench.connect("b")
    bench.command(run_id, recovery.abort, False, True)
    bench.connect("a", [lost.job.attempt])
    bench.report("a", lost.job.attempt, Outcome(outputs={"value": 1}))
    assert work_through(bench) == ["untwo", "unlost", "unone"]


def test_subprocess_is_not_tried_again_while_an_undoing_within_it_goes_on(bench):
    bench.connect("a")
    bench.connect("b")
    inner = subprocess("inner", undoable("one"), FAIL, on_error="{undo: true}")
    bench.start(
        process(subprocess("outer", parallel("both", [inner], [assign("other", "x", 1)]), retry="{attempts: 2}"))
    )
    (_, one), (_, other) = sorted(bench.take_work(), key=lambda pair: pair[1].job.inputs["value"] != "one")
    agents = {attempt: name for name, connected in bench.connections.items() for attempt in connected.attempts}
    bench.report(agents[other.job.attempt], other.job.attempt, Outcome.failed("no"))
    bench.report(agents[one.job.attempt], one.job.attempt, Outcome(outputs={"value": 1}))
    assert work_through(bench, 1) == ["unone"]
    assert set(work_through(bench)) == {"one", 1, "unone"}


def failing_calls(bench, codes):
    refusal = "{id: refuse, fail: {message: refused, code: '${code}'}}"
    child = publish(bench, "parameters: {code: {type: string, default: x}}\n" + process(message("go"), refusal))
    call = f"{{process: {child}, parameters: {{code: '${{item}}'}}}}"
    run_id = bench.start(process(f"{{id: calls, call: {call}, loop: {{over: {codes}}}, on_error: {{codes: [x]}}}}"))
    for _ in codes:
        bench.send("go")
    bench.settle()
    return run_id


def test_called_run_opens_no_issue_for_a_failure_that_its_caller_takes_later(bench):
    assert bench.run(failing_calls(bench, ["x", "x"])).status == "Succeeded"
    assert not bench.read(lambda connection: connection.execute(select(schema.issues)).all())


def test_called_run_gets_its_issue_once_its_caller_turns_out_not_to_take_the_failure(bench):
    assert bench.run(failing_calls(bench, ["x", "y"])).status == "Failed"
    assert bench.read(issues.count_open) == 2


def test_retry_does_not_start_the_timeout_of_a_failed_branch_that_has_lost(bench):
    bench.connect("a")
    loser = subprocess("loser", parallel("both", [FAIL], [message("never")]), timeout="1h")
    after = parallel("after", [assign("work", "x", 1)], [message("later")])
    run_id = bench.start(process(race("first", [loser], [message("go")]), after))
    bench.send("go")
    ((name, work),) = bench.take_work()
    bench.report(name, work.job.attempt, Outcome.failed("no"))
    bench.command(run_id, recovery.retry)
    (row,) = rows_of(bench, run_id, "loser")
    assert row.wake_at is None and row.finished_at


def test_plain_abort_ends_a_called_run_that_is_being_undone_for_a_branch_that_has_lost(bench):
    child = publish(bench, process(undoable("one"), message("never")))
    calls = f"{{id: calls, call: {{process: {child}}}, loop: {{over: [1, 2], parallel: 2}}}}"
    loser = subprocess("loser", calls, timeout="1m", on_error="{undo: true}")
    run_id = bench.start(process(race("first", [loser], [message("go")])))
    bench.connect("a")
    assert work_through(bench) == ["one", "one"]
    bench.seconds_ahead += 61
    bench.settle()
    bench.send("go")
    bench.command(run_id, recovery.abort, False)
    children = [row.link.child_id for row in rows_of(bench, run_id, "calls") if row.link]
    assert [bench.run(each).status for each in children] == ["Aborted", "Aborted"]


def test_cancel_within_an_undoing_is_finished_although_the_caller_aborts_meanwhile(bench, monkeypatch):
    waits = "[{id: each, wait: 1h, loop: {over: [1, 2, 3]}}]"
    done = subprocess("done", "{id: one, set: {x: 1}}", undo=waits)
    child = publish(bench, process(subprocess("inner", done, FAIL, on_error="{undo: true}")))
    run_id = bench.start(process(f"{{id: calls, call: {{process: {child}}}}}"))
    child_id = rows_of(bench, run_id, "calls")[0].link.child_id
    key = str(rows_of(bench, child_id, "each")[0].key)
    with monkeypatch.context() as patch:
        patch.setattr(slices, "ALLOWANCE", 1)
        bench.command(child_id, lambda run: recovery.cancel_node(run, node_at(run, key), False))
    bench.command(run_id, recovery.abort, False, True)
    bench.settle()
    assert [row.status for row in rows_of(bench, child_id, "each")] == ["Failed", "Failed"]


def test_retry_from_here_in_slices_does_not_open_a_withdrawn_wait_that_it_replaces(bench, monkeypatch):
    both = parallel("both", [FAIL], ["{id: one, set: {x: 1}}", message("never")], on_error="{}")
    run_id = bench.start(process(both, "{id: again, fail: {message: refused}}"))
    monkeypatch.setattr(slices, "ALLOWANCE", 1)
    key = str(rows_of(bench, run_id, "one")[0].key)
    bench.command(run_id, lambda run: recovery.retry_from_here(run, node_at(run, key), False))
    bench.settle()
    assert [row.attempt for row in rows_of(bench, run_id, "never")] == [1, 1]
