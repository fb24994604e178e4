"""Roles for some environments: giving them, and what lists, files and forms make of them."""

import pytest

from tests.console.browserless import Dialog
from tests.harness.sources import process
from tests.harness.tenants import member, organization, user

DONE = process("{id: a, wait: 0s}")


def members(api):
    return {each["name"]: (each["roles"], each.get("environments")) for each in api.all("members")}


def test_operator_for_test_who_views_everywhere(fleet):
    api, name = user(fleet, "olga"), fleet.publish(process('{id: a, wait: "${1 / 0}"}'))
    said = fleet.spider("members", "set", "olga", "--role", "viewer", "--role", "operator@ test").stdout
    assert said == "olga has the roles: Operator (only Test), Viewer.\n"
    assert fleet.all("audit")[0]["request"]["environments"] == {"operator": ["test"]}
    assert api.get("/api/v1/me")["permissions"] == {"default": ["View"]}
    assert "Start runs" in api.get("/api/v1/me")["environment_permissions"]["default"]["Test"]

    api.start(name, "TEST").fails().command("retry")
    other = fleet.start(name, "Production").fails()
    assert api.get(other.path)["environment"] == "Production"
    assert api.refused(403, "POST", f"{other.path}/retry") == (
        "User 'olga' lacks the permission 'Resolve issues and run actions' in environment 'Production'. "
        "They have it in Test."
    )
    api.refused(403, "POST", "runs", {"process": name, "environment": "Production"})
    api.refused(404, "POST", "runs/none/retry")


def test_limit_that_would_be_misread_is_refused(fleet):
    user(fleet, "mia")
    for limits, why in (
        ({"Operater": ["Test"]}, "Did you mean 'Operator'"),
        ({"Operator": ["Tst"]}, "Did you mean 'Test'"),
        ({"Operator": []}, "at least 1"),
    ):
        assert why in fleet.refused(
            422, "POST", "members", {"name": "mia", "roles": ["Operator"], "environments": limits}
        )
    for roles, why in ((["Operator@"], "No environment is named"), (["Operator", "operator@Test"], "Leave one")):
        assert why in fleet.spider("members", "set", "mia", *(f"--role={each}" for each in roles), status=2).stderr
    assert "mia" not in members(fleet)
    fleet.spider("members", "set", "mia", "--role", "Operator", "--environment", "Test")
    assert members(fleet)["mia"] == (["Operator"], {"Operator": ["Test"]})


def test_hint_names_no_message_of_another_environment(fleet):
    run = fleet.run(process("{id: a, wait: {message: misplaced}}"))
    run.logs_line("Waiting for the message")
    sent = fleet.post("messages", {"name": "misplaced", "environment": "Production"})["id"]
    assert sent in run.why()["nodes"][0]["message"]["hint"]
    assert member(fleet, "hal", Viewer=["Test"]).get(f"{run.path}/why")["nodes"][0]["message"]["hint"] is None


def test_member_dialog_keeps_and_changes_limits(fleet):
    member(fleet, "dora", Viewer=None, Operator=["Test"])
    assert Dialog.open(fleet, "organization/member?name=dora").send().location
    assert members(fleet)["dora"] == (["Operator", "Viewer"], {"Operator": ["Test"]})
    dialog = Dialog.open(fleet, "organization/member?name=dora")
    assert "Untick it" in dialog.send({"roles": ["Operator"]}).alerts[0]
    assert dialog.send({"roles": [], "environments.0.environment": "Production"}).location
    assert members(fleet)["dora"] == (["Operator"], {"Operator": ["Production"]})


@pytest.mark.both_databases
def test_removing_an_environment_widens_no_role(fleet):
    admin = organization(fleet, "shrinking")
    for name in ("Stage", "Stage 2"):
        admin.post("environments", {"name": name})
    api = member(admin, "sam", Operator=["Stage"], Viewer=["Stage", "Test"], Designer=["Stage 2"])
    member(fleet, "elsewhere", Viewer=["Test"])
    for name in ("stage", "Test"):
        admin.call("DELETE", f"environments/{name}")
        admin.post("environments", {"name": name.title()})
    assert members(admin)["sam"] == (["Designer"], {"Designer": ["Stage 2"]})
    assert members(fleet)["elsewhere"] == (["Viewer"], {"Viewer": ["Test"]})
    api.refused(403, "GET", "runs", environment="Stage")


