"""Form nodes and their tasks."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.sources import parallel, process, subprocess
from tests.harness.tenants import user

pytestmark = pytest.mark.both_databases

FORM = "{id: ask, form: {fields: {ok: {type: boolean}}}, outputs: {ok: ok, who: submitted_by}}"


def submit(api, task, **answers):
    return api.request("POST", f"tasks/{task['id']}/submit", {"answers": answers})


def test_form_shows_values_and_files_checks_the_answers_and_records_who_gave_them(fleet):
    signer, other = user(fleet, "signer", "Fill in forms"), user(fleet, "bystander", "Fill in forms")
    shown, hidden = (fleet.post("files", data=b"invoice", name=name) for name in ("a.pdf", "b.pdf"))
    source = """
        parameters: {invoice: {type: file}, total: {type: number}}
        nodes:
          - id: ask
            form:
              title: "Approve ${total}"
              show: {Invoice: "${invoice}"}
              users: [Signer]
              fields:
                ok: {type: boolean}
                note: {type: string, default: none}
                signed: {type: file}
            outputs: {ok: ok, note: note, signed: signed, who: submitted_by}
    """
    run = fleet.run(source, invoice=shown, total=12).reaches("Waiting for a form")
    (task,) = signer.all("tasks")
    assert (task["title"], task["show"], task["fields"]["required"]) == (
        "Approve 12",
        {"Invoice": shown},
        ["ok", "signed"],
    )
    assert task["id"] in run.why()["nodes"][0]["reason"] and "Waiting for the form to be submitted" in run.texts()
    assert signer.request("GET", f"tasks/{task['id']}/files/{shown['id']}").content == b"invoice"
    signer.refused(404, "GET", f"tasks/{task['id']}/files/{hidden['id']}")
    assert other.all("tasks") == [] and submit(other, task).status == 404

    signed = signer.post("files", data=b"signed", name="c.pdf")
    wrong = submit(signer, task, ok="yes", signed=signed, extra=1)
    assert (
        wrong.status == 422
        and "ok: expected true or false" in wrong.json["detail"]
        and "extra:" in wrong.json["detail"]
    )
    assert run["status"] == "Waiting for a form"
    assert submit(signer, task, ok=True, signed=signed).json["submitted_by"] == "signer"
    assert (
        run.succeeds()["variables"].items() >= {"ok": True, "note": "none", "signed": signed, "who": "signer"}.items()
    )
    assert signed in fleet.all(f"{run.path}/files")


def test_of_those_who_submit_at_once_one_wins_and_the_others_are_told(fleet):
    people = [user(fleet, f"racer{number}", "Fill in forms") for number in range(6)]
    run = fleet.run(process(FORM))
    task = run.task()
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda api: submit(api, task, ok=True), people))
    winner = run.succeeds()["variables"]["who"]
    assert [answer.status for answer in answers] == [200 if f"racer{n}" == winner else 409 for n in range(6)]
    assert all(f"already submitted, by {winner}" in answer.json["detail"] for answer in answers if answer.status == 409)


@pytest.mark.parametrize("node", [None, "a"])
def test_form_is_withdrawn_when_the_run_fails_and_handed_out_again_on_a_retry(fleet, stage, node):
    stage.hold("a")
    stage.spoil("a")
    run = fleet.run(process(parallel("both", [stage.step("a")], [subprocess("inner", FORM)])))
    first = run.task()
    assert run["status"] == "Running"
    stage.release("a")
    run.fails()
    assert fleet.all("tasks", run=run.id) == [] and "withdrawn" in submit(fleet, first, ok=True).json["detail"]
    assert run.node("ask")["status"] == "Aborted"

    stage.mend("a")
    run.command("retry", node)
    assert submit(fleet, run.reaches("Waiting for a form").task(), ok=False).status == 200
    assert [attempt["number"] for attempt in run.succeeds().node("ask")["attempts"]] == [1, 2]


def test_loop_with_a_failed_round_behind_a_form_is_recovered(fleet, stage):
    stage.spoil(1)
    body = subprocess("each", stage.step("${item}", "work"), FORM, loop="{over: [1, 2]}")
    run = fleet.run(process(body)).fails()
    stage.mend(1)
    run.command("retry")
    for _ in range(2):
        submit(fleet, run.reaches("Waiting for a form").task(), ok=True)
    assert run.succeeds() and stage.ran == ["1", "2", "1"]


def test_abort_cancel_and_retry_from_here_close_the_form(fleet, stage):
    aborted, cancelled = fleet.run(process(FORM)), fleet.run(process(FORM))
    tasks = [aborted.task(), cancelled.task()]
    aborted.command("abort")
    cancelled.command("cancel", "ask")
    assert cancelled.fails().error("ask") == "Node cancelled by user"

    stage.spoil("b")
    stage.hold("b", "c")
    run = fleet.run(process(stage.step("a"), parallel("all", [stage.step("b")], [stage.step("c")], [FORM])))
    tasks.append(run.task())
    stage.release("b")
    run.reaches("Running with errors")
    stage.mend("b")
    run.command("retry-from-here", "a")
    assert [submit(fleet, task, ok=True).status for task in tasks] == [409] * 3
    stage.release("c")
    submit(fleet, run.task(), ok=True)
    run.succeeds()


def issues_of(fleet, run):
    return [issue["message"] for issue in fleet.issues() if issue["run_id"] == run.id]


def test_failure_that_withdraws_a_form_raises_an_issue_unless_on_error_takes_it(fleet):
    branches = (['{id: w, wait: "${1 / 0}"}'], [FORM])
    assert len(issues_of(fleet, fleet.run(process(parallel("both", *branches))).fails())) == 1
    run = fleet.run(process(parallel("both", *branches, on_error="{}"))).succeeds()
    (task,) = fleet.all("tasks", run=run.id, status="Withdrawn")
    assert issues_of(fleet, run) == [] and "withdrawn" in submit(fleet, task, ok=True).json["detail"]


def test_loop_says_which_rounds_its_on_error_leaves_out(fleet):
    body = ("""{id: w, wait: "${'0s' if item else 1 / 0}"}""", FORM)
    run = fleet.run(process(subprocess("each", *body, loop="{over: [0, 1, 2]}", on_error="{}"))).succeeds()
    assert run.texts(level="Warning") == ["1 round(s) of each are left out: they had not begun"]


def form_for(users):
    return f"process: named\n{process(f'{{id: ask, form: {{users: {users}}}}}')}"


def test_check_warns_of_each_user_who_cannot_submit_the_form(fleet):
    for name, permission in (("able", "Fill in forms"), ("onlooker", "View"), ("gone", "Fill in forms")):
        user(fleet, name, permission)
    user(fleet, "outsider")
    fleet.call("PATCH", "/api/v1/users/gone", {"disabled": True})
    users = """[" Able", admin, onlooker, gone, outsider, 007, "${'unknown' + 'yet'}"]"""
    checked = fleet.post("process-checks", {"source": form_for(users)})
    assert checked["valid"] and [each["message"].partition(". ")[2] for each in checked["problems"]] == [
        "There is no user '007' in the organization.",
        "User 'gone' is disabled.",
        "User 'onlooker' lacks the permission 'Fill in forms'.",
        "There is no user 'outsider' in the organization.",
    ]


def test_form_has_an_issue_while_none_of_its_users_can_submit_it(fleet):
    run = fleet.run(form_for("\"${'late' + 'comer'}\"")).reaches("Waiting for a form")
    (message,) = issues_of(fleet, run)
    assert "no user 'latecomer'" in message and "no user 'latecomer'" in run.why()["nodes"][0]["reason"]
    user(fleet, "latecomer", "Fill in forms")
    shared = fleet.run(form_for("[latecomer, nobody]")).reaches("Waiting for a form")
    assert issues_of(fleet, run) == issues_of(fleet, shared) == []
    assert "no user 'nobody'" in shared.texts(level="Warning")[0]

    fleet.post("roles", {"name": "latecomer", "permissions": ["View"]})
    assert "lacks the permission" in issues_of(fleet, run)[0]
    fleet.post("members", {"name": "latecomer", "roles": ["Operator"]})
    assert issues_of(fleet, run) == []
    fleet.call("PATCH", "/api/v1/users/latecomer", {"disabled": True})
    assert "is disabled" in issues_of(fleet, run)[0] and len(issues_of(fleet, shared)) == 1
    assert submit(fleet, run.task()).status == 200
    shared.command("abort")
    assert issues_of(fleet, run.succeeds()) == issues_of(fleet, shared) == []
