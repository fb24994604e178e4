"""A move meets work that is under way: slices, evaluations, and restarts."""

import pytest

from spider_coordinator.engine import evaluation, first_values, slices, steps
from spider_coordinator.language.source import Source
from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.runs import moves
from spider_coordinator.services.runs.lookups import snapshot
from spider_coordinator.store import runs
from spider_sdk.contracts.work import Outcome
from tests.coordinator.test_large_work import restarts, row
from tests.harness.sources import assign, process, subprocess


def move(bench, run_id, source, act=moves.move, **mapping):
    """It does the first slice alone."""
    source = Source("yaml", f"process: {bench.run(run_id).process}\n{source}")
    bench.wait(bench.coordinator.processes.publish(bench.organization, source))
    to = moves.Destination(row(bench, run_id).version + 1, mapping)
    bench.transact(lambda unit: act(unit.connection, unit.run(run_id), to))


def test_agent_gets_only_new_inputs_while_the_waiting_rounds_are_adjusted(bench, monkeypatch):
    def rounds(node_id, value):
        return process(
            subprocess("each", assign(node_id, "v", value), variables="{v: 0}", loop="{over: [1, 2, 3], parallel: 3}")
        )

    run_id = bench.start(rounds("a", "old"))
    monkeypatch.setattr(slices, "ALLOWANCE", 1)
    move(bench, run_id, rounds("b", "new"), a="b")
    assert row(bench, run_id).backlog
    bench.connect("one")
    for _ in range(3):
        bench.settle()
        ((name, work),) = bench.take_work()
        assert work.job.inputs == {"value": "new"}
        bench.report(name, work.job.attempt, Outcome(outputs={"value": 1}))
    assert bench.run(run_id).status == "Succeeded"


@pytest.mark.both_databases
def test_move_with_a_retry_of_many_rounds_outlasts_restarts(bench, monkeypatch):
    def rounds(value, variables):
        work = f'{{id: work, set: {{out: "${{{value}}}"}}}}'
        return process(subprocess("each", work, variables=variables, loop="{over: [0, 1, 2, 3]}", outputs="{all: out}"))

    run_id = bench.start(rounds("1 / 0", "{out: 0}"))
    monkeypatch.setattr(slices, "ALLOWANCE", 60)
    move(bench, run_id, rounds("double", '{out: 0, double: "${item * 2}"}'), moves.retry)
    assert len(list(restarts(bench))) > 2
    assert bench.run(run_id).variables == {"all": [0, 2, 4, 6]}


def test_what_a_thread_has_evaluated_for_the_version_before_is_not_applied(bench, monkeypatch):
    monkeypatch.setattr(evaluation, "QUICK_WORK", 0)
    evaluations = bench.coordinator.evaluations
    with monkeypatch.context() as patch:
        patch.setattr(evaluations, "_ask", lambda place: None)
        run_id = bench.start(process('{id: it, set: {v: "${1 + 1}"}}'))

    def evaluate(connection):
        run = snapshot(bench.coordinator.units, connection, runs.get_run(connection, run_id))
        return steps.position(run, run.find(2)), steps.evaluate(run, run.find(2))

    stale = bench.read(evaluate)
    move(bench, run_id, process('{id: it, set: {v: "${2 + 2}"}}'))
    bench.transact(lambda unit: steps.apply(unit.run(run_id), unit.run(run_id).find(2), *stale))
    bench.settle()
    assert bench.run(run_id).variables == {"v": 4}


def test_costly_first_value_is_refused(bench, monkeypatch):
    monkeypatch.setattr(first_values, "_MOST_WORK", 100)
    run_id = bench.start(process("{id: it, wait: 1h}"))
    with pytest.raises(Conflict, match="Variable 'n': its first value takes too much work"):
        move(bench, run_id, process("{id: it, wait: 1h}", variables='{n: "${sum(range(1000))}"}'))


def test_variable_of_a_sub_process_whose_first_value_fails_is_mended_by_the_next_move(bench):
    def version(variables, **keys):
        return process(subprocess("it", "{id: sleep, wait: 1h}", variables=variables, **keys))

    run_id = bench.start(version("{}"))
    move(bench, run_id, version('{n: "${1 / 0}"}', outputs="{got: n}"))
    bench.seconds_ahead += 3601
    bench.settle()
    assert "The variable 'n' has no value" in bench.nodes(run_id)[1].message
    move(bench, run_id, version("{n: 1}", outputs="{got: n}"), moves.retry)
    assert bench.run(run_id).variables == {"got": 1}
