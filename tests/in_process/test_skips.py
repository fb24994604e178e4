"""A failed node counts as succeeded when a person says so, with the outputs that they give."""

import pytest

from tests.harness.api import Run
from tests.harness.sources import parallel, process, subprocess
from tests.harness.tenants import user
from tests.harness.waiting import until
from tests.in_process.test_moves import ASK, BROKEN, submit
from tests.in_process.test_races_and_timeouts import issues

NUMBER = '{id: it, activity: kit/whole_number@1, inputs: {code: "${1 / 0}"}, outputs: {number: result}}'


@pytest.mark.both_databases
def test_skipped_node_is_not_run_again_and_is_undone_with_the_given_output(fleet, stage):
    stage.spoil("book")
    book = stage.step("book", outputs="{id: result}", undo=f"[{stage.step('cancel ${id}', 'cancel')}]")
    run = fleet.run(process(book, ASK)).fails()
    run.command("skip", "book", outputs={"result": "B-7"})
    node = run.node("book")
    assert (node["status"], node["skipped_by"], node["skipped"], node["attempt"]) == ("Succeeded", "admin", False, 1)
    assert (run["status"], run["variables"]) == ("Waiting for a form", {"id": "B-7"})
    assert "book is skipped by admin, with the output(s) result" in run.texts()
    assert next(each for each in fleet.get("audit")["items"])["request"] == {"outputs": "…"}
    run.command("abort", undo=True)
    assert run.ends("Aborted") and stage.ran == ["book", "cancel B-7"]


def test_outputs_go_by_their_own_names_and_are_checked(fleet):
    run = fleet.run(process(NUMBER)).fails()
    path = f"{run.path}/nodes/{run.node('it')['key']}/skip"
    assert "result: this output is required" in fleet.refused(422, "POST", path, {})
    assert "number: there is no such output" in fleet.refused(422, "POST", path, {"outputs": {"number": 1}})
    assert "result: expected a whole number" in fleet.refused(422, "POST", path, {"outputs": {"result": "x"}})
    user(fleet, "operator", "Resolve issues and run actions").refused(403, "POST", path, {"outputs": {"result": 1}})
    assert issues(run)
    assert "is Succeeded" in fleet.spider("runs", "skip", run.id, "it", "--output", "result=12").stdout
    assert run["variables"] == {"number": 12} and not issues(run)
    assert "skipped by admin" in fleet.spider("runs", "show", run.id).stdout


def test_command_uploads_a_file(fleet, tmp_path):
    node = '{id: it, activity: kit/make_files@1, inputs: {names: "${1 / 0}"}, outputs: {made: files}}'
    run = fleet.run(process(node)).fails()
    (tmp_path / "receipt.pdf").write_bytes(b"paid")
    fleet.spider("runs", "skip", run.id, "it", "--output", f"files={tmp_path / 'receipt.pdf'}")
    assert run["variables"]["made"] == fleet.all(f"{run.path}/files")
    assert [file["name"] for file in run["variables"]["made"]] == ["receipt.pdf"]


def test_form_takes_its_fields_and_names_who_skipped_it(fleet):
    fields = "{ok: {type: boolean}, note: {default: none}}"
    ask = f'{{id: ask, form: {{title: "${{1 / 0}}", fields: {fields}}}, outputs: {{a: ok, b: note, c: submitted_by}}}}'
    run = fleet.run(process(ask)).fails()
    assert run.command("skip", "ask", outputs={"ok": True})["variables"] == {"a": True, "b": "none", "c": "admin"}


def test_skipped_round_waits_for_its_turn_before_it_writes(fleet, stage):
    stage.spoil("get 0")
    stage.hold("wait 1")
    get = stage.step("get ${item}", "get", outputs="{id: result}")
    nodes = get, stage.step("wait ${item}", "wait"), stage.step("use ${id}", "use")
    run = fleet.run(process(subprocess("each", *nodes, loop="{over: [0, 1]}")))
    run.logs_line("At wait 1")
    run.command("skip", run.nodes("get", status="Failed")[0], outputs={"result": "given"})
    stage.release("wait 1")
    assert run.succeeds() and stage.ran[3:] == ["use get 1", "wait 0", "use given"]


