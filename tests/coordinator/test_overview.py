"""Counts, outlines, diagrams, and the filters with which a large run is looked at in parts."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.sources import parallel, process, subprocess

pytestmark = pytest.mark.both_databases
BAD = '"${1 / 0}"'


def pause(node_id, keys=""):
    return f"{{id: {node_id}, wait: 0s{keys and ', '}{keys}}}"


def taken(run):
    return {(each["source"], each["target"]) for each in run.api.get(f"{run.path}/diagram")["arrows"] if each["taken"]}


def test_diagram_has_the_path_that_was_taken(fleet):
    run = fleet.run(
        process(
            '{id: pick, gateway: exclusive, branches: [{when: "${false}", next: skipped}, {next: both}]}',
            pause("skipped"),
            parallel(
                "both",
                [pause("left")],
                [f"{{id: right, wait: {BAD}, on_error: {{next: mend}}}}", pause("usual"), pause("mend")],
            ),
            subprocess("each", "{id: inner, wait: \"${str(int(1 / n)) + 'ms'}\"}", loop="{over: [1, 0, 1], as: n}"),
        )
    ).fails()
    assert taken(run) == {
        *(("start", "pick"), ("pick", "both"), ("both", "left"), ("left", "both/end"), ("both", "right")),
        *(("right", "mend"), ("mend", "both/end"), ("both/end", "each"), ("each", "inner"), ("inner", "each/end")),
    }
    nodes = {node["id"]: node for node in fleet.get(f"{run.path}/diagram")["nodes"]}
    assert [nodes[each]["status"] for each in ("skipped", "both/end", "inner", "end")] == [
        None,
        "Succeeded",
        "Failed",
        None,
    ]
    assert nodes["each"]["visits"] == nodes["inner"]["visits"] == {"Succeeded": 2, "Failed": 1}
    assert nodes["inner"]["key"] == run.nodes("inner", status="Failed")[0]["key"]
    planned = fleet.get(f"processes/{run['process']}/diagram")
    assert [node["id"] for node in planned["nodes"]] == list(nodes)
    assert not any(arrow["taken"] for arrow in planned["arrows"])
    assert "no version 2" in fleet.refused(404, "GET", f"processes/{run['process']}/diagram", version=2)


def test_outline_offers_exactly_the_commands_that_are_accepted(fleet):
    loop = "{id: each, wait: \"${str(int(1 / n)) + 'ms'}\", loop: {over: [1, 0], as: n}}"
    name = fleet.publish(process(pause("first"), parallel("both", [loop], ["{id: long, wait: 1h}"])))

    def fresh():
        return fleet.start(name).reaches("Running with errors")

    run = fresh()
    outline = fleet.get(f"{run.path}/outline", key=[node["key"] for node in run.nodes()])
    assert outline["commands"] == ["abort"] and len(outline["node_commands"]) == 7
    for key, offered in outline["node_commands"].items():
        for command in ("retry", "retry-from-here", "cancel", "skip"):
            tried = fresh() if command in offered else run
            status = fleet.request("POST", f"{tried.path}/nodes/{key}/{command}", {}).status
            assert status == (200 if command in offered else 409), (key, command)


def test_nodes_and_lines_come_in_parts(fleet):
    run = fleet.run(
        process(pause("first"), subprocess("each", pause("inner"), loop="{over: [1, 2], as: n}"))
    ).succeeds()
    assert [node["node_id"] for node in fleet.all(f"{run.path}/nodes", parent=0)] == ["start", "first", "each", "end"]
    rounds = fleet.all(f"{run.path}/nodes", parent=run.node("each")["key"])
    assert [node["round"] for node in rounds] == [0, 1]
    assert fleet.all(f"{run.path}/nodes", key=rounds[1]["key"]) == rounds[1:]
    assert fleet.all(f"{run.path}/nodes", round=1) == rounds[1:]
    assert fleet.all(f"{run.path}/nodes", status="failed") == []
    assert run.logs(newest_first="true", limit=3) == run.logs()[::-1]
    within = {rounds[1]["key"], run.nodes("inner")[1]["key"]}
    assert run.logs(key=rounds[1]["key"], nested="true") == [line for line in run.logs() if line["key"] in within]


def test_runs_are_counted_by_status_and_period(fleet):
    name = fleet.publish("parameters: {n: }\n" + process("{id: a, wait: \"${str(int(1 / n)) + 'ms'}\"}"))
    first = fleet.start(name, n=1).succeeds()
    second = fleet.start(name, n=0).fails()
    fleet.start(name, "Production", n=1).succeeds()

    def counts(**query):
        return [each["counts"] for each in fleet.get("run-counts", process=name, **query)["periods"]]

    assert counts() == [{"Succeeded": 2, "Failed": 1}]
    assert counts(after=first.id, environment="test") == [{"Failed": 1}]
    made, hour = datetime.fromisoformat(second["created_at"]) - timedelta(microseconds=2), timedelta(hours=1)
    periods = [each.isoformat() for each in (made, made - hour, datetime.now(UTC) + hour)]
    assert counts(periods=periods, environment="Test") == [{"Succeeded": 1}, {"Failed": 1}, {}]
    assert [run["variables"] for run in fleet.all("runs", process=name, variables="false")] == [{}] * 3
