"""A run goes on in another version of its process, or the move is refused whole."""

import pytest

from tests.harness.api import Run
from tests.harness.sources import assign, parallel, process, subprocess
from tests.harness.tenants import user

BROKEN = '{id: book, set: {booked: "${1 / 0}"}}'
MENDED = "{id: book, set: {booked: true}}"
ASK = "{id: ask, form: {}}"


def republish(run, source):
    """Return the new version's number."""
    run.api.publish(f"process: {run['process']}\n{source}")
    return run.api.get(f"processes/{run['process']}")["version"]


def move(run, source, action="move", **body):
    run.command(action, version=republish(run, source), **body)
    return run


def refusal(run, source, action="move", **body):
    before = run.api.get(run.path), run.nodes(), run.texts()
    text = run.refuses(action, version=republish(run, source), **body)
    assert (run.api.get(run.path), run.nodes(), run.texts()) == before
    return text


def submit(run, **answers):
    run.api.post(f"tasks/{run.task()['id']}/submit", {"answers": answers})
    return run


@pytest.mark.both_databases
def test_fix_reaches_a_failed_run_and_nothing_is_repeated(fleet, stage):
    run = fleet.run(process(stage.step("pay"), BROKEN)).fails()
    move(run, process(stage.step("check"), stage.step("pay"), MENDED, stage.step("tell")))
    assert (run["status"], run["process_version"]) == ("Failed", 2)
    run.command("retry")
    assert run.succeeds()["variables"] == {"booked": True}
    assert stage.ran == ["pay", "tell"]
    assert "The run is moved from version 1 to version 2 by admin" in run.texts()
    assert run.texts(level="Warning") == ["The run is past these nodes, and does not run them: check"]
    entry = next(each for each in fleet.get("audit")["items"] if each["action"] == "move_run")
    assert entry["request"] == {"version": 2}
    assert "not final" in run.refuses("move", version=1)


@pytest.mark.parametrize(
    ("nodes", "why"),
    [
        (["{id: pay, wait: 0s}"], "'book' has failed, and version 2 has no node for 'book'. If it has another id"),
        (["{id: book, wait: 0s}"], "has 'book' as 'wait', and not as 'set'"),
        (["{id: book, set: {a: 1}, loop: {over: []}}"], "has 'book' as 'set' with a loop, and not as 'set'"),
        ([subprocess("around", MENDED)], "has 'book' inside 'around', and not at the top"),
        ([MENDED, "{id: pay, wait: 0s}"], "'pay' has succeeded, and would lie ahead of the run again"),
        ([MENDED, subprocess("later", "{id: pay, wait: 0s}")], "'pay' has succeeded"),
        (["{id: pay, wait: 0s}", "{id: book, set: {a: 1}, on_error: {next: pay}}"], "'pay' has succeeded"),
    ],
)
def test_move_with_a_retry_is_refused_whole(fleet, nodes, why):
    assert why in refusal(fleet.run(process("{id: pay, wait: 0s}", BROKEN)).fails(), process(*nodes), "retry")


def test_node_on_a_cycle_may_stay_ahead(fleet):
    count = '{id: count, set: {n: "${n + 1}"}}'
    again = '{id: again, gateway: exclusive, branches: [{when: "${n < 3}", next: count}, {next: end}]}'
    run = fleet.run(process(count, BROKEN, again, variables="{n: 0}")).fails()
    assert move(run, process(count, MENDED, again, variables="{n: 0}"), "retry").succeeds()["variables"]["n"] == 3


def test_round_does_not_repeat_what_the_next_round_has_ahead(fleet):
    pay, loop = "{id: pay, wait: 0s}", {"loop": "{over: [1, 2]}"}
    run = fleet.run(process(subprocess("each", pay, BROKEN, **loop))).fails()
    assert "'pay' has succeeded" in refusal(run, process(subprocess("each", MENDED, pay, **loop)))


