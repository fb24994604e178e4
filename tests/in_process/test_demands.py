"""Which of the free agents gets which work."""

import platform

import pytest

from tests.harness.sources import process, python

pytestmark = pytest.mark.both_databases


def agent_of(run, node_id="it"):
    return run.succeeds().node(node_id)["attempts"][-1]["agent"]


@pytest.mark.parametrize(
    ("demands", "agent"),
    [
        ("{}", "one"),
        ("{SEAT: two}", "two"),
        ("{office: }", "one"),
        ("{flag: True}", "one"),
        ("{office: {version: '<2019'}}", "two"),
        ("{office: {at_least: 2017}}", "one"),
        ("{seat: {one_of: [three, two]}}", "two"),
        ("{flag: {not: True}}", "two"),
    ],
)
def test_first_registered_agent_that_meets_the_demands_gets_the_work(fleet, demands, agent):
    assert agent_of(fleet.run(python("pass", demands=demands))) == agent


def test_module_beats_node_and_node_beats_definition(fleet):
    run = fleet.run("""
        demands: {office: 1999}
        nodes:
          - {id: node, activity: spider/write_line@1, inputs: {text: x}, demands: {office: 2016}}
          - {id: module, activity: kit/needs_office@1, demands: {office: 2016}}
          - id: around
            demands: {office: 2016}
            subprocess: {nodes: [{id: inner, activity: spider/write_line@1, inputs: {text: x}}]}
    """)
    assert [agent_of(run, each) for each in ("node", "module", "inner")] == ["two", "one", "two"]


def test_why_shows_only_unmet_demands_with_who_set_them_and_the_near_miss(fleet):
    source = "demands: {ofice: }\n" + python("pass", demands="{flag: true, seat: one, python.version: 3.10}")
    published = fleet.post("processes", {"source": f"process: mistyped\n{source}"})
    assert (
        "No known agent or pool could run this node: the nearest lacks flag = true"
        in published["problems"][0]["message"]
    )
    run = fleet.start("mistyped").reaches("Waiting for an agent")
    (node,) = run.why()["nodes"]
    assert (node["node_id"], node["reason"], node["agents"][0]["name"]) == ("it", "no agent meets the demands", "one")
    assert [
        (each["demand"], each["set_by"], each["has"], each["near_miss"]) for each in node["agents"][0]["unmet"]
    ] == [
        ("ofice", "definition", None, "it has the similar key 'office'"),
        ("flag = true", "node", "True", "'True' differs from 'true' only in letter case or spaces"),
        ("python.version = 3.10", "node", platform.python_version(), None),
    ]
    assert agent_of(fleet.run(python("pass"))) == "one", "work that nobody can take holds up nothing else"


def test_freed_agent_takes_the_oldest_work_that_it_can_do(fleet, stage):
    stage.hold("first")
    first = fleet.run(process(stage.step("first", demands="{seat: one}"), stage.step("next", demands="{seat: one}")))
    demands = ["{seat: one}", "{nobody: }", "{flag: }", "{seat: one}", "{flag: }", "{seat: one}"]
    names = [fleet.publish(process(stage.step(f"s{n}", demands=each))) for n, each in enumerate(demands)]
    runs = [fleet.start(names[n]) for n in (0, 1, 2, 3, 0, 4, 5)]
    assert runs[0].why()["nodes"][0]["reason"] == "busy"
    runs[0].command("abort")
    stage.release("first")
    first.succeeds()
    assert stage.ran == ["first", "s2", "s3", "s0", "s4", "s5", "next"]


def test_change_of_the_definitions_demands_reaches_waiting_nodes(fleet):
    name = fleet.publish("demands: {seat: nine}\n" + python("pass"))
    run = fleet.start(name).reaches("Waiting for an agent")
    fleet.spider("process", "demands", name, "--set", "seat=two")
    assert agent_of(run) == "two"

    fleet.call("PUT", f"processes/{name}/demands", {"seat": "nine"})
    run = fleet.start(name).reaches("Waiting for an agent")
    fleet.publish(f"process: {name}\n" + python("result = 2"))
    assert agent_of(run) == "one" and run["process_version"] == 1
