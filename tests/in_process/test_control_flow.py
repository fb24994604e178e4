"""Gateways, loops, sub-processes, waits and started runs."""

from datetime import datetime, timedelta

import pytest

from tests.harness.api import Run
from tests.harness.sources import assign, parallel, process, subprocess
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases

GATEWAY = """
    parameters: {n: {}}
    nodes:
      - id: size
        name: Size
        gateway: exclusive
        branches:
          - {when: "${n == null}", next: end}
          - {when: "${n > 10}", next: large}
          - {when: "${n > 0 or n}", next: small}
      - {id: large, name: Large, wait: 0s, next: end}
      - {id: small, wait: 0s}
"""


@pytest.mark.parametrize(("n", "path"), [(11, ["large"]), (3, ["small"]), (None, [])])
def test_gateway_takes_the_first_branch_that_holds(fleet, n, path):
    run = fleet.run(GATEWAY, n=n).succeeds()
    assert [node["node_id"] for node in run.nodes()] == ["start", "size", *path, "end"]


def test_gateway_logs_each_conditions_result(fleet):
    run = fleet.run(GATEWAY, n=11).succeeds()
    assert run.texts(key=run.node("size")["key"], level="Verbose") == [
        "Condition ${n == null} is false",
        "Condition ${n > 10} is true",
        "Condition ${n > 0 or n} is true",
        "Selected next node(s): Large",
    ]


@pytest.mark.parametrize(
    ("n", "message"), [(False, "no fallback"), (-1, "must give true or false, but gave -1"), ("x", "n > 10")]
)
def test_gateway_that_cannot_choose_fails(fleet, n, message):
    run = fleet.run(GATEWAY, n=n).fails()
    assert message in run.error("size") and run["message"] == "Node 'Size' failed"


def test_next_leads_backwards(fleet):
    again = '{id: again, gateway: exclusive, branches: [{next: end}, {when: "${n < 3}", next: add}]}'
    run = fleet.run(process(assign("add", "n", '"${n + 1}"'), again, variables="{n: 0}")).succeeds()
    assert run["variables"] == {"n": 3} and len(run.nodes("add")) == 3


def test_branches_run_at_once_and_join(fleet, stage):
    stage.hold("a", "b")
    run = fleet.run(
        process(parallel("both", [stage.step("a"), stage.step("a2")], [stage.step("b")]), stage.step("after"))
    )
    until(lambda: sorted(stage.ran) == ["a", "b"])
    stage.release("a")
    run.node_reaches("a2", "Succeeded")
    assert run.node("both")["status"] == "Running" and not run.nodes("after")
    stage.release("b")
    run.succeeds()
    assert stage.ran[2:] == ["a2", "after"]


def test_failed_branch_stops_no_other_and_the_join_does_not_pass(fleet, stage):
    stage.spoil("a")
    stage.hold("b")
    run = fleet.run(
        process(parallel("both", [stage.step("a")], [stage.step("b"), stage.step("b2")]), stage.step("after"))
    )
    run.reaches("Running with errors")
    assert run.node("both")["status"] == "Running with errors" and run["finished_at"] is None
    stage.release("b")
    assert run.fails()["message"] == "One or more branches failed"
    assert sorted(stage.ran) == ["a", "b", "b2"] and run.node("both")["status"] == "Failed"


@pytest.mark.parametrize(
    ("kinds", "status"),
    [
        (("time", "agent"), "Running"),
        (("agent", "done"), "Waiting for an agent"),
        (("agent", "failed"), "Running with errors"),
        (("time", "failed"), "Running with errors"),
        (("done", "failed"), "Failed"),
    ],
)
def test_status_follows_from_the_nodes(fleet, stage, kinds, status):
    nodes = {
        "time": "{id: time, wait: 1h}",
        "agent": stage.step("agent", demands="{nobody: }"),
        "done": "{id: done, wait: 0s}",
        "failed": '{id: failed, wait: "${1 / 0}"}',
    }
    run = fleet.run(process(parallel("both", *([nodes[kind]] for kind in kinds))))
    assert run["status"] == run.node("both")["status"] == status
    expected = {"time": "Waiting", "agent": "Waiting for an agent", "done": "Succeeded", "failed": "Failed"}
    assert [run.node(kind)["status"] for kind in kinds] == [expected[kind] for kind in kinds]


def test_loop_runs_its_rounds_in_order_and_has_an_entry_for_each(fleet, stage):
    node = stage.step("${x}", "each", '"${x * 2}"', loop="{over: [3, 1, 2], as: x}", outputs="{doubled: result}")
    run = fleet.run(process(node)).succeeds()
    assert stage.ran == ["3", "1", "2"] and run["variables"] == {"doubled": [6, 2, 4]}
    assert [each["round"] for each in run.nodes("each")] == [None, 0, 1, 2]


def test_parallel_rounds_spread_over_agents_and_outputs_stay_in_item_order(fleet, stage):
    stage.hold("a")
    run = fleet.run(
        process(stage.step("${item}", "each", loop="{over: [a, b, c, d], parallel: 2}", outputs="{out: result}"))
    )
    run.node_reaches("each", "Succeeded", round=3)
    stage.release("a")
    assert run.succeeds()["variables"] == {"out": ["a", "b", "c", "d"]}
    assert [run.node("each", n)["attempts"][0]["agent"] for n in range(4)] == ["one", "two", "two", "two"]


