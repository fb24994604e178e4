"""`when`, `set`, `fail`, handlers with codes, and what expressions know of their run."""

import pytest

from tests.in_process.test_races_and_timeouts import issues

pytestmark = pytest.mark.both_databases


def test_set_writes_from_the_top_down_and_all_or_nothing(fleet):
    source = 'variables: {n: 1, by: 0}\nnodes: [{id: it, set: {n: "${n + 1}", m: "${n * 10 // by}"}}]'
    run = fleet.run(source).fails()
    assert run["variables"] == {"n": 1, "by": 0} and "Variable 'm'" in run.error("it")
    run.edit(by=1)
    run.command("retry")
    assert run.succeeds()["variables"] == {"n": 2, "by": 1, "m": 20}


def test_false_condition_writes_nothing_and_the_run_goes_on_as_it_would(fleet, stage):
    run = fleet.run(f"""
        variables: {{go: false, kept: before}}
        nodes:
          - {stage.step("a", when='"${go}"', outputs="{kept: result}", next="c")}
          - {stage.step("b", next="end")}
          - {{id: c, when: "${{not go}}", subprocess: {{variables: {{go: own}}, nodes: [{stage.step("d")}]}}}}
          - {{id: choose, when: false, gateway: exclusive, branches: [{{next: b}}]}}
          - id: both
            gateway: parallel
            branches: [{{when: "${{go}}", nodes: [{stage.step("e")}]}}, {{nodes: [{stage.step("f")}]}}]
          - {{id: none, gateway: race, branches: [{{when: "${{go}}", nodes: [{stage.step("g")}]}}]}}
    """).succeeds()
    assert (stage.ran, run["variables"]["kept"]) == (["d", "f"], "before")
    assert "a is skipped, since its condition is false" in run.texts()


def test_condition_that_reads_the_item_is_asked_for_each_round(fleet, stage):
    node = stage.step("a", value='"${item}"', loop="{over: [1, 2, 3]}", when='"${item != 2}"', outputs="{out: result}")
    assert fleet.run(f"nodes: [{node}]").succeeds()["variables"] == {"out": [1, None, 3]}


def test_condition_must_give_true_or_false(fleet):
    run = fleet.run('nodes: [{id: it, when: "${1}", wait: 0s}]').fails()
    assert run.error("it") == "The condition ${1} must give true or false, but gave 1."


def test_fail_with_abort_ends_the_run_with_its_message_and_no_issue(fleet):
    stop = '{id: stop, fail: {abort: true, code: rejected, message: "${1 + 1} is too few"}}'
    branches = f"[{{nodes: [{{id: ask, form: {{fields: {{}}}}}}]}}, {{nodes: [{stop}]}}]"
    run = fleet.run(f"nodes: [{{id: both, gateway: parallel, on_error: {{}}, branches: {branches}}}]").ends("Aborted")
    assert (run["message"], fleet.all("tasks", run=run.id)) == ("2 is too few", [])
    assert not issues(run, status="All")


@pytest.mark.parametrize(
    ("codes", "went"), [(["a"], "first"), (["b", "a"], "first"), (["c", "b"], "second"), (["a", "x"], None)]
)
def test_failures_are_handled_only_if_each_has_a_handler(fleet, codes, went):
    run = fleet.run(
        """
        parameters: {codes: {type: array}}
        nodes:
          - id: it
            loop: {over: "${codes}"}
            fail: {message: no, code: "${item}"}
            on_error: [{codes: [a], next: first, as: problem}, {codes: [b, c], next: second, as: problem}]
          - {id: first, set: {went: first}, next: end}
          - {id: second, set: {went: second}}
        """,
        codes=codes,
    ).ends("Succeeded" if went else "Failed")
    assert run["variables"].get("went") == went
    assert run["variables"].get("problem", {}).get("code") == {"first": "a", "second": "c", None: None}[went]


def test_expressions_know_their_run_unless_a_variable_has_that_name(fleet):
    name = fleet.publish('title: Mine\nnodes: [{id: it, set: {facts: "${run}"}}]')
    run = fleet.start(name).succeeds()
    facts = run["variables"]["facts"]
    assert facts.pop("started_at")[:19] == run["started_at"][:19]
    assert facts == {
        "id": run.id,
        "name": "Mine",
        "url": f"{fleet.url}/console/orgs/default/Test/runs/{run.id}",
        "environment": "Test",
        "process": name,
        "version": 1,
        "started_by": "admin",
    }
    assert fleet.run('variables: {run: 5}\nnodes: [{id: it, set: {n: "${run}"}}]').succeeds()["variables"]["n"] == 5