@pytest.mark.both_databases
def test_lists_counts_and_purges_have_only_the_users_environments(fleet):
    admin = organization(fleet, "paging")
    admin.post("environments", {"name": "Stage"})
    name = admin.publish(
        "parameters: {at: }\n" + process('{id: a, activity: spider/set_milestone@1, inputs: {name: "${at}"}}')
    )
    started = [(each, admin.start(name, each, at=each).succeeds().id) for each in ["Test", "Production", "Stage"] * 2]
    sent = [(each, admin.post("messages", {"name": "m", "environment": each, "value": 1})["id"]) for each, _ in started]
    api = member(admin, "pat", Administrator=["Test"], Viewer=["Stage"])
    for path, made in (("runs", started), ("messages", sent)):
        theirs = [made_id for each, made_id in reversed(made) if each != "Production"]
        assert [each["id"] for each in api.get(path, limit=3)["items"]] == theirs[:3]
        assert [each["id"] for each in api.all(path, limit=1)] == theirs
    assert {(each["environment"], each["value"]) for each in api.all("messages")} == {("Test", 1), ("Stage", None)}
    assert api.get("run-counts")["periods"][0]["counts"] == {"Succeeded": 4}
    assert [each["name"] for each in api.all("milestone-names", limit=1)] == ["Stage", "Test"]
    assert api.post("run-purges", {"finished_before": "2999-01-01T00:00:00Z"})["runs"] == 2
    assert {run["environment"] for run in admin.all("runs")} == {"Production", "Stage"}


@pytest.mark.both_databases
def test_file_is_read_through_a_thing_in_one_of_the_users_environments(fleet):
    api, collection = member(fleet, "fay", Administrator=["Test"], Viewer=["Production"]), fleet.make("collection")
    keepers = {
        "item": lambda file, there: fleet.call(
            "PUT", f"collections/{collection}/item", there | {"key": "k", "value": file}
        ),
        "message": lambda file, there: fleet.post("messages", there | {"name": "m", "value": file}),
    }
    for name, keep in keepers.items():
        file = fleet.post("files", data=b"x", name=name)
        keep(file, {"environment": "Production"})
        api.refused(403, "GET", f"files/{file['id']}")
        keep(file, {"environment": "Test"})
        assert api.request("GET", f"files/{file['id']}").content == b"x"
    file = fleet.post("files", data=b"y", name="of a run")
    fleet.start(fleet.publish("parameters: {f: }\n" + DONE), "Production", f=file).succeeds()
    assert api.request("GET", f"files/{file['id']}").content == b"y"
    member(fleet, "fred", Viewer=["Test"]).refused(403, "GET", f"files/{file['id']}")


@pytest.mark.both_databases
def test_form_asks_those_who_have_the_role_in_its_environment(fleet):
    admin = organization(fleet, "asking")
    admin.post("roles", {"name": "Buyers", "permissions": []})
    api = member(admin, "bea", Operator=None, Buyers=["Test"])
    member(admin, "tim", Operator=["Test"])
    name = admin.publish(process("{id: a, form: {roles: [Buyers]}}"))
    test, production = (admin.start(name, each) for each in ("Test", "Production"))
    ours, theirs = (f"tasks/{run.task()['id']}" for run in (test, production))

    assert [task["environment"] for task in api.all("tasks")] == ["Test"]
    api.refused(404, "POST", f"{theirs}/submit")
    (issue,) = (each for each in admin.all("/api/v1/issues") if each["organization"] == "asking")
    assert "no enabled member with the permission 'Fill in forms' in environment 'Production'" in issue["message"]
    assert [[each["name"] for each in admin.all(f"{task}/assignees")] for task in (ours, theirs)] == [
        ["bea", "tim"],
        ["bea"],
    ]
    assert "in environment 'Production'" in admin.refused(422, "POST", f"{theirs}/assign", {"user": "tim"})

    api.post(f"{ours}/assign", {"user": "tim"})
    admin.post("members", {"name": "tim", "roles": ["Operator"], "environments": {"Operator": ["Production"]}})
    assert admin.get(ours)["assignee"] is None
    api.post(f"{ours}/submit")
    test.succeeds()