@pytest.mark.both_databases
def test_map_may_swap_ids_and_the_open_task_carries_on(fleet):
    run = fleet.run(process("{id: one, form: {}}", "{id: two, form: {}}"))
    task = submit(run).task()
    first = "{id: two, form: {}}"
    second = "{id: one, form: {fields: {why: {type: string}}}, outputs: {reason: why}}"
    assert "'one' has succeeded" in refusal(run, process(first, second))
    run.command("move", version=2, map={"one": "two", "two": "one"})
    assert (run.task()["id"], run.task()["node_id"], run.task()["fields"]["required"]) == (task["id"], "one", ["why"])
    assert submit(run, why="because").succeeds()["variables"] == {"reason": "because"}
    assert [node["node_id"] for node in run.nodes()] == ["start", "two", "one", "end"]


def test_bad_requests_name_their_cause(fleet):
    run = fleet.run(process("{id: pay, wait: 0s}", BROKEN)).fails()
    republish(run, process(MENDED))

    def refused(status, action="move", **body):
        return fleet.refused(status, "POST", f"{run.path}/{action}", body)

    assert "has no version 3" in refused(404, version=3)
    assert "Did you mean 'book'" in refused(422, version=2, map={"bok": "book"})
    assert "Version 2 has no node 'end'" in refused(422, version=2, map={"book": "end"})
    assert "Only one of them" in refused(422, version=2, map={"book": "book", "pay": "book"})
    assert "needs a version" in refused(422, "retry", map={"book": "book"})
    lines = run.texts()
    run.command("move", version=1)
    assert run.texts() == lines
    user(fleet, "designer", "View", "Design processes").refused(403, "POST", f"{run.path}/move", {"version": 2})


def test_version_must_have_been_given_to_the_environment(fleet):
    name = fleet.publish(process(BROKEN))
    run = fleet.start(name, "Production").fails()
    fleet.post("processes", {"source": f"process: {name}\n{process(MENDED)}", "environment": "Test"})
    assert "not been given to the environment Production" in run.refuses("retry", version=2)
    fleet.post(f"processes/{name}/promote", {"version": 2, "environment": "Production"})
    run.command("retry", "book", version=2)
    run.succeeds()


def test_new_variables_get_first_values_that_outlast_a_restore(fleet):
    nodes = ("{id: pay, set: {n: 5}}", BROKEN)
    run = fleet.run(process(*nodes, variables="{n: 1}")).fails()
    assert "'rate' is required" in refusal(run, "parameters: {rate: }\n" + process(*nodes, variables="{n: 1}"))
    assert "Variable 'm': " in refusal(run, process(*nodes, variables='{n: 1, m: "${n / 0}"}'))
    move(run, "parameters: {rate: {default: 3}}\n" + process(*nodes, variables='{n: 2, m: "${n * rate}"}'))
    assert run["variables"] == {"n": 5, "rate": 3, "m": 15}
    run.command("retry-from-here", "pay", restore_variables=True)
    assert run.fails()["variables"] == {"n": 5, "rate": 3, "m": 15}


def test_loop_carries_on_with_its_items_and_outputs(fleet):
    def each(item, value, **more):
        inside = f'{{id: work, set: {{out: "${{{value}}}"}}}}'
        loop = f"{{over: [1, 0, 2], as: {item}}}"
        return process(subprocess("each", inside, loop=loop, outputs="{all: out}", **more))

    run = fleet.run(each("n", "6 // n", variables="{out: null}")).fails()
    move(run, each("m", "m + extra", variables='{out: null, extra: "${m + 10}"}'), "retry")
    assert run.succeeds()["variables"] == {"all": [6, 10, 3]}


def test_waits_keep_their_time_and_a_changed_timeout_counts_from_the_move(fleet, clock):
    def waits(wait, key, form="", message=""):
        branches = [f"{{id: ask, form: {{}}{form}}}"], [f"{{id: hear, wait: {{message: m, key: {key}}}{message}}}"]
        return process(parallel("all", [f"{{id: sleep, wait: {wait}}}"], *branches))

    run = fleet.run(waits("1h", "old", form=", timeout: 30m"))
    run.task()
    move(run, waits("9h", "new", message=", timeout: 2h"))
    assert run.node("ask")["times_out_at"] is None and run.node("hear")["times_out_at"]
    clock.advance(minutes=61)
    run.node_reaches("sleep", "Succeeded")
    fleet.post("messages", {"name": "m", "key": "old", "environment": "Test"})
    submit(run).succeeds()


