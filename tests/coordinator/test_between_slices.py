"""What happens to a run between two slices of a command, or while one of its nodes is evaluated."""

import asyncio

import pytest

from spider_coordinator.engine import evaluation, recovery, slices
from spider_coordinator.language.source import Source
from spider_coordinator.services.runs import handover
from spider_coordinator.services.runs.evaluations import Evaluations
from spider_coordinator.services.runs.operations import node_at
from spider_coordinator.services.triggers.operations import TriggerName
from spider_coordinator.store import runs
from spider_sdk.contracts.work import Cause, Outcome
from tests.harness.sources import process, subprocess

SUCCESS = Outcome(outputs={"value": 1})


def activity(node_id, keys=""):
    return f"{{id: {node_id}, activity: spider/set_variable@1, inputs: {{value: 1}}, {keys}}}"


def looped(node_id, rounds, at_once=1):
    return activity(node_id, f"loop: {{over: {list(range(rounds))}, parallel: {at_once}}}")


def finish(bench, *outcomes):
    for outcome in outcomes:
        ((name, work),) = bench.take_work()
        bench.report(name, work.job.attempt, outcome)


def first_node(bench, run_id, node_id):
    return next(node for node in bench.nodes(run_id) if node.node_id == node_id)


@pytest.fixture
def begin(bench, monkeypatch):
    """Give a node a command of which the first slice gets no further than that node."""

    def begin(run_id, node_id, act, *arguments):
        key = first_node(bench, run_id, node_id).key
        with monkeypatch.context() as patch:
            patch.setattr(slices, "ALLOWANCE", 1)
            bench.command(run_id, lambda run: act(run, node_at(run, key), *arguments))
        assert bench.read(lambda each: runs.get_run(each, run_id)).backlog

    return begin


def test_loop_that_is_being_cancelled_does_not_succeed_without_its_other_rounds(bench, begin):
    bench.connect("a")
    run_id = bench.start(process(looped("each", 4)))
    finish(bench, SUCCESS)
    begin(run_id, "each", recovery.cancel_node, False)
    finish(bench, SUCCESS)
    bench.settle()
    assert bench.run(run_id).status == "Failed"

    bench.command(run_id, recovery.retry)
    finish(bench, SUCCESS, SUCCESS, SUCCESS)
    assert bench.run(run_id).status == "Succeeded"


def test_agent_gets_nothing_of_a_node_that_is_being_cancelled(bench, begin):
    run_id = bench.start(process(looped("each", 3, at_once=3)))
    begin(run_id, "each", recovery.cancel_node, False)
    bench.connect("a")
    bench.settle()
    assert (bench.take_work(), bench.run(run_id).status) == ([], "Failed")


def test_block_that_loses_its_agent_during_a_retry_starts_over(bench, begin):
    bench.connect("a")
    run_id = bench.start(process(subprocess("block", activity("log_in"), looped("each", 2), same_agent=True)))
    finish(bench, SUCCESS, Outcome.failed("no"))
    begin(run_id, "each", recovery.retry_node)
    finish(bench, SUCCESS)
    bench.settle()
    finish(bench, SUCCESS, SUCCESS, SUCCESS)
    assert [node.replaced for node in bench.nodes(run_id) if node.node_id == "log_in"] == [True, False]
    assert bench.run(run_id).status == "Succeeded"


def test_retry_ends_when_on_error_has_overtaken_it(bench, begin):
    bench.connect("a")
    run_id = bench.start(process(subprocess("all", looped("each", 2), retry="{attempts: 2}", on_error="{}")))
    finish(bench, Outcome.failed("no", Cause.FINAL))
    begin(run_id, "each", recovery.retry_node)
    finish(bench, SUCCESS)
    bench.settle()
    assert bench.run(run_id).status == "Succeeded"


def test_free_agent_does_not_withdraw_all_of_an_aborted_run_at_once(bench, monkeypatch):
    run_id = bench.start(process(looped("each", 20, at_once=20)))
    other_id = bench.start(process(activity("it")))
    monkeypatch.setattr(slices, "ALLOWANCE", 30)
    bench.command(run_id, recovery.abort, False)
    bench.connect("a")
    assert sum(node.status == "Waiting for an agent" for node in bench.nodes(run_id)) > 10
    bench.settle()
    assert [work.job.run_id for _, work in bench.take_work()] == [other_id]


def test_fault_in_a_hand_over_fails_its_node_and_keeps_the_result_before_it(bench, monkeypatch):
    bench.connect("a")
    run_id = bench.start(process(activity("first"), activity("second")))
    monkeypatch.setattr(handover, "supply", lambda *_: 1 / 0)
    finish(bench, SUCCESS)
    assert [first_node(bench, run_id, each).status for each in ("first", "second")] == ["Succeeded", "Failed"]


def test_costly_firing_is_skipped_if_a_run_has_started_since_it_was_evaluated(bench, monkeypatch):
    source = "process: p\ntriggers: [{id: t, environment: Test, schedule: '0 0 * * *', overlap: skip}]\n"
    bench.wait(bench.coordinator.processes.publish(bench.organization, Source("yaml", source + process(activity("a")))))
    name, both_evaluated = TriggerName(bench.organization, "p", "t"), asyncio.Barrier(2)
    monkeypatch.setattr(evaluation, "QUICK_WORK", 0)
    store = Evaluations._store

    async def store_together(self, *arguments):
        await both_evaluated.wait()
        monkeypatch.undo()
        await store(self, *arguments)

    async def fire_twice():
        return await asyncio.gather(*(bench.coordinator.triggers.fire(name, None) for _ in range(2)))

    monkeypatch.setattr(Evaluations, "_store", store_together)
    fired = bench.wait(fire_twice())
    bench.settle()
    assert sorted(len(bench.run(each).variables["runs"]) for each in fired) == [0, 1]


@pytest.mark.both_databases
def test_due_nodes_of_a_run_with_a_backlog_hide_none_of_another_run(bench, monkeypatch):
    run_id = bench.start(process(f"{{id: each, wait: 1h, loop: {{over: {list(range(150))}, parallel: 150}}}}"))
    bench.settle()
    other_id = bench.start(process("{id: later, wait: 2h}"))
    bench.seconds_ahead += 3 * 3600
    monkeypatch.setattr(slices, "ALLOWANCE", 30)
    bench.command(run_id, recovery.abort, False)
    bench.wake_what_is_due()
    assert bench.run(other_id).status == "Succeeded"


def test_retry_does_not_repeat_a_round_whose_outcome_becomes_unknown_meanwhile(bench, begin):
    bench.connect("a")
    run_id = bench.start(process(looped("each", 2)))
    finish(bench, Outcome.failed("no"))
    begin(run_id, "each", recovery.retry_node)
    finish(bench, Outcome.failed("lost", Cause.UNKNOWN))
    bench.settle()
    rounds = [(node.round, node.attempt) for node in bench.node_rows(run_id).values() if node.round is not None]
    assert rounds == [(0, 2), (1, 1)]
