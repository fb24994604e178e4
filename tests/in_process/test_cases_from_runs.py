"""A case that is written from a run passes, and fails once the process no longer does what that run did."""

import textwrap

import pytest
import yaml

from tests.console.showroom import visit


@pytest.fixture(scope="module")
def settings():
    return {"case_nodes": 20, "process_bytes": 5000}


@pytest.fixture
def replay(fleet, run_process, tmp_path):
    """Write a case from the run, and play it. Return the case, with the test's run."""

    def replay(run, source=None):
        recorded = fleet.get(f"{run.path}/case")
        source = source or fleet.get(f"processes/{recorded['process']}/export")["source"]
        (tmp_path / f"{recorded['process']}.yaml").write_text(source)
        (path := tmp_path / "run.test.yaml").write_text(recorded["source"], "utf-8")
        return yaml.safe_load(recorded["source"])["cases"][0], run_process(path)[0]

    return replay


@pytest.mark.both_databases
def test_case_has_the_runs_rounds_retries_answers_messages_calls_and_delays(fleet, clock, replay):
    child = fleet.publish("outputs: {vat: 21}\nnodes: [{id: nap, wait: 0s}]")
    scan = fleet.post("files", data=b"12345", name="scan.pdf")
    run = fleet.run(
        f"""
        parameters: {{scan: {{type: file}}, note: {{type: string, default: null}}}}
        outputs: {{answer: "${{answer}}", page: "${{run.url}}"}}
        nodes:
          - id: book
            loop: {{over: ["007", "no: #"]}}
            activity: kit/python@1
            inputs: {{value: "${{item}}", code: "assert ctx.attempt > 1 or value == '007', 'busy'; result = value"}}
            outputs: {{booked: result}}
            retry: {{attempts: 2, delay: 0s}}
          - {{id: ask, form: {{fields: {{ok: {{type: boolean}}, private: {{type: string}}}}}}, outputs: {{answer: ok}}}}
          - {{id: hear, wait: {{message: paid}}, outputs: {{receipt: value}}}}
          - {{id: vat, call: {{process: {child}}}, outputs: {{rate: vat}}}}
          - {{id: stamp, set: {{at: "${{now()}}", later: "${{at}}", size: "${{scan.size}}"}}}}
        """,
        scan=scan,
    )
    task = run.task()
    clock.advance(hours=3)
    fleet.post(f"tasks/{task['id']}/submit", {"answers": {"ok": True, "private": "for the form alone"}})
    fleet.post("messages", {"name": "paid", "environment": "Test", "value": {"entry": 4}})
    case, played = replay(run.succeeds())
    assert [each.get("outputs") or each["fail"] for each in case["given"]["book"]] == [
        {"result": "007"},
        {"message": "AssertionError: busy"},
        {"result": "no: #"},
    ]
    assert case["given"]["ask"]["outputs"] == {"ok": True} and played.took.total_seconds() >= 3 * 3600
    variables = {"answer": True, "booked": ["007", "no: #"], "rate": 21, "receipt": {"entry": 4}, "size": 5}
    assert (case["expect"]["variables"], case["expect"]["outputs"]) == (variables, {"answer": True})
    assert played.variables["note"] is None


def test_case_ends_at_the_failure_that_a_person_has_repaired_and_shows_a_fix(fleet, stage, replay):
    source = f"""
        process: night
        variables: {{divisor: 0}}
        nodes:
          - {stage.step("pay", outputs="{paid: result}")}
          - {{id: share, activity: spider/set_variable@1, inputs: {{value: "${{1 / divisor}}"}}}}
        """
    run = fleet.run(source).fails()
    run.edit(divisor=2)
    run.command("retry")
    case, _ = replay(run.succeeds())
    assert case["expect"] == {
        "status": "Failed",
        "failure": {"node": "share"},
        "ran": ["pay", "share"],
        "variables": {"divisor": 0, "paid": "pay"},
    }
    with pytest.raises(pytest.fail.Exception, match="status: expected Failed, got Succeeded"):
        replay(run, textwrap.dedent(source).replace("1 / divisor", "divisor"))


def test_case_of_a_moved_run_is_of_the_version_on_which_it_began(fleet, stage, replay):
    stage.spoil("book")
    first = f"process: moved\nnodes: [{stage.step('old', outputs='{got: result}')}, {stage.step('book')}]"
    run = fleet.run(first).fails()
    fleet.publish(f"process: moved\nvariables: {{new: 1}}\nnodes: [{stage.step('book')}, {stage.step('more')}]")
    stage.mend("book")
    run.command("move", version=2)
    run.command("retry")
    case, _ = replay(run.succeeds(), first)
    assert case["expect"] == {"status": "Failed", "failure": {"node": "book"}, "ran": ["old", "book"]}


def test_case_of_a_run_whose_nodes_were_mapped_has_their_first_ids(fleet, replay):
    version = "process: mapped\nnodes: [{id: %s, activity: kit/python@1, inputs: {code: 'assert False'}}]"
    run = fleet.run(version % "book").fails()
    for number, (old, new) in enumerate([("book", "post"), ("post", "enter")], 2):
        fleet.publish(version % new)
        run.command("move", version=number, map={old: new})
    case, _ = replay(run, version % "book")
    assert (list(case["given"]), case["expect"]["ran"]) == (["book"], ["book"])