def test_round_gives_its_loop_the_output(fleet):
    loop = "loop: {over: [1, 0, 2]}, outputs: {all: value}"
    run = fleet.run(
        process(f'{{id: it, activity: spider/set_variable@1, inputs: {{value: "${{6 // item}}"}}, {loop}}}')
    )
    assert "Skip the failed node or round there" in run.fails().refuses("skip", "it")
    assert run.command("skip", run.node("it", 1), outputs={"value": 0})["variables"] == {"all": [6, 0, 3]}


def test_skipping_a_call_aborts_its_run(fleet):
    called = fleet.publish("outputs: {total: 1}\n" + process(BROKEN))
    run = fleet.run(process(f"{{id: it, call: {{process: {called}}}, outputs: {{v: total}}}}")).fails()
    assert run.command("skip", "it", outputs={"total": 5})["variables"] == {"v": 5}
    child = Run(fleet, run.succeeds().node("it")["called_run"])
    assert child["status"] == "Aborted" and not issues(child)


def test_sub_process_gives_its_variables_unless_outputs_are_given(fleet, stage):
    inside = subprocess("it", BROKEN, stage.step("rest"), variables="{a: 1, b: 2}", outputs="{x: a, y: b}")
    run = fleet.run(process(inside)).fails()
    assert run.command("skip", "it", outputs={"b": 3})["variables"] == {"x": 1, "y": 3}
    assert (run["status"], run.node("book")["excused_by"], stage.ran) == ("Succeeded", "skip", [])


def test_block_goes_on_after_a_skipped_node_and_does_not_start_over(fleet, stage):
    run = fleet.run(process(subprocess("it", stage.step("a"), BROKEN, stage.step("b"), same_agent=True))).fails()
    run.command("skip", "book")
    assert run.succeeds() and stage.ran == ["a", "b"]
    assert run.texts(level="Warning") == ["it goes on without what was kept for it before the failure"]


def test_withdrawn_form_comes_back(fleet):
    run = fleet.run(process(parallel("both", [ASK], [BROKEN]))).fails()
    assert "what is inside it" in run.refuses("skip", "both")
    assert "Only a failed node" in run.refuses("skip", "ask")
    run.command("skip", "book")
    submit(run).succeeds()


def test_undoing_goes_on_past_a_skipped_node(fleet, stage):
    nodes = stage.step("a", undo=f"[{stage.step('una')}]"), stage.step("b", undo=f"[{BROKEN}]"), ASK
    run = fleet.run(process(*nodes))
    run.task()
    run.command("abort", undo=True)
    run.fails().command("skip", "book")
    assert run.ends("Aborted") and stage.ran == ["a", "b", "una"]


@pytest.mark.parametrize("is_late_before_the_skip", [True, False])
def test_late_success_of_a_skipped_node_is_undone_once(fleet, stage, is_late_before_the_skip):
    stage.hold("a")
    run = fleet.run(process(stage.step("a", undo=f"[{stage.step('una')}]"), ASK))
    run.logs_line("At a")
    run.command("cancel", "a")
    if not is_late_before_the_skip:
        run.command("skip", "a")
    stage.release("a")
    run.logs_line("A late result")
    if is_late_before_the_skip:
        run.command("skip", "a")
    run.command("abort", undo=True)
    assert run.ends("Aborted") and stage.ran == ["a", "una"]


def test_node_that_decides_the_way_cannot_be_skipped(fleet):
    choose = '{id: it, gateway: exclusive, branches: [{when: "${1 / 0}", next: end}]}'
    assert "does not say where" in fleet.run(process(choose)).fails().refuses("skip", "it")
    choose = "{id: pick, gateway: exclusive, branches: [{when: false, next: pay}, {next: it}]}"
    run = fleet.run(process(choose, "{id: it, fail: {message: rejected}}", "{id: pay, wait: 0s}")).fails()
    assert "does not say where" in run.refuses("skip", "it")


def test_queue_entry_is_taken_back(fleet):
    queue = fleet.make("queue")
    name = fleet.publish(f"triggers: [{{id: t, environment: Test, queue: {queue}}}]\n" + process(BROKEN))
    fleet.post(f"queues/{queue}/entries", {"environment": "Test", "values": [1]})
    (failed,) = until(lambda: fleet.all("runs", process=name, status="Failed"), "a failed run")
    Run(fleet, failed["id"]).command("skip", "book")
    assert [each["status"] for each in fleet.all(f"queues/{queue}/entries", environment="Test")] == ["Success"]
