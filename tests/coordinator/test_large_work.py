"""Work that grows with its input takes many small transactions, and a restart between any two loses nothing."""

import asyncio
from collections import Counter
from functools import partial

import pytest
from sqlalchemy import func, select

from spider_coordinator.engine import evaluation, recovery, slices, steps
from spider_coordinator.model.errors import Conflict, NotFound
from spider_coordinator.model.filters import RunFilter
from spider_coordinator.services.triggers.operations import TriggerName
from spider_coordinator.store import due, issues, purging, runs, schema, triggers
from spider_sdk.contracts.work import Outcome
from tests.harness.sources import assign, process, subprocess

pytestmark = pytest.mark.both_databases
COSTLY = "sum(each % 1 for each in range(30000))"
FAILING = '{id: w, wait: "${0 // divisor}s"}'


def count(bench, table):
    return bench.read(lambda connection: connection.scalar(select(func.count()).select_from(table)))


def row(bench, run_id):
    return bench.read(partial(runs.get_run, run_id=run_id))


def restarts(bench):
    """Yields after each step that is left to do. The coordinator is a new one for every step."""
    while True:
        bench.restart()
        bench.seconds_ahead += 10
        if not bench.wake_what_is_due():
            return
        bench.finish_one_evaluation()
        yield


def with_scheduler(bench, *requests):
    async def run():
        async def no_check():
            pass

        scheduler = asyncio.create_task(bench.coordinator.scheduler.run(no_check, lambda error: None))
        try:
            return await asyncio.wait_for(asyncio.gather(*requests, return_exceptions=True), 120)
        finally:
            scheduler.cancel()

    return bench.wait(run())


def failed_loop(bench, rounds, body=FAILING):
    loop = subprocess("each", body, loop=f'{{over: "${{range({rounds})}}"}}')
    run_id = bench.start(process("{id: first, wait: 0s}", loop, variables="{divisor: 0}"))
    bench.settle()
    assert bench.run(run_id).status == "Failed"
    return run_id


def attempts_by_status(bench, run_id, node_id):
    return Counter((node.status, node.attempt) for node in bench.node_rows(run_id).values() if node.node_id == node_id)


def poll(bench, kit, items, mapping="item"):
    bench.release(kit)
    bench.connect("one")
    trigger = f"trigger: kit/new_lines@1, inputs: {{stage: x}}, parameters: {{number: '${{{mapping}}}'}}"
    source = f"parameters: {{number: {{type: integer}}}}\ntriggers: [{{id: t, environment: Test, {trigger}}}]\n"
    bench.start(source + process("{id: w, wait: 1000h}"), number=-1)
    run_id = bench.wait(bench.coordinator.triggers.fire(TriggerName(bench.organization, "p0", "t"), None))
    ((name, work),) = bench.take_work()
    bench.report(name, work.job.attempt, Outcome(outputs={"items": items, "state": "new"}))
    return run_id


def polled(bench):
    """The trigger's state, and the runs that it has started, oldest first."""
    (trigger,) = bench.read(triggers.matching)
    listed = bench.wait(bench.coordinator.history.list_runs(bench.organization, RunFilter(trigger="t"), "", 1000, True))
    return bench.read(partial(triggers.state_of, trigger_id=trigger.id)), listed.items[::-1]


def test_poll_starts_each_item_once_and_succeeds_only_then(bench, kit):
    run_id, seen = poll(bench, kit, list(range(130))), []
    for _ in restarts(bench):
        state, started = polled(bench)
        seen.append((state, len(started), bench.run(run_id).status))
    stages = list(dict.fromkeys(seen))
    assert stages[:2] == [("null", 0, "Running"), ('"new"', 0, "Running")] and stages[-1] == ('"new"', 130, "Succeeded")
    assert [(number, status) for _, number, status in stages[2:-1]] == [
        (50, "Running"),
        (100, "Running"),
        (130, "Running"),
    ]
    assert [run.variables["number"] for run in started] == list(range(130))
    assert bench.run(run_id).variables["runs"] == [run.id for run in started]
    assert count(bench, schema.staged) == 0


