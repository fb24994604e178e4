"""A form that is open beside a failure keeps no `on_error` or `retry` around it from applying."""

import pytest

from spider_coordinator.engine import recovery
from spider_coordinator.model.permissions import Principal, ServerRole
from spider_coordinator.services.runs.operations import node_at
from spider_coordinator.store import issues
from spider_sdk.contracts.work import Cause, Outcome
from tests.harness.sources import assign, parallel, process, subprocess

pytestmark = pytest.mark.both_databases

FORM = "{id: ask, form: {fields: {}}}"
FAILS = '{id: bad, wait: "${1 / 0}"}'
MENDABLE = """{id: bad, wait: "${'0s' if mended else 1 / 0}"}"""


def statuses(bench, run_id):
    return {node.node_id: node.status for node in bench.nodes(run_id) if not node.replaced and node.kind != "event"}


def submit(bench, run_id):
    (task_id,) = bench.open_tasks(run_id)
    user = Principal("id", "ann", ServerRole.ADMINISTRATOR)
    bench.submit(user, task_id)


def finish(bench, outcome):
    ((name, work),) = bench.take_work()
    bench.report(name, work.job.attempt, outcome)


@pytest.mark.parametrize("order", [1, -1])
def test_form_is_withdrawn_and_the_handler_runs(bench, order):
    both = parallel("both", *[[subprocess("inner", FORM, on_error="{}")], [FAILS]][::order])
    handled = subprocess("all", both, on_error="{next: tell, as: problem}", next="end")
    run_id = bench.start(process(handled, "{id: tell, wait: 0s}"))
    assert statuses(bench, run_id) == {
        **dict.fromkeys(["all", "both", "bad"], "Failed"),
        **dict.fromkeys(["inner", "ask"], "Aborted"),
        "tell": "Succeeded",
    }
    assert (bench.run(run_id).status, bench.run(run_id).variables["problem"]["node"]) == ("Succeeded", "bad")
    assert bench.open_tasks(run_id) == [] and bench.read(issues.count_open) == 0


def test_form_stays_open_while_something_else_runs_in_the_node_and_one_outside_it_stays_open(bench):
    bench.connect("one")
    inside = parallel("inside", [FORM], [FAILS], [assign("slow", "v", 1)], on_error="{}")
    run_id = bench.start(process(parallel("outside", [inside], ["{id: other, form: {fields: {}}}"])))
    assert (bench.run(run_id).status, len(bench.open_tasks(run_id))) == ("Running with errors", 2)
    finish(bench, Outcome(outputs={"value": 1}))
    assert statuses(bench, run_id).items() >= {"ask": "Aborted", "other": "Waiting for a form"}.items()
    submit(bench, run_id)
    assert bench.run(run_id).status == "Succeeded"


def test_sub_process_is_retried_with_a_new_form(bench):
    bench.connect("one")
    both = parallel("both", [FORM], [assign("work", "v", 1)])
    run_id = bench.start(process(subprocess("all", both, retry="{attempts: 2}")))
    first = bench.open_tasks(run_id)
    finish(bench, Outcome.failed("no"))
    assert bench.open_tasks(run_id) not in ([], first)
    finish(bench, Outcome(outputs={"value": 1}))
    submit(bench, run_id)
    assert bench.run(run_id).status == "Succeeded"


def test_failure_that_needs_a_person_still_fails_the_run_with_an_issue(bench):
    bench.connect("one")
    run_id = bench.start(process(parallel("both", [FORM], [assign("work", "v", 1)], on_error="{}")))
    finish(bench, Outcome.failed("lost", Cause.UNKNOWN))
    assert (bench.run(run_id).status, bench.open_tasks(run_id)) == ("Failed", [])
    assert run_id in [issue.subject_id for issue in bench.read(lambda each: issues.newest(each, True, "", 10))]


def test_circle_through_a_withdrawn_form_ends_at_the_limit(bench):
    bench.coordinator.settings.__dict__["nodes_in_a_row"] = 20
    run_id = bench.start(process(parallel("both", [FAILS], [FORM], on_error="{next: both}")))
    while bench.wake_what_is_due():
        assert len(bench.nodes(run_id)) < 200
    assert any("nodes_in_a_row" in (node.message or "") for node in bench.nodes(run_id))


def test_retry_from_here_that_takes_back_the_handler_hands_the_form_out_again(bench):
    both = parallel("both", ["{id: first, wait: 0s}", MENDABLE], [subprocess("inner", FORM)], on_error="{}")
    run_id = bench.start(process(both, MENDABLE.replace("bad", "later"), variables="{mended: false}"))
    (first,) = [node.key for node in bench.nodes(run_id) if node.node_id == "first"]
    bench.edit(run_id, mended=True)
    bench.command(run_id, lambda run: recovery.retry_from_here(run, node_at(run, first), False))
    assert bench.run(run_id).status == "Waiting for a form"
    submit(bench, run_id)
    assert set(statuses(bench, run_id).values()) == {"Succeeded"}
