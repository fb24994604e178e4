"""`undo` lists run once for each success, latest first."""

import pytest

from tests.harness.api import Run
from tests.harness.sources import parallel
from tests.harness.waiting import until
from tests.in_process.test_calls import call, runs_of
from tests.in_process.test_races_and_timeouts import DOCS, FORM, issues, race

pytestmark = pytest.mark.both_databases
FAIL = "{id: stop, fail: {message: no}}"


def undoable(stage, tag, **more):
    return stage.step(tag, undo=f"[{stage.step(f'un{tag}')}]", **more)


def group(*nodes, node_id="it", more=", on_error: {undo: true}"):
    return f"{{id: {node_id}, subprocess: {{nodes: [{', '.join(nodes)}]}}{more}}}"


def test_each_round_is_undone_with_its_own_output(fleet):
    run = fleet.start(fleet.publish(DOCS["book-trip"])).succeeds()
    assert [text for text in run.texts() if text.startswith("Cancelled")] == [
        "Cancelled flight-17",
        "Cancelled hotel-17",
    ]


def test_list_reads_the_variables_as_they_were_and_its_writes_are_seen(fleet, stage):
    back = '[{id: one, set: {seen: "${n}"}}, {id: two, set: {twice: "${[seen, n]}"}}]'
    nodes = ("{id: before, set: {n: 1}}", stage.step("a", undo=back), "{id: after, set: {n: 2}}", FAIL)
    assert fleet.run(f"nodes: [{group(*nodes)}]").succeeds()["variables"] == {"n": 2, "seen": 1, "twice": [1, 1]}


def test_own_undo_replaces_those_inside_and_what_is_outside_stays(fleet, stage):
    whole = group(undoable(stage, "b"), node_id="whole", more=f", undo: [{stage.step('unwhole')}]")
    parts = group(undoable(stage, "c"), undoable(stage, "skipped", when="false"), node_id="parts", more="")
    fleet.run(f"nodes: [{undoable(stage, 'a')}, {group(whole, parts, FAIL)}]").succeeds()
    assert stage.ran == ["a", "b", "c", "unc", "unwhole"]


def test_earlier_attempt_of_a_sub_process_is_undone_too(fleet, stage):
    stage.spoil("b")
    more = ", retry: {attempts: 2}, on_error: {undo: true}"
    fleet.run(f"nodes: [{group(undoable(stage, 'a'), stage.step('b'), more=more)}]").succeeds()
    assert stage.ran == ["a", "b", "a", "b", "una", "una"]


def test_failed_undo_holds_back_the_earlier_and_no_handler_takes_it(fleet, stage):
    stage.spoil("unb")
    inner = group(undoable(stage, "a"), undoable(stage, "b"), undoable(stage, "c"), FAIL)
    run = fleet.run(f"nodes: [{group(inner, node_id='outer', more=', on_error: {}')}, {stage.step('after')}]").fails()
    assert stage.ran[3:] == ["unc", "unb"] and len(issues(run)) == 1
    assert "undoing has ended" in run.refuses("retry-from-here", "a")
    stage.mend("unb")
    run.command("retry")
    assert run.succeeds() and stage.ran[3:] == ["unc", "unb", "unb", "una", "after"]


def test_failed_undo_is_mended_by_editing_a_variable(fleet, stage):
    node = stage.step("a", undo='[{id: back, set: {n: "${6 // by}"}}]')
    run = fleet.run(f"variables: {{by: 0}}\nnodes: [{group(node, FAIL)}]").fails()
    run.edit(by=2)
    run.command("retry")
    assert run.succeeds()["variables"]["n"] == 3


def test_undoing_waits_for_the_loser_of_a_race_and_covers_it(fleet, stage):
    stage.hold("slow", "quick")
    back = f"[{stage.step('un-${hold}', 'back')}]"
    slow = stage.step("slow", value="h7", outputs="{hold: result}", undo=back)
    run = fleet.run(f"nodes: [{group(undoable(stage, 'a'), race(slow, stage.step('quick')), FAIL)}]")
    until(lambda: len(stage.ran) == 3, "both branches")
    stage.release("quick")
    run.logs_line("Waiting for the activities that still run")
    assert (run["status"], len(stage.ran)) == ("Running", 3)
    stage.release("slow")
    assert run.succeeds() and stage.ran[3:] == ["un-h7", "una"]