def test_poll_whose_last_item_does_not_fit_starts_nothing_and_saves_nothing(bench, kit):
    run_id = poll(bench, kit, [*range(129), "wrong"])
    bench.settle()
    assert bench.nodes(run_id)[0].message.startswith("Item 130: The parameters of process 'p0' are not valid")
    assert polled(bench) == ("null", []) and bench.read(issues.count_open) == 1 and count(bench, schema.staged) == 0


def test_costly_mappings_are_spread_over_several_steps(bench, kit):
    run_id = poll(bench, kit, list(range(12)), f"item + {COSTLY}")
    assert sum(1 for _ in restarts(bench)) > 5
    assert [run.variables["number"] for run in polled(bench)[1]] == list(range(12))
    assert bench.run(run_id).status == "Succeeded"


def test_poll_can_be_aborted_until_its_state_is_saved_and_not_after(bench, kit):
    first = poll(bench, kit, list(range(130)))
    bench.finish_one_evaluation()
    bench.command(first, recovery.abort, False)
    bench.settle()
    assert polled(bench) == ("null", []) and count(bench, schema.staged) == 0

    second = bench.wait(bench.coordinator.triggers.fire(TriggerName(bench.organization, "p0", "t"), None))
    ((name, work),) = bench.take_work()
    bench.report(name, work.job.attempt, Outcome(outputs={"items": list(range(130)), "state": "new"}))
    assert any(row(bench, second).backlog for _ in restarts(bench))
    (refusal,) = with_scheduler(bench, bench.coordinator.runs.abort(bench.organization, second, False))
    assert isinstance(refusal, Conflict) and "Succeeded" in str(refusal) and len(polled(bench)[1]) == 130


def test_retry_gives_each_failed_round_one_new_attempt(bench, monkeypatch):
    run_id = failed_loop(bench, 20)
    monkeypatch.setattr(slices, "ALLOWANCE", 150)
    bench.command(run_id, recovery.retry)
    assert 0 < attempts_by_status(bench, run_id, "w")["Failed", 1] < 20
    assert sum(1 for _ in restarts(bench)) > 3
    assert attempts_by_status(bench, run_id, "w") == {("Failed", 2): 20} and bench.run(run_id).status == "Failed"


def test_commands_answer_when_they_are_done_and_one_after_another(bench, monkeypatch):
    run_id, commands = failed_loop(bench, 20, '{id: w, wait: "${1 // divisor}h"}'), bench.coordinator.runs
    bench.edit(run_id, divisor=1)
    monkeypatch.setattr(slices, "ALLOWANCE", 50)
    where = bench.organization, run_id
    _, aborted = with_scheduler(bench, commands.retry(*where), commands.abort(*where, False))
    assert aborted.status == "Aborted" and not row(bench, run_id).backlog
    assert attempts_by_status(bench, run_id, "w") == {("Aborted", 2): 20}


def test_nothing_of_an_aborted_run_is_handed_out_or_counts_before_its_turn_in_the_slices(bench, monkeypatch):
    bench.connect("one")
    node = assign("each", "all", '"${item}"')[:-1] + ', loop: {over: "${range(10)}", parallel: 10}}'
    run_id = bench.start(process(node))
    ((name, work),) = bench.take_work()
    monkeypatch.setattr(slices, "ALLOWANCE", 1)
    bench.command(run_id, recovery.abort, False)
    assert attempts_by_status(bench, run_id, "each")["Waiting for an agent", 1] == 9
    bench.report(name, work.job.attempt, Outcome(outputs={"value": 1}))
    bench.settle()
    assert bench.take_work() == [] and attempts_by_status(bench, run_id, "each") == {("Aborted", 1): 11}


