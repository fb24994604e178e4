"""An abort with `undo`, and what the API, the command line and the console say about an undoing."""

import pytest

from tests.console.browserless import Dialog
from tests.harness.sources import process, subprocess
from tests.in_process.test_run_pages import text_of

WAIT = "{id: w, wait: 1h}"


def undoable(stage, node_id, **more):
    return stage.step(node_id, undo=f"[{stage.step('un' + node_id)}]", **more)


def test_abort_with_undo_says_so_until_the_last_undo_has_ended(fleet, stage):
    stage.hold("una")
    run = fleet.run(process(undoable(stage, "a", loop="{over: [x, y]}"), WAIT))
    run.node_reaches("w", "Waiting")
    assert "It is being undone" in fleet.spider("runs", "abort", run.id, "--undo").stdout
    run.node_reaches("una", "Running")
    assert (run["status"], run["is_undoing"]) == ("Running", True)
    assert "being undone" in run.refuses("abort", undo=True)
    assert "Running, being undone" in fleet.spider("runs", "list").stdout
    assert "Being undone" in text_of(fleet, run.path)
    assert (run.node("a", 1)["undone"], run.node("a", 0)["undone_by"]) == (False, None)
    stage.release("una")
    assert not run.ends("Aborted")["is_undoing"]
    lists = run.nodes(kind="undo")
    assert [(each["undoes"]["node_id"], each["undoes"]["rounds"][0]["item"]) for each in lists] == [
        ("a", '"y"'),
        ("a", '"x"'),
    ]
    assert [(run.node("a", each)["undone"], run.node("a", each)["undone_by"]) for each in (1, 0)] == [
        (True, each["key"]) for each in lists
    ]
    shown = fleet.spider("runs", "show", run.id).stdout
    assert f"undoes [{run.node('a', 1)['key']}] in round 1 of a" in shown and "given up" in shown
    entries = [each for each in fleet.all("audit") if each["action"] == "abort_run" and run.id in str(each)]
    assert entries and all(each["request"]["undo"] for each in entries)


@pytest.mark.both_databases
def test_abort_dialog_says_what_would_be_undone(fleet, stage):
    stage.hold("c")
    run = fleet.run(process(undoable(stage, "a", loop="{over: [x, y]}"), undoable(stage, "b"), undoable(stage, "c")))
    run.node_reaches("c", "Running")
    listed = "would take back: • c, if the activity that is running succeeds • b • a, 2 times"
    assert listed in text_of(fleet, f"{run.path}/abort")
    assert Dialog.open(fleet, f"{run.path}/abort").send({"undo": "true"}).location
    stage.release("c")
    run.ends("Aborted")
    assert [each["undoes"]["node_id"] for each in run.nodes(kind="undo")] == ["c", "b", "a", "a"]


def test_abort_dialog_offers_no_undo_where_the_process_has_none(fleet):
    assert "Undo" not in text_of(fleet, f"{fleet.run(process(WAIT)).path}/abort")


def test_run_whose_undo_has_failed_offers_only_what_is_accepted(fleet, stage):
    stage.spoil("unb")
    run = fleet.run(process(undoable(stage, "a"), undoable(stage, "b"), WAIT))
    run.node_reaches("w", "Waiting")
    run.command("abort", undo=True)
    run.fails()
    keys = {node["key"]: node["node_id"] for node in run.nodes()}
    outline = fleet.get(f"{run.path}/outline", key=list(keys), previews=True)
    assert (outline["commands"], outline["undo"]) == (["retry", "variables", "abort"], None)
    offered = {keys[key]: commands for key, commands in outline["node_commands"].items() if commands}
    assert offered == {"/undoing": ["retry"], "b/undo": ["retry"], "unb": ["retry", "skip"]}
    assert "retry to go on undoing" in text_of(fleet, run.path)
    assert "stays done" in text_of(fleet, f"{run.path}/abort")
    assert Dialog.open(fleet, f"{run.path}/abort").send().location
    assert run["status"] == "Aborted" and not run.nodes("una")


def test_retry_from_here_says_that_it_begins_at_what_was_undone(fleet, stage):
    stage.spoil("c")
    inside = undoable(stage, "a"), stage.step("b"), stage.step("c")
    run = fleet.run(process(subprocess("s", *inside, on_error="{undo: true}"), "{id: f, fail: {message: Refused}}"))
    address = f"{run.fails().path}/nodes/{run.node('b')['key']}/retry-from-here"
    assert "begins at 'a', not at 'b': that was undone" in text_of(fleet, address)
    assert Dialog.open(fleet, address).send().location
    assert "The run is retried from a" in run.texts()


def test_retry_from_here_says_that_a_sub_process_which_timed_out_starts_over(fleet, stage, clock):
    run = fleet.run(process(subprocess("s", stage.step("a"), WAIT, timeout="10m")))
    run.node_reaches("w", "Waiting")
    assert run.node("s")["times_out_at"] and not run.node("w")["times_out_at"]
    clock.advance(minutes=11)
    assert (run.fails().node("s")["code"], run.node("w")["excused_by"]) == ("timeout", "timeout")
    address = f"{run.path}/nodes/{run.node('a')['key']}/retry-from-here"
    assert "begins at 's', not at 'a': a sub-process that has timed out starts over" in text_of(fleet, address)


def test_failed_undoing_of_an_on_error_is_explained_with_what_waits_for_it(fleet, stage):
    stage.spoil("b", "una")
    run = fleet.run(process(subprocess("s", undoable(stage, "a"), stage.step("b"), on_error="{undo: true}"))).fails()
    reasons = {hold["waits_for"]: hold["reason"] for hold in run.why()["nodes"]}
    assert reasons[None] == "una is spoilt" and "'Undoing s', has ended" in reasons["undoing"]
    shown = text_of(fleet, run.path)
    assert "retry to go on undoing" in shown and "go back further" not in shown and "Being undone" not in shown
    stage.mend("una")
    run.command("retry")
    assert run.succeeds().node("a")["undone"]
