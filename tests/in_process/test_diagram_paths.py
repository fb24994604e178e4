"""The path and the statuses that the API's diagram gives for races, conditions, handlers, undoing and calls."""

import pytest

from tests.harness.sources import process, subprocess

pytestmark = pytest.mark.both_databases
LONG, NEVER = "wait: 1h", 'when: "${false}"'


def diagram(run):
    """The nodes by id, and the arrows that were taken, each with its label if it has one."""
    found = run.api.get(f"{run.path}/diagram")
    taken = {f"{each['source']} {each['target']} {each['label']}".strip() for each in found["arrows"] if each["taken"]}
    return {node["id"]: node for node in found["nodes"]}, taken


def marked(nodes, field):
    return {node_id for node_id, node in nodes.items() if node[field]}


def test_won_race_leaves_by_the_winners_arrow_and_the_other_branches_are_lost(fleet):
    slow = subprocess("slow", "{id: first, set: {a: 1}}", f"{{id: long, {LONG}}}", on_error="{}")
    branches = f"[{{nodes: [{slow}]}}, {{nodes: [{{id: ask, form: {{}}}}], next: after}}]"
    run = fleet.run(process(f"{{id: race, gateway: race, branches: {branches}}}", "{id: after, set: {b: 1}}"))
    run.node_reaches("long", "Waiting")
    assert not marked(diagram(run)[0], "lost")
    fleet.post(f"tasks/{run.task()['id']}/submit", {"answers": {}})
    nodes, taken = diagram(run.succeeds())
    assert marked(nodes, "lost") == {"slow", "first", "long"}
    assert taken == {
        *("start race", "race slow", "slow first", "first long", "race ask", "ask race/end"),
        *("race/end after branch 2 wins", "after end"),
    }


def test_skipped_nodes_and_rounds_are_marked_and_a_fail_has_an_arrow_only_for_that(fleet):
    run = fleet.run(
        process(
            f"{{id: pick, {NEVER}, gateway: exclusive, branches: [{{next: spared}}], next: spared}}",
            f"{{id: spared, {NEVER}, fail: {{message: x}}}}",
            subprocess("group", "{id: inner, set: {a: 1}}", when='"${false}"'),
            '{id: some, loop: {over: [1, 2, 3]}, when: "${item > 2}", set: {a: 1}}',
            "{id: last, fail: {message: x}}",
        )
    ).fails()
    nodes, taken = diagram(run)
    assert marked(nodes, "skipped") == {"pick", "spared", "group", "group/end"}
    assert (nodes["some"]["visits"], nodes["some"]["skips"]) == ({"Succeeded": 3}, 2)
    assert taken == {"start pick", "pick spared skipped", "spared group skipped", "group/end some", "some last"}
    assert "last" not in {each["source"] for each in fleet.get(f"{run.path}/diagram")["arrows"]}


def test_handler_is_taken_once_the_undo_lists_have_run(fleet):
    def booking(node_id, undo):
        return subprocess(node_id, f"{{id: do_{node_id}, set: {{a: 1}}}}", undo=f"[{undo}]")

    inside = booking("book", "{id: ask, form: {}}"), '{id: pay, when: "${true}", fail: {code: declined, message: x}}'
    handlers = "[{codes: [timeout], next: mend}, {undo: true, next: mend}]"
    trip = subprocess("trip", *inside, booking("later", "{id: never, set: {a: 2}}"), on_error=handlers, next="end")
    run = fleet.run(process(trip, "{id: mend, set: {b: 1}}"))
    task = run.task()
    before = {"start trip", "trip book", "book do_book", "do_book book/end", "book/end pay"}
    undoing = {"book book/undo undo", "book/undo ask"}
    assert diagram(run)[1] == before | undoing
    fleet.post(f"tasks/{task['id']}/submit", {"answers": {}})
    nodes, taken = diagram(run.succeeds())
    assert taken == before | undoing | {"ask book/undo/end", "trip/end mend on error", "mend end"}
    assert [nodes[each]["status"] for each in ("book/undo", "ask", "later/undo")] == ["Succeeded", "Succeeded", None]
    assert marked(nodes, "excused") == {"trip", "pay"}


def test_abort_with_undo_takes_no_handler_and_shows_what_was_undone(fleet):
    book = subprocess("book", "{id: do, set: {a: 1}}", undo="[{id: cancel, set: {a: 0}}]")
    run = fleet.run(process(book, f"{{id: long, {LONG}, on_error: {{next: end}}}}"))
    run.node_reaches("long", "Waiting")
    run.command("abort", undo=True)
    nodes, taken = diagram(run.reaches("Aborted"))
    assert taken == {
        *("start book", "book do", "do book/end", "book/end long"),
        *("book book/undo undo", "book/undo cancel", "cancel book/undo/end"),
    }
    assert [nodes[each]["status"] for each in ("long", "cancel", "end")] == ["Aborted", "Succeeded", None]


def test_call_names_its_run_and_the_called_process_its_outputs(fleet):
    name = fleet.publish("outputs: {amount: 1}\n" + process("{id: a, set: {a: 1}}"))
    assert fleet.get(f"processes/{name}")["outputs"] == ["amount"]
    calls = [
        f"{{id: once, call: {{process: {name}}}}}",
        f"{{id: each, loop: {{over: [1]}}, call: {{process: {name}}}}}",
    ]
    nodes, _ = diagram(fleet.run(process(*calls)).succeeds())
    children = {each["id"] for each in fleet.all("runs", process=name)}
    assert {nodes["once"]["called_run"], nodes["each"]["called_run"]} == children and len(children) == 2


def test_merge_that_gives_a_node_another_id_keeps_handlers_and_branches_leading_to_it(fleet):
    def file(target, *more):
        race = f"{{id: race, gateway: race, branches: [{{nodes: [{{id: a, {LONG}}}], next: {target}}}]"
        return {"source": "process: p\n" + process(f"{race}, on_error: [{{next: {target}}}]}}", *more)}

    sides = {
        "base": file("end"),
        "mine": file("new", "{id: new, wait: 1s}"),
        "theirs": file("end", "{id: new, wait: 2s}"),
    }
    merged = fleet.post("process-merges", sides)
    assert merged["new_ids"] == {"new": "new_2"} and merged["source"].count("next: new_2") == 2
