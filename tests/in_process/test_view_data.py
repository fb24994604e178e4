"""What `View` does not read, by any route or page, and who does."""

from urllib.parse import quote

import pytest

from spider_cli.commands.roles import _permission
from spider_cli.errors import Failure
from spider_coordinator.model.permissions import FIRST_RELEASED, Permission
from tests.console.showroom import PLACE, visit, walk
from tests.harness.api import Run
from tests.harness.sources import process
from tests.harness.tenants import user
from tests.harness.triggers import Triggered
from tests.harness.waiting import until

MANAGE = "Manage collections, counters, queues and triggers"
COUNT = 987654321


def test_contents_are_for_view_data_and_for_those_who_manage_them(fleet):
    counter, collection, queue = map(fleet.make, ("counter", "collection", "queue"))
    fleet.call("PUT", f"counters/{counter}/value", {"environment": "Test", "value": 7})
    file = fleet.post("files", data=b"salaries", name="held.csv")
    fleet.call("PUT", f"collections/{collection}/item", {"environment": "Test", "key": "k", "value": file})
    (entry,) = fleet.post(f"queues/{queue}/entries", {"environment": "Test", "values": [1]})["ids"]
    paths = [
        f"collections/{collection}/items?environment=Test",
        f"collections/{collection}/item?environment=Test&key=k",
        f"queues/{queue}/entries?environment=Test",
        f"queues/{queue}/entries/{entry}",
        f"files/{file['id']}",
    ]
    viewer = user(fleet, "viewer-of-names", "View")
    for path in paths:
        assert "lacks the permission 'View data'" in viewer.refused(403, "GET", path)
    assert viewer.get(f"counters/{counter}")["values"] == viewer.all("counters")[0]["values"] == {}
    for reader in (user(fleet, "reader", "View data"), user(fleet, "keeper", MANAGE)):
        assert [reader.request("GET", path).status for path in paths] == [200] * len(paths)
        assert reader.get(f"counters/{counter}")["values"]["Test"] == 7
        reader.refused(403, "GET", f"files/{fleet.post('files', data=b'of a run', name='other')['id']}")
    fleet.run("parameters: {f: }\n" + process("{id: a, wait: 0s}"), f=file).succeeds()
    assert viewer.request("GET", paths[-1]).content == b"salaries"


def test_trigger_run_shows_each_user_only_what_they_may_read(fleet):
    hook = Triggered(fleet, "webhook: , parameters: {known: \"${headers['x-api-key'] == 'k'}\"}", "{known: }")
    fired = hook.post({"order": 1}, headers={"X-Api-Key": "k"}).json["trigger_run"]
    assert hook.started() == [{"known": True}]
    for name, permissions, withheld in (
        ("plain", [], ["body", "headers", "query"]),
        ("with-data", ["View data"], ["headers"]),
        ("with-triggers", [MANAGE], []),
    ):
        api = user(fleet, name, "View", *permissions)
        for run in (api.get(f"runs/{fired}"), *api.all("trigger-runs", process=hook.name, variables=True)):
            assert run["withheld"] == withheld
            assert set(run["variables"]) == {"body", "headers", "query", "runs"} - set(withheld)


def test_file_that_only_a_trigger_run_has_is_data(fleet):
    hook = Triggered(fleet, "webhook: ", "{needed: {type: integer}}")
    hook.post(data=b"%PDF", headers={"Content-Type": "application/pdf"})
    (file,) = fleet.all(f"runs/{hook.firings()[0]['id']}/files")
    assert "'View data'" in user(fleet, "file-viewer", "View").refused(403, "GET", f"files/{file['id']}")
    assert user(fleet, "file-reader", "View", "View data").request("GET", f"files/{file['id']}").content == b"%PDF"


def test_command_on_a_trigger_run_answers_with_no_more(fleet):
    hook = Triggered(fleet, "webhook: ", "{needed: {type: integer}}")
    hook.post({}, headers={"X-Api-Key": "k"})
    operator = user(fleet, "aborter", "View", "Resolve issues and run actions")
    assert Run(operator, hook.firings()[0]["id"]).command("abort")["variables"] == {}


