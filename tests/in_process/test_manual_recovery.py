"""What a person can do to a run."""

import pytest

from tests.harness.sources import assign, parallel, process, subprocess

pytestmark = pytest.mark.both_databases


def test_retry_repeats_only_what_failed_and_keeps_edits(fleet, stage):
    stage.spoil("b", "c")
    both = parallel(
        "both", [stage.step("b")], [stage.step("c", value='"${v}"', outputs="{out: result}")], [stage.step("d")]
    )
    run = fleet.run(process(stage.step("a"), both, variables="{v: old}")).fails()
    assert run["finished_at"]
    assert run.edit(v="new")["variables"] == {"v": "new"}
    stage.mend("b", "c")
    retried = run.command("retry")
    assert (retried["status"], retried["message"], retried["finished_at"]) == ("Running", None, None)
    assert run.succeeds()["variables"] == {"v": "new", "out": "new"}
    assert sorted(stage.ran) == ["a", "b", "b", "c", "c", "d"]
    assert [each["error"] for each in run.node("b")["attempts"]] == ["b is spoilt", None]


def test_commands_are_refused_when_the_status_forbids_them(fleet, stage):
    stage.hold("b")
    run = fleet.run(process(stage.step("a"), stage.step("b"), variables="{v: 1}"))
    run.node_reaches("b", "Running")
    for _ in ("while it runs", "when it has succeeded"):
        for action in ("retry", "start-now"):
            run.refuses(action)
        run.refuses("reschedule", start_at="2999-01-01T00:00:00Z")
        for action in ("retry", "cancel", "retry-from-here"):
            run.refuses(action, "a")
        assert "needs a run that is Failed" in fleet.refused(409, "PATCH", f"{run.path}/variables", {"v": 2})
        (stage.folder / "hold-b").unlink(missing_ok=True)
        run.succeeds()
    run.refuses("abort")
    assert run["variables"] == {"v": 1} and stage.ran == ["a", "b"]


def test_edit_is_all_or_nothing(fleet):
    run = fleet.run(process('{id: w, wait: "${1 / 0}"}', variables="{total: 1, other: 2}")).fails()
    assert "Did you mean 'total'?" in fleet.refused(422, "PATCH", f"{run.path}/variables", {"other": 3, "totl": 2})
    assert "total: nan" in fleet.refused(422, "PATCH", f"{run.path}/variables", {"other": 3, "total": float("nan")})
    assert run["variables"] == {"total": 1, "other": 2}


def test_retry_node_while_other_branches_run(fleet, stage):
    stage.spoil("a", "b")
    run = fleet.run(process(parallel("all", [stage.step("a")], [stage.step("b")], ["{id: w, wait: 1h}"])))
    run.node_reaches("a", "Failed")
    run.node_reaches("b", "Failed")
    run.refuses("retry")
    stage.mend("a", "b")
    run.command("retry", "a")
    run.node_reaches("a", "Succeeded")
    assert run.node("b")["status"] == "Failed" and run["status"] == "Running with errors"
    log = fleet.spider("runs", "logs", run.id, "--node", "a").stdout
    assert log.index("Attempt #1") < log.index("a is spoilt") < log.index("Attempt #2")


def test_loop_of_100_with_three_failures(fleet):
    run = fleet.run("""
        variables: {limit: 1000, counts: "${[5000 if n == 13 else -1 if n in (40, 99) else n for n in range(100)]}"}
        nodes:
          - id: book
            activity: kit/python@1
            loop: {over: "${counts}", as: count}
            inputs: {value: ["${count}", "${limit}"], code: "assert 0 <= value[0] <= value[1]; result = value[0]"}
            outputs: {booked: result}
          - {id: after, wait: 0s}
    """).fails()
    assert [node["round"] for node in run.nodes("book", status="Failed")] == [None, 13, 40, 99]
    assert not run.nodes("after") and "booked" not in run["variables"]
    fleet.spider("runs", "set", run.id, "limit=9000")
    fleet.spider("runs", "retry", run.id, "book:13")
    run.node_reaches("book", "Succeeded", round=13)
    fleet.spider("runs", "cancel", run.id, "book:40")
    assert run["status"] == "Failed"
    fleet.spider("runs", "cancel", run.id, "book:99")
    assert run.succeeds()["variables"]["booked"] == [5000 if n == 13 else n for n in range(100) if n not in (40, 99)]
    rounds = run.nodes("book")[1:]
    assert [len(node["attempts"]) for node in rounds] == [2 if n == 13 else 1 for n in range(100)]
    assert [node["round"] for node in rounds if node["status"] == "Failed"] == [40, 99]
    tree = fleet.spider("runs", "show", run.id, tracebacks=True).stdout
    assert run["finished_at"] == run.node("end")["finished_at"]
    assert all(
        part in tree for part in ("98 succeeded, 2 failed", "round 40  Failed", "dropped", "Attempt #2", "more rounds")
    )