def test_loop_over_nothing_gives_empty_lists_and_over_no_list_fails(fleet, stage):
    name = fleet.publish(
        "parameters: {rows: {}}\n" + process(stage.step("a", loop='{over: "${rows}"}', outputs="{out: result}"))
    )
    assert fleet.start(name, rows=[]).succeeds()["variables"]["out"] == []
    run = fleet.start(name, rows="abc").fails()
    assert run.error("a") == "A loop needs a list, but 'over' gave the text \"abc\"."
    run.edit(rows=[1])
    run.command("retry")
    assert run.succeeds()["variables"]["out"] == ["a"]


def test_subprocess_shares_variables_except_its_item_and_its_own(fleet):
    inner = subprocess(
        "lines",
        assign("price", "amount", '"${amount + line * order.factor}"'),
        assign("count", "count", '"${count + 1}"'),
        variables='{amount: "${base}"}',
        loop='{over: "${order.lines}", as: line}',
        outputs="{amounts: amount, seen: line}",
    )
    outer = subprocess(
        "orders",
        inner,
        variables="{base: 100, amounts: [], seen: []}",
        loop='{over: "${orders}", as: order}',
        outputs="{all: amounts, lines: seen}",
    )
    variables = (
        "{count: 0, base: 0, orders: [{factor: 2, lines: [1, 2]}, {factor: 3, lines: []}, {factor: 5, lines: [1]}]}"
    )
    values = fleet.run(process(outer, variables=variables)).succeeds()["variables"]
    del values["orders"]
    assert values == {"count": 3, "base": 0, "all": [[102, 104], [], [105]], "lines": [[1, 2], [], [1]]}


def test_end_ends_only_its_own_list_and_a_subprocess_fails_as_one_node(fleet, stage):
    stage.spoil("c")
    skip = '{id: skip, gateway: exclusive, branches: [{when: "${true}", next: end}, {next: a}]}'
    run = fleet.run(
        process(subprocess("first", skip, stage.step("a")), subprocess("second", stage.step("c"), name="Book"))
    )
    assert run.fails()["message"] == "Node 'Book' failed"
    assert stage.ran == ["c"] and run.node("second")["status"] == "Failed"
    started, finished = ({line["key"] for line in run.logs(level=level)} for level in ("Started", "Finished"))
    assert started == finished == {node["key"] for node in run.nodes()}


def test_wait_takes_a_duration_or_a_time(fleet, clock):
    until_then = clock.now() + timedelta(days=2)
    run = fleet.run(f"""
        variables: {{ms: 200}}
        nodes:
          - {{id: for, wait: "${{ms}}ms"}}
          - {{id: until, wait: {{until: "{until_then.isoformat()}"}}}}
          - {{id: long, wait: 1h 30m}}
    """)
    run.node_reaches("until", "Waiting")
    clock.advance(days=2)
    run.node_reaches("long", "Waiting")
    started, finished = (datetime.fromisoformat(run.node("for")[name]) for name in ("started_at", "finished_at"))
    assert finished - started >= timedelta(milliseconds=199)
    assert datetime.fromisoformat(run.node("until")["finished_at"]) >= until_then
    due = datetime.fromisoformat(run.why()["nodes"][0]["until"])
    assert abs(due - datetime.fromisoformat(run.node("long")["started_at"]) - timedelta(minutes=90)) < timedelta(
        seconds=1
    )
    clock.advance(minutes=90)
    assert datetime.fromisoformat(run.succeeds().node("long")["finished_at"]) >= due


def test_started_run_has_the_same_environment_and_succeeds_or_fails_alone(fleet, stage):
    stage.spoil("007")
    child = fleet.publish("parameters: {tag: {type: string}}\n" + process(stage.step("${tag}", "work")))
    parent = fleet.publish(f"""
        nodes:
          - {{id: now, start_run: {{process: {child}, parameters: {{tag: 007}}}}, outputs: {{first: id}}}}
          - id: later
            start_run: {{process: {child}, parameters: {{tag: x}}, start_at: 2999-01-01T00:00:00Z}}
            outputs: {{second: id}}
    """)
    run = fleet.start(parent, "Production").succeeds()
    first, second = (Run(fleet, run["variables"][name]) for name in ("first", "second"))
    assert (first.fails()["environment"], first["started_by_run"]) == ("Production", run.id)
    assert second["status"] == "Scheduled" and run["status"] == "Succeeded"


def test_start_run_fails_on_a_missing_process_or_a_wrong_parameter(fleet):
    assert "No process 'nowhere'" in fleet.run("nodes: [{id: it, start_run: {process: nowhere}}]").fails().error("it")
    child = fleet.publish("parameters: {n: {type: integer}}\nnodes: [{id: w, wait: 0s}]")
    run = fleet.run(f"""nodes: [{{id: it, start_run: {{process: {child}, parameters: {{n: "${{'x'}}"}}}}}}]""").fails()
    assert "n: expected a whole number" in run.error("it") and fleet.all("runs", process=child) == []