def test_task_is_seen_by_those_it_is_for_and_by_who_manages_the_organization(fleet):
    addressee = user(fleet, "addressee", "Fill in forms")
    run = fleet.run(process("{id: a, form: {users: [addressee]}}"))
    path = f"tasks/{run.task()['id']}"
    colleague = user(fleet, "colleague", "View", "View data", "Fill in forms")
    colleague.refused(404, "GET", path)
    assert colleague.all("tasks", run=run.id) == []
    for api in (addressee, user(fleet, "overseer", "View", "Manage organization")):
        assert api.all("tasks", run=run.id) == [api.get(path)]


@pytest.mark.full
def test_nothing_that_a_viewer_can_reach_holds_data(fleet):
    counter, collection, queue = map(fleet.make, ("counter", "collection", "queue"))
    fleet.call("PUT", f"counters/{counter}/value", {"environment": "Test", "value": COUNT})
    fleet.call("PUT", f"collections/{collection}/item", {"environment": "Test", "key": "k", "value": "hidden item"})
    worker, file = Triggered(fleet, f"queue: {queue}"), fleet.post("files", data=b"x", name="hidden file")
    fleet.post(f"queues/{queue}/entries", {"environment": "Test", "values": [["hidden entry", file]]})
    until(worker.started, "the entry's run")
    Triggered(fleet, "webhook: ").post({"a": "hidden body"}, headers={"X-Api-Key": "hidden key"})
    task = fleet.run(process("""{id: a, form: {users: [admin], show: {a: "${'hid' + 'den task'}"}}}""")).task()

    viewer = user(fleet, "walker", "View")
    answers = walk(viewer)
    assert not [address for address, answer in answers.items() if answer.status >= 400]
    for address in (f"collections/{quote(collection)}", f"queues/{queue}", f"tasks/{task['id']}"):
        answers[address] = visit(viewer, f"{PLACE}/{address}")
        assert answers[address].status in (403, 404)
    marks = [f"hidden {each}" for each in ("item", "entry", "file", "body", "key", "task")] + [f"{COUNT:,}"]

    def found(answers):
        return {mark for mark in marks for answer in answers.values() if mark.encode() in answer.content}

    assert found(answers) == set()
    answers = walk(user(fleet, "data-walker", "View data"))
    assert not [address for address, answer in answers.items() if answer.status >= 400]
    assert found(answers) == {"hidden item", "hidden entry", "hidden file", f"{COUNT:,}"}
    starts = [f"{PLACE}/tasks/{task['id']}"]
    assert found(walk(user(fleet, "all-seeing", "View", MANAGE, "Manage organization"), *starts)) == set(marks)


@pytest.mark.both_databases
def test_starter_is_shown_the_processes_that_they_may_start(fleet):
    first, other, second = (fleet.publish(process("{id: a, wait: 0s}")) for _ in range(3))
    fleet.post("process-drafts", {"source": "process: unpublished\nnodes: []"})
    starter = user(fleet, "starter", "Start runs", processes=[first, second, "unpublished"])
    assert {each["name"] for each in starter.all("processes", limit=1)} == {first, second}
    assert other in [each["name"] for each in user(fleet, "starts-all", "Start runs").all("processes")]
    assert user(fleet, "starts-none", "Start runs", processes=[]).all("processes") == []
    answers = walk(starter)
    assert answers["/console/"].headers["Location"] == f"{PLACE}/processes"
    assert f"{PLACE}/processes/{first}/start" in answers
    assert not [address for address, answer in answers.items() if answer.status >= 400]


def test_every_abbreviation_of_the_first_release_keeps_its_meaning():
    for permission in FIRST_RELEASED:
        for typed in (permission[:length].lower() for length in range(1, len(permission) + 1)):
            if sum(each.lower().startswith(typed.strip()) for each in FIRST_RELEASED) == 1:
                assert _permission(typed) is _permission(typed.replace(" ", "-")) is permission
    assert [_permission(each) for each in Permission] == list(Permission)
    assert _permission("view-d") is Permission.VIEW_DATA
    with pytest.raises(Failure, match="does not name one permission"):
        _permission("manage")