def test_retried_rounds_of_a_plain_loop_never_overlap(fleet, stage):
    stage.spoil("a", "b", "c")
    run = fleet.run(process(subprocess("each", stage.step("${item}", "work"), loop="{over: [a, b, c]}"))).fails()
    stage.mend("a", "b", "c")
    stage.hold("a")
    run.command("retry")
    assert [node["status"] for node in run.nodes("work")] == ["Running", "Waiting", "Waiting"]
    stage.release("a")
    run.succeeds()
    assert stage.ran == list("abcabc")


def test_retry_from_here_replaces_what_followed_and_keeps_the_variables(fleet, stage):
    stage.spoil("c")
    run = fleet.run(
        process(stage.step("a"), assign("add", "n", '"${n + 1}"'), stage.step("c"), variables="{n: 0}")
    ).fails()
    old = run.node("add")
    assert "start and end" in run.refuses("retry-from-here", "start")
    assert "Use Retry node" in run.refuses("retry-from-here", "c")
    run.command("retry-from-here", "add")
    assert "replaced" in run.fails().refuses("retry-from-here", old)
    assert "replaced" in run.refuses("retry", run.nodes("c")[0])
    stage.mend("c")
    run.command("retry")
    assert run.succeeds()["variables"] == {"n": 2} and stage.ran == ["a", "c", "c", "c"]
    assert [(node["node_id"], node["status"], node["replaced"]) for node in run.nodes()[1:-1]] == [
        ("a", "Succeeded", False),
        ("add", "Succeeded", True),
        ("c", "Failed", True),
        ("add", "Succeeded", False),
        ("c", "Succeeded", False),
    ]


def test_restore_in_one_branch_undoes_its_writes_and_the_edits_but_not_the_other_branchs(fleet, stage):
    stage.spoil("breaks")
    stage.hold("gate")
    mine = [
        assign("before", "kept", "before"),
        stage.step("here"),
        assign("overwrite", "mine", "overwritten"),
        assign("create", "created", "new"),
        assign("shared_mine", "shared", "mine"),
        stage.step("breaks"),
    ]
    theirs = [stage.step("gate"), assign("other", "theirs", "written"), assign("shared_theirs", "shared", "theirs")]
    variables = "{kept: first, mine: first, theirs: first, shared: first, edited: first}"
    run = fleet.run(process(parallel("both", mine, theirs), variables=variables))
    run.node_reaches("breaks", "Failed")
    stage.release("gate")
    run.fails().edit(edited="by hand", theirs="by hand")
    assert "by the time of the failure" in run.refuses("retry-from-here", "other")
    stage.hold("here")
    fleet.spider("runs", "retry-from-here", run.id, "here", "--restore-variables")
    assert run["variables"] == {
        "kept": "before",
        "mine": "first",
        "theirs": "written",
        "shared": "theirs",
        "edited": "first",
    }
    stage.mend("breaks")
    stage.release("here")
    run.succeeds()
    assert {node["node_id"] for node in run.nodes(replaced=True)} == {
        "here",
        "overwrite",
        "create",
        "shared_mine",
        "breaks",
    }
    assert stage.ran.count("gate") == 1


def test_restore_keeps_an_edit_from_before_the_node(fleet, stage):
    stage.spoil("a", "c")
    run = fleet.run(process(stage.step("a"), stage.step("b"), stage.step("c"), variables="{v: first}")).fails()
    run.edit(v="early")
    stage.mend("a")
    run.command("retry")
    run.fails().edit(v="late")
    assert run.command("retry-from-here", "b", restore_variables=True)["variables"] == {"v": "early"}


def test_retry_from_here_withdraws_timers_and_ignores_a_running_activity(fleet, stage):
    stage.spoil("bad")
    stage.hold("slow")
    three = parallel("all", ["{id: w, wait: 1h}"], [stage.step("slow", outputs="{out: result}")], [stage.step("bad")])
    run = fleet.run(process(stage.step("a"), three)).reaches("Running with errors")
    stage.hold("a")
    run.command("retry-from-here", "a")
    assert [(node["status"], node["replaced"]) for node in run.nodes("w") + run.nodes("slow")] == [
        ("Aborted", True)
    ] * 2
    assert run["status"] == "Running"
    stage.release("slow")
    run.logs_line("A late result")
    assert run["variables"] == {}