def test_activity_that_waits_for_an_agent_takes_the_new_inputs_and_demands(fleet, stage):
    run = fleet.run(process(stage.step("old", "it", demands="{mistyped: }"))).reaches("Waiting for an agent")
    move(run, process(stage.step("new", "it"))).succeeds()
    assert stage.ran == ["new"]


def test_running_activity_ends_as_it_began_and_its_outputs_go_where_the_new_version_says(fleet, stage):
    stage.hold("old")
    run = fleet.run(process(stage.step("old", "it")))
    run.logs_line("At old")
    assert "is running on an agent, and would become spider/set_variable" in refusal(run, process(assign("it", "a", 1)))
    move(run, process(stage.step("new", "it", outputs="{kept: result}")))
    stage.release("old")
    assert (run.succeeds()["variables"], stage.ran) == ({"kept": "old"}, ["old"])


def test_block_that_holds_an_agent_cannot_get_other_activities(fleet, stage):
    stage.hold("a")
    run = fleet.run(process(subprocess("block", stage.step("a"), same_agent=True)))
    run.logs_line("At a")
    other = subprocess("block", stage.step("a"), assign("b", "v", 1), same_agent=True)
    assert "'block' holds an agent" in refusal(run, process(other))
    move(run, process(subprocess("held", stage.step("a"), stage.step("b"), same_agent=True)), map={"block": "held"})
    stage.release("a")
    assert run.succeeds().node("a")["attempts"][0]["agent"] == run.node("b")["attempts"][0]["agent"]


def test_race_goes_on_by_the_branch_that_won_in_whatever_order(fleet, stage):
    def race(*branches):
        gateway = f"{{id: race, gateway: race, branches: [{', '.join(branches)}]}}"
        return process(gateway, stage.step("late", next="end"), stage.step("answered"))

    ask, sleep = f"{{nodes: [{ASK}], next: answered}}", "{nodes: [{id: sleep, wait: 1d}], next: late}"
    run = fleet.run(race(ask, sleep))
    run.task()
    one = f"{{nodes: [{ASK}, {{id: sleep, wait: 1d}}], next: answered}}"
    assert "are open in two branches" in refusal(run, race(one, "{nodes: [{id: other, wait: 1d}]}"))
    submit(move(run, race(f"{{nodes: [{stage.step('added')}]}}", sleep, ask))).succeeds()
    assert stage.ran == ["answered"]


def test_node_that_is_gone_stays_on_show_and_is_undone_by_its_own_list(fleet, stage):
    undo = f"[{stage.step('refund')}, {stage.step('sorry')}]"
    run = fleet.run(process("{id: first, wait: 0s}", stage.step("pay", name="Pay", undo=undo), BROKEN)).fails()
    others = ["{id: first, wait: 0s}", "{id: pay, wait: 0s}", "{id: refund, wait: 0s}", BROKEN]
    move(move(run, process(*others)), process(BROKEN))
    assert {"name": "Pay", "kind": "activity", "left_behind": True}.items() <= run.node("pay").items()
    assert "has no such node" in run.refuses("retry-from-here", "pay")
    run.command("abort", undo=True)
    assert run.ends("Aborted").node("pay")["undone"]
    assert stage.ran == ["pay", "refund", "sorry"]


def test_moving_back_finds_the_nodes_again(fleet, stage):
    run = fleet.run(process(stage.step("pay"), BROKEN)).fails()
    assert "'pay' has succeeded" in refusal(move(run, process(BROKEN)), process(MENDED, stage.step("pay")))
    run.command("move", version=1)
    assert not run.node("pay")["left_behind"]
    run.command("retry-from-here", "pay")
    assert run.fails() and stage.ran == ["pay", "pay"]


@pytest.mark.both_databases
def test_new_undo_list_reads_what_each_round_had_and_a_dropped_one_is_not_run(fleet, stage):
    def version(tag, **more):
        pay = stage.step("pay", value='"${item}"', outputs="{id: result}", undo=f"[{stage.step(tag, 'refund')}]")
        return process(stage.step("hold", **more), subprocess("each", pay, loop="{over: [a, b]}"), BROKEN)

    run = fleet.run(version("refund", undo=f"[{stage.step('release')}]")).fails()
    move(run, version("refund ${id}")).command("abort", undo=True)
    assert run.ends("Aborted") and stage.ran[3:] == ["refund b", "refund a"]
    assert run.texts(level="Warning")[0].endswith("only one of the versions gives them an undo: hold")