def test_retry_from_here_replaces_every_round(bench, monkeypatch):
    run_id = failed_loop(bench, 10)
    bench.edit(run_id, divisor=1)
    monkeypatch.setattr(slices, "ALLOWANCE", 100)
    bench.command(run_id, lambda run: recovery.retry_from_here(run, run.find(2), False))
    assert sum(1 for _ in restarts(bench)) > 2
    rounds = Counter((node.status, node.replaced) for node in bench.nodes(run_id) if node.node_id == "w")
    assert rounds == {("Failed", True): 10, ("Succeeded", False): 10} and bench.run(run_id).status == "Succeeded"


def test_purge_goes_on_after_a_restart_and_the_run_is_gone_from_its_first_slice(bench, monkeypatch):
    run_id = failed_loop(bench, 10)
    bench.command(run_id, recovery.abort, False)
    monkeypatch.setattr(purging, "ROWS_AT_A_TIME", 25)

    async def hang_up():
        request = asyncio.create_task(bench.coordinator.purges.purge(bench.organization, run_id))
        while not row(bench, run_id).backlog:
            await asyncio.sleep(0.01)
        request.cancel()

    bench.wait(hang_up())
    with pytest.raises(NotFound):
        bench.run(run_id)
    assert sum(1 for _ in restarts(bench)) > 2
    assert [count(bench, table) for table in (schema.runs, schema.nodes, schema.log_lines, schema.writes)] == [0] * 4


def test_purge_answers_when_all_is_gone(bench, monkeypatch):
    for _ in range(2):
        bench.command(failed_loop(bench, 10), recovery.abort, False)
    monkeypatch.setattr(purging, "ROWS_AT_A_TIME", 25)
    assert with_scheduler(bench, bench.coordinator.purges.purge_many(bench.organization, RunFilter(), 4e9)) == [2]
    assert count(bench, schema.runs) == 0


def test_costly_expressions_and_large_values_are_worked_out_outside_any_transaction(bench):
    bench.connect("one")
    large = "x" * evaluation.QUICK_WORK
    run_id = bench.start(process(assign("a", "out", f'"${{{COSTLY}}}"'), '{id: w, wait: "${len(out) * 0}s"}'))
    assert bench.take_work() == [] and bench.node_rows(run_id)["2"].awaits == "evaluation"
    bench.settle()
    ((name, work),) = bench.take_work()
    assert work.job.inputs == {"value": 0}
    bench.report(name, work.job.attempt, Outcome(outputs={"value": large}))
    assert bench.sent[-1][1].finished and count(bench, schema.staged) == 1
    assert sum(1 for _ in restarts(bench)) == 2
    assert (bench.run(run_id).status, bench.run(run_id).variables) == ("Succeeded", {"out": large})
    assert count(bench, schema.staged) == 0


def test_evaluation_that_cannot_be_stored_fails_its_node_with_an_issue(bench, monkeypatch):
    monkeypatch.setattr(steps, "evaluate", lambda run, node: lambda run, node: run.journal(0, "name", None, node))
    run_id = bench.start(process(f'{{id: w, wait: "${{{COSTLY}}}s"}}'))
    bench.settle()
    assert bench.nodes(run_id)[1].message.startswith("The coordinator failed at this node")
    assert bench.read(issues.count_open) == 1


def test_one_organizations_due_nodes_do_not_hide_anothers(bench):
    bench.start(process('{id: w, wait: 1h, loop: {over: "${range(150)}", parallel: 150}}'))
    bench.settle()
    later = bench.start(process("{id: w, wait: 2h}"))
    theirs = schema.nodes.update().filter_by(run_id=later).values(organization_id="another")
    bench.transact(lambda unit: unit.connection.execute(theirs))
    found = bench.read(partial(due.NODES.next, now=bench.database.now() + 3 * 3600))
    assert Counter(organization for _, organization, *_ in found) == {bench.organization.id: 100, "another": 1}