@pytest.mark.parametrize("inside", ["round", "node of a round"])
def test_retry_from_inside_a_loop_repeats_the_entire_loop(fleet, stage, inside):
    stage.spoil("after")
    if inside == "round":
        loop = stage.step("${item}", "work", loop="{over: [a, b]}")
    else:
        loop = subprocess("each", stage.step("${item}", "work"), loop="{over: [a, b]}")
    run = fleet.run(process(stage.step("before"), loop, stage.step("after"))).fails()
    stage.mend("after")
    run.command("retry-from-here", run.nodes("work")[-1])
    run.succeeds()
    assert stage.ran == ["before", "a", "b", "after", "a", "b", "after"]


@pytest.mark.parametrize(("spoilt", "first_pass"), [("c", "xabc"), ("y", "xabcy")])
def test_retry_from_inside_a_subprocess_goes_back_no_further_than_that_node(fleet, stage, spoilt, first_pass):
    stage.spoil(spoilt)
    run = fleet.run(process(stage.step("x"), subprocess("sub", *map(stage.step, "abc")), stage.step("y"))).fails()
    stage.mend(spoilt)
    run.command("retry-from-here", "b")
    run.succeeds()
    assert "".join(stage.ran) == f"{first_pass}bcy" and len(run.nodes("sub")) == 1


def test_cancel_fails_a_running_node_but_does_not_reach_the_agent(fleet, stage):
    stage.hold("a")
    run = fleet.run(process(stage.step("a", outputs="{out: result}", retry="{attempts: 3}")))
    run.logs_line("At a")
    assert run.command("cancel", "a")["status"] == "Failed"
    assert run.error("a") == "Node cancelled by user" and fleet.agents()["one"]["status"] == "Running"
    assert "can be cancelled" in run.refuses("cancel", "a")
    stage.release("a")
    assert run.logs_line("A late result from agent one is ignored")["level"] == "Warning"
    assert (run["status"], run["variables"], run.error("a")) == ("Failed", {}, "Node cancelled by user")
    fleet.agent_is("one", "Idle")


def test_cancelled_waiting_node_is_never_handed_over(fleet, stage):
    stage.hold("busy")
    busy = fleet.run(process(stage.step("busy", demands="{seat: one}")))
    run = fleet.run(process(stage.step("a", demands="{seat: one}"))).reaches("Waiting for an agent")
    run.command("cancel", "a")
    stage.release("busy")
    busy.succeeds()
    fleet.run(process(stage.step("later", demands="{seat: one}"))).succeeds()
    assert stage.ran == ["busy", "later"] and run.error("a") == "Node cancelled by user"


def test_cancelled_loop_stops_and_a_retry_goes_on_where_it_was(fleet, stage):
    stage.hold("b")
    run = fleet.run(process(stage.step("${item}", "each", loop="{over: [a, b, c]}")))
    run.logs_line("At b")
    assert run.command("cancel", "each", stop=True)["status"] == "Failed"
    fleet.agent_is("one", "Idle")
    stage.release("b")
    run.command("retry")
    run.succeeds()
    assert stage.ran == ["a", "b", "b", "c"]


def test_abort_withdraws_everything_and_is_final(fleet, stage):
    stage.hold("running")
    stage.spoil("failed")
    branches = [
        stage.step("running"),
        stage.step("failed"),
        stage.step("waiting", demands="{nobody: }"),
        "{id: w, wait: 1h}",
    ]
    run = fleet.run(process(parallel("all", *([each] for each in branches)), stage.step("after")))
    run.reaches("Running with errors")
    assert run.command("abort")["status"] == "Aborted"
    assert [node["status"] for node in run.nodes()] == [
        "Succeeded",
        "Aborted",
        "Aborted",
        "Failed",
        "Aborted",
        "Aborted",
    ]
    for action, node in (("retry", None), ("abort", None), ("retry", "failed"), ("retry-from-here", "start")):
        run.refuses(action, node)
    assert "still running" in fleet.refused(409, "DELETE", run.path)
    stage.release("running")
    run.logs_line("A late result")
    assert run["status"] == "Aborted" and sorted(stage.ran) == ["failed", "running"]
