"""Tasks for roles, and taking them, passing them on and giving them back."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.console.browserless import Dialog
from tests.harness.sources import process
from tests.harness.tenants import clerk, user

pytestmark = pytest.mark.both_databases


def form(keys):
    return process(f"{{id: ask, form: {{{keys}}}}}")


def opened(fleet, keys):
    run = fleet.run(form(keys))
    return run, f"tasks/{run.task()['id']}"


def has(api, run):
    return bool(api.all("tasks", run=run.id))


def issues_of(fleet, run):
    return [issue["message"] for issue in fleet.issues() if issue["run_id"] == run.id]


def test_membership_counts_when_the_task_is_listed_or_submitted(fleet):
    early, late, named = clerk(fleet, "early", "Buyers"), clerk(fleet, "late"), clerk(fleet, "named")
    run, task = opened(fleet, "roles: [buyers], users: named")
    assert [has(api, run) for api in (early, late, named)] == [True, False, True]
    fleet.post("members", {"name": "early", "roles": ["early"]})
    fleet.post("members", {"name": "late", "roles": ["late", "Buyers"]})
    assert [has(api, run) for api in (early, late, named)] == [False, True, True]
    early.refused(404, "POST", f"{task}/submit", {})
    assert late.post(f"{task}/submit", {})["roles"] == ["buyers"]


def test_name_within_another_name_is_not_asked(fleet):
    inner = clerk(fleet, "inner", "Inner group")
    run, _ = opened(fleet, f"roles: {json.dumps(['x ' + chr(34) + 'Inner group', 'Inner_group'])}, users: ['a\"inner']")
    assert not has(inner, run)


def test_check_and_issue_say_why_a_role_cannot_submit(fleet):
    user(fleet, "reader", "View")
    fleet.post("roles", {"name": "Vacant", "permissions": ["Fill in forms"]})
    checked = fleet.post("process-checks", {"source": "process: p\n" + form("roles: [Vacant, reader, Operater]")})
    assert checked["valid"] and sorted(each["message"].partition(". ")[2] for each in checked["problems"]) == [
        "Role 'Vacant' has no members.",
        "Role 'reader' has no enabled member with the permission 'Fill in forms'.",
        "There is no role 'Operater' in the organization. Did you mean 'Operator'?",
    ]
    run, task = opened(fleet, "roles: Vacant")
    assert "'Vacant' has no members" in issues_of(fleet, run)[0]
    fleet.post("members", {"name": "reader", "roles": ["Vacant"]})
    assert issues_of(fleet, run) == []
    fleet.call("DELETE", "members/reader")
    fleet.call("DELETE", "roles/Vacant")
    assert "no role 'Vacant'" in issues_of(fleet, run)[0]
    fleet.post(f"{task}/assign", {})
    assert issues_of(fleet, run) == [] and "assigned to admin" in run.why()["nodes"][0]["reason"]
    fleet.post(f"{task}/assign", {"user": None})
    assert len(issues_of(fleet, run)) == 1


def test_task_is_taken_passed_on_and_given_back(fleet):
    ann, bob, cy = clerk(fleet, "ann", "Desk"), clerk(fleet, "bob", "Desk"), clerk(fleet, "cy")
    user(fleet, "watcher", "View")
    run, task = opened(fleet, "roles: Desk")
    cy.refused(404, "POST", f"{task}/assign", {})
    assert ann.post(f"{task}/assign", {})["assignee"] == "ann"
    assert not has(bob, run) and not bob.get(task)["may_submit"]
    for action in ("assign", "submit"):
        assert "assigned to ann" in bob.refused(409, "POST", f"{task}/{action}", {})
    assert "lacks the permission" in ann.refused(422, "POST", f"{task}/assign", {"user": "watcher"})
    offered = {each["name"] for each in ann.all(f"{task}/assignees")}
    assert "cy" in offered and "watcher" not in offered

    assert "assigned to cy" in fleet.spider("tasks", "assign", task[6:], "Cy", "--token", ann.token).stdout
    assert [has(api, run) for api in (ann, bob, cy)] == [False, False, True]
    assert "for the role Desk" in fleet.spider("tasks", "assign", task[6:], "--give-back", "--token", cy.token).stdout
    assert [has(api, run) for api in (ann, bob, cy)] == [True, True, False]
    bob.post(f"{task}/assign", {"user": "ann"})
    bob.post(f"{task}/assign", {"user": "cy"})
    cy.post(f"{task}/submit", {})
    assert "already submitted, by cy" in bob.refused(409, "POST", f"{task}/assign", {})
    assert [text for text in run.texts() if text.startswith("The task")] == [
        "The task was taken by ann",
        "The task was passed to cy by ann",
        "The task was given back by cy, and is for the role Desk again",
        "The task was passed to ann by bob",
        "The task was passed to cy by bob",
    ]


def test_of_those_who_take_a_task_at_once_one_gets_it(fleet):
    people = [clerk(fleet, f"taker{number}") for number in range(4)]
    _, task = opened(fleet, "")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda api: api.request("POST", f"{task}/assign", {}).status, people))
    assert sorted(answers) == [200, 409, 409, 409] and fleet.get(task)["assignee"] == f"taker{answers.index(200)}"


def test_manager_assigns_any_task_and_it_returns_when_its_assignee_cannot_submit(fleet):
    leaver, stayer, _ = clerk(fleet, "leaver", "Team"), clerk(fleet, "stayer", "Team"), clerk(fleet, "temp")
    manager = user(fleet, "manager", "Manage organization", "View", "Fill in forms")
    run, task = opened(fleet, "roles: Team")
    leaver.post(f"{task}/assign", {})
    fleet.post("members", {"name": "leaver", "roles": ["leaver"]})
    assert has(stayer, run) and not has(leaver, run) and "because leaver can no longer" in run.texts()[-1]
    manager.refused(403, "POST", f"{task}/submit", {})
    manager.post(f"{task}/assign", {"user": "temp"})
    assert not has(stayer, run)
    fleet.call("PATCH", "/api/v1/users/temp", {"disabled": True})
    assert has(stayer, run)


def test_console_assigns_and_tells_whoever_submits_a_task_that_was_taken_meanwhile(fleet):
    first, second = clerk(fleet, "first", "Pair"), clerk(fleet, "second", "Pair")
    _, task = opened(fleet, "roles: Pair")
    filling, taking = Dialog.open(second, task), Dialog.open(fleet, f"{task}/take")
    assert Dialog.open(first, f"{task}/take").send().location
    assert "assigned to first" in filling.send().alerts[0]
    assert taking.send().answer.status != 303 and fleet.get(task)["assignee"] == "first"
    assert Dialog.open(first, f"{task}/pass-on").send().answer.status != 303
    assert fleet.get(task)["assignee"] == "first"
    assert Dialog.open(first, f"{task}/pass-on").send({"user": "second"}).location.endswith("/tasks")
    assert fleet.get(task)["assignee"] == "second"
    assert Dialog.open(second, f"{task}/give-back").send().location and fleet.get(task)["assignee"] is None