@pytest.mark.parametrize(
    "command", ["retry", *(pytest.param(each, marks=pytest.mark.full) for each in ("cancel", "skip"))]
)
def test_case_ends_where_a_person_dealt_with_one_round(fleet, stage, replay, command):
    stage.spoil("1")
    step = stage.step("${item}", "each", loop="{over: [1, 2]}")
    run = fleet.run(f"nodes: [{step}, {{id: ask, form: {{fields: {{}}}}}}]").fails()
    stage.mend("1")
    run.command(command, run.node("each", round=0))
    case, played = replay(run.reaches("Waiting for a form"))
    assert (played.status, played.ran, case["expect"]["not_ran"]) == ("Failed", ["each", "each"], ["ask"])


def test_case_of_a_run_that_goes_on_stops_where_that_stands(fleet, clock, replay):
    run = fleet.run("nodes: [{id: one, wait: 1h}, {id: two, wait: 1d}, {id: never, activity: kit/needs_office@1}]")
    run.node_reaches("one", "Waiting")
    clock.advance(hours=2)
    run.node_reaches("two", "Waiting")
    assert list(replay(run)[1].waits_for) == ["two"]


@pytest.mark.parametrize("is_rotated", [False, True])
def test_case_holds_no_secret(fleet, replay, is_rotated):
    fleet.connect(f"shop-{is_rotated}", password="hunter2-secret")
    run = fleet.run(
        f"""
        parameters: {{pin: {{type: string, format: password}}}}
        nodes:
          - id: leak
            activity: kit/using@1
            inputs: {{service: shop-{is_rotated}, code: "result = 'Bearer ' + value['password']"}}
            outputs: {{token: result}}
          - id: echo
            activity: kit/python@1
            inputs: {{code: result = value, value: "${{[token, pin, 1]}}"}}
            outputs: {{back: result}}
          - {{id: shout, set: {{loud: "${{token.upper()}}"}}}}
          - {{id: cut, set: {{number: "${{int('x' * 22 + token)}}"}}}}
        """,
        pin="open-sesame",
    ).fails()
    assert "hunter2" in run.error("cut")
    if is_rotated:
        fleet.connect(f"shop-{is_rotated}", password="another-one")
    case, _ = replay(run)
    assert case["given"]["echo"]["outputs"] == {"result": ["(secret)", "(secret)", 1]}
    text = fleet.get(f"{run.path}/case")["source"].lower()
    assert "hunter2" not in text and "sesame" not in text


@pytest.mark.full
def test_command_and_console_give_the_case(fleet, tmp_path):
    (tmp_path / "main.yaml").write_text(source := "process: greet\nnodes: [{id: hello, set: {word: hi}}]")
    first, second = fleet.run(source).succeeds(), fleet.start("greet").succeeds()
    for run in (first, second):
        fleet.spider("process", "test", "main.yaml", "--from-run", run.id, cwd=tmp_path)
    assert fleet.spider("process", "test", "greet.test.yaml", cwd=tmp_path).stdout.endswith("2 passed, 0 failed\n")
    page = f"/console/orgs/default/Test/runs/{first.id}"
    assert f'href="{page}/case"'.encode() in visit(fleet, page).content
    download = visit(fleet, f"{page}/case")
    assert download.headers.get_filename() == f"greet-{first.id}.test.yaml"
    assert download.content.decode() == fleet.spider("process", "test", "--from-run", first.id).stdout


def test_run_that_gives_no_case_is_refused(fleet):
    long = fleet.run("nodes: [{id: each, loop: {over: '${range(30)}'}, wait: 0s}]").succeeds()
    assert "the limit case_nodes, 20" in fleet.refused(409, "GET", f"{long.path}/case")
    name = fleet.publish("parameters: {text: {type: string}}\nnodes: [{id: nap, wait: 0s}]")
    large, later = fleet.start(name, text="x" * 6000), fleet.start(name, text="", start_at="2090-01-01T00:00:00Z")
    assert "the limit process_bytes" in fleet.refused(409, "GET", f"{large.path}/case")
    assert "has not started" in fleet.refused(409, "GET", f"{later.path}/case")


def test_case_of_wrong_inputs_shows_a_fix_or_says_how_to(fleet, replay):
    source = """
        process: misfit
        variables: {word: many}
        nodes:
          - {id: theirs, activity: kit/whole_number@1, inputs: {code: "${[word]}"}, on_error: {}}
          - {id: ours, activity: spider/write_line@1, inputs: {text: "${[word]}"}}
        """
    run = fleet.run(source).fails()
    case, _ = replay(run)
    assert list(case["given"]) == ["theirs"]
    (note,) = [each for each in fleet.get(f"{run.path}/case")["notes"] if "did not fit" in each]
    assert note.startswith("The inputs of 'theirs' did not fit")
    with pytest.raises(pytest.fail.Exception, match="status: expected Failed, got Succeeded"):
        replay(run, textwrap.dedent(source).replace("[word]", "word"))