def test_failed_undo_is_mended_by_a_move(fleet, stage):
    run = fleet.run(process(stage.step("pay", undo=f"[{BROKEN}]"), ASK))
    run.task()
    run.command("abort", undo=True)
    assert move(run.fails(), process(stage.step("pay", undo=f"[{MENDED}]")), "retry").ends("Aborted")["variables"]


def test_caller_fails_rather_than_take_an_output_that_the_moved_run_lacks(fleet):
    called = fleet.publish("outputs: {total: 1}\n" + process(BROKEN))
    run = fleet.run(process(f"{{id: it, call: {{process: {called}}}, outputs: {{v: total}}}}")).fails()
    move(Run(fleet, run.node("it")["called_run"]), "outputs: {sum: 2}\n" + process(MENDED), "retry").succeeds()
    assert "has succeeded without an output 'total'" in run.fails().node("it")["message"]
    move(run, process(f"{{id: it, call: {{process: {called}}}, outputs: {{v: sum}}}}"), "retry")
    assert run.succeeds()["variables"] == {"v": 2}


def test_scheduled_run_of_a_draft_starts_in_the_new_version(fleet):
    name = fleet.publish(process(MENDED, variables="{v: published}"))
    fleet.post("process-drafts", {"source": f"process: {name}\n" + process(BROKEN, variables="{v: draft}")})
    body = {"process": name, "environment": "Test", "draft": True, "start_at": "2999-01-01T00:00:00Z"}
    run = Run(fleet, fleet.post("runs", body)["id"])
    assert run.command("move", version=1)["status"] == "Scheduled"
    run.command("start-now")
    assert run.succeeds()["variables"] == {"v": "published", "booked": True}


def test_failed_trigger_run_starts_its_run_by_the_new_mapping(fleet):
    def source(key):
        trigger = f'{{id: t, environment: Test, webhook: , parameters: {{n: "${{body.{key}}}"}}}}'
        return f"parameters: {{n: }}\ntriggers: [{trigger}]\n" + process(MENDED)

    name = fleet.publish(source("numbr"))
    fired = Run(fleet, fleet.post(f"processes/{name}/triggers/t/fire", {"body": {"number": 7}})["id"]).fails()
    assert "has no trigger 't'" in refusal(fired, process(MENDED))
    (started,) = move(fired, source("number"), "retry").succeeds()["variables"]["runs"]
    assert {"process_version": 3, "variables": {"n": 7, "booked": True}}.items() <= fleet.get(
        f"runs/{started}", wait=60
    ).items()


def test_command_moves_with_a_map_and_shows_the_warnings(fleet):
    run = fleet.run(process(BROKEN)).fails()
    republish(run, process("{id: early, wait: 0s}", "{id: post, set: {booked: true}}"))
    assert "--map book=NEW" in fleet.spider("runs", "move", run.id, "--to-version", "2", status=1).stderr
    done = fleet.spider("runs", "retry", run.id, "--to-version", "2", "--map", "book=post")
    assert "is Succeeded" in done.stdout and "does not run them: early" in done.stderr


def test_list_of_a_node_that_is_gone_keeps_its_own_resources(fleet):
    def counting(node_id, counter, keys=""):
        return f"{{id: {node_id}, activity: kit/using@1, inputs: {{code: x, counter: {counter}}}{keys}}}"

    old, new = fleet.make("counter"), fleet.make("counter")
    run = fleet.run(process(subprocess("pay", "{id: a, wait: 0s}", undo=f"[{counting('back', old)}]"), ASK))
    run.task()
    move(run, process(ASK, counting("back", new)))
    fleet.call("DELETE", f"counters/{old}")
    run.command("abort", undo=True)
    assert old in run.fails().node("back")["message"]


def test_variable_that_changes_its_owner_is_warned_of(fleet):
    nodes = "{id: get, set: {id: 7}}", BROKEN
    run = move(
        fleet.run(process(subprocess("it", *nodes))).fails(), process(subprocess("it", *nodes, variables="{id: 0}"))
    )
    assert run.texts(level="Warning") == ["These variables belong elsewhere now, and have not kept their values: id"]