def test_abort_with_undo_ends_the_run_only_after_the_last_and_a_plain_one_at_once(fleet, stage):
    stage.hold("unb")
    stage.spoil("una")
    run = fleet.run(f"nodes: [{undoable(stage, 'a')}, {undoable(stage, 'b')}, {FORM}]").reaches("Waiting for a form")
    assert run.command("abort", undo=True)["status"] == "Running" and not fleet.all("tasks", run=run.id)
    assert "being undone already" in run.refuses("abort", undo=True)
    stage.release("unb")
    run.fails()
    stage.mend("una")
    run.command("retry")
    assert run.ends("Aborted") and stage.ran[2:] == ["unb", "una", "una"] and not issues(run)

    stage.spoil("unb")
    failed = fleet.run(f"nodes: [{undoable(stage, 'a')}, {undoable(stage, 'b')}, {FAIL}]").fails()
    failed.command("abort", undo=True)
    assert failed.fails().command("abort")["status"] == "Aborted" and stage.ran[-1] == "unb"


def test_abort_with_undo_lets_an_undoing_that_is_under_way_finish_first(fleet, stage):
    stage.hold("unb")
    run = fleet.run(f"nodes: [{undoable(stage, 'a')}, {group(undoable(stage, 'b'), FAIL)}, {stage.step('after')}]")
    until(lambda: "unb" in stage.ran, "the undoing")
    run.command("abort", undo=True)
    stage.release("unb")
    assert run.ends("Aborted") and stage.ran == ["a", "b", "unb", "una"]


def test_retry_from_here_does_again_what_was_undone(fleet, stage):
    stage.spoil("d", "after")
    nodes = (stage.step("a"), undoable(stage, "b"), stage.step("c"), stage.step("d"))
    run = fleet.run(f"nodes: [{group(*nodes)}, {stage.step('after')}]").fails()
    assert "undone twice" in run.refuses("retry-from-here", "unb")
    stage.mend("d", "after")
    run.command("retry-from-here", "c")
    assert run.succeeds() and stage.ran == ["a", "b", "c", "d", "unb", "after", "b", "c", "d", "after"]


def test_child_that_is_aborted_is_undone_first_and_one_that_succeeded_only_by_its_call(fleet, stage):
    stage.spoil("uny")
    done = fleet.publish(f"nodes: [{undoable(stage, 'x')}]")
    failing = fleet.publish(f"nodes: [{undoable(stage, 'y')}, {FAIL}]")
    first = call(done, f", undo: [{stage.step('uncall')}]").replace("id: call", "id: first")
    run = fleet.run(f"nodes: [{group(first, call(failing))}]").fails()
    (child,) = runs_of(fleet, failing)
    assert stage.ran == ["x", "y", "uny"] and [len(issues(each)) for each in (run, child)] == [0, 1]
    stage.mend("uny")
    run.command("retry")
    assert run.succeeds() and stage.ran[3:] == ["uny", "uncall"] and child["status"] == "Aborted"


def test_child_whose_timeout_leads_to_an_undoing_is_undone(fleet, stage, clock):
    child = fleet.publish(f"nodes: [{undoable(stage, 'y')}, {FORM}]")
    run = fleet.run(f"nodes: [{group(undoable(stage, 'a'), call(child, ', timeout: 1h'))}]")
    runs_of(fleet, child)[0].task()
    clock.advance(minutes=61)
    assert run.succeeds() and stage.ran == ["a", "y", "uny", "una"]


def test_failure_that_was_handled_is_not_put_down_to_a_later_abort(fleet):
    run = fleet.run(f"nodes: [{{id: early, fail: {{message: no}}, on_error: {{}}}}, {FAIL}]").fails()
    run.command("abort", undo=True)
    assert [run.ends("Aborted").node(each)["excused_by"] for each in ("early", "stop")] == ["on_error", "abort"]


def test_abort_ends_the_undoing_of_a_run_that_an_earlier_attempt_has_called(fleet, stage, clock):
    stage.spoil("una")
    stage.hold("beside")
    called = fleet.publish(f"nodes: [{undoable(stage, 'a')}, {{id: ask, form: {{}}}}]")
    calling = f"{{id: call, call: {{process: {called}}}, timeout: 1h}}"
    both = parallel("both", [calling], [stage.step("beside")], on_error="{undo: true}")
    run = fleet.run(f"nodes: [{both}]")
    first = Run(fleet, run.node_reaches("call", "Waiting")["called_run"])
    first.task()
    clock.advance(minutes=61)
    first.fails()
    run.command("retry", "call")
    run.command("abort")
    assert first["status"] == "Aborted"
