"""Protected environments and archived processes."""

from datetime import timedelta

import pytest

from tests.harness.api import Api, Run
from tests.harness.environments import Site, file

DESIGNER = ("View", "Start runs", "Design processes")
HOOK = "triggers: [{id: t, environment: [Test, Production], webhook: }]"


@pytest.fixture
def site(fleet):
    site = Site(fleet)
    site.publish(file("one", f"title: First\n{HOOK}"))
    assert site.protect()["protected_environments"] == ["Production"]
    return site


def test_plain_publish_and_plain_demands_pass_it_over_and_say_so(site):
    saved = site.publish(file("two", "title: Second"))
    assert (saved["published_to"], saved["passed_over"]) == (["Test"], ["Production"])
    assert "Production was passed over, since it is protected. It keeps version 1." in saved["changes"]
    assert saved["changes"][-1].endswith("spider process promote ship 2 --environment Production")
    assert site.set_demands({"seat": "two"})["passed_over"] == ["Production"]
    assert site.in_force("demands") == {"Production": {}, "Test": {"seat": "two"}}
    assert (site.word("Production"), site.admin.start("ship", "Production")["name"]) == ("one", "First")
    assert [each["environment"] for each in site.admin.all("triggers")] == ["Production"]
    site.protect(protected=False)
    assert site.publish(file("two", "title: Second"))["passed_over"] == [] and site.word("Production") == "two"


def test_nobody_publishes_to_it_or_runs_a_draft_there(site):
    there = {"environment": "production"}
    for path, body in (
        ("processes", {"source": file("two")}),
        ("processes/ship/publish", {}),
        ("runs", {"process": "ship", "draft": True}),
    ):
        assert "Production is protected" in site.admin.refused(409, "POST", path, body | there)
    assert site.admin.get("processes/ship")["draft_revision"] == 1


def test_draft_that_was_scheduled_before_the_protection_does_not_begin(site, clock):
    def schedule(draft):
        body = {"process": "ship", "environment": "Test", "draft": draft, "start_at": later}
        return Run(site.admin, site.admin.post("runs", body)["id"])

    later = (clock.now() + timedelta(hours=1)).isoformat()
    of_draft, moved, published = schedule(True), schedule(True), schedule(False)
    site.protect("Test")
    for action, body in (("start-now", {}), ("reschedule", {"start_at": later})):
        assert "Test is protected, so drafts do not run there. Move" in of_draft.refuses(action, **body)
    moved.command("move", version=1)
    clock.advance(hours=2)
    assert moved.succeeds() and published.succeeds()
    of_draft.ends("Aborted")
    assert of_draft["message"] == "The run did not begin: Test is protected, so drafts do not run there."
    assert of_draft["message"] in of_draft.texts() and of_draft.nodes() == []


def test_changing_it_needs_the_permission_to_promote(site):
    designer, promoter = site.member(*DESIGNER), site.member("Promote processes")
    designer.post("processes", {"source": file("two")})
    promotion, path = {"version": 2, "environment": "Production"}, "processes/ship"
    for method, action, body, query in (
        ("POST", "promote", promotion, {}),
        ("PUT", "demands", {"seat": "two"}, {"environment": "Production"}),
        ("POST", "archive", None, {}),
    ):
        assert "'Promote processes'" in designer.refused(403, method, f"{path}/{action}", body, **query)
    designer.post(f"{path}/promote", {"version": 1, "environment": "Test"})
    promoter.post(f"{path}/promote", promotion)
    promoter.call("PUT", f"{path}/demands", {"seat": "two"}, environment="Production")
    for query in ({}, {"environment": "Test"}):
        assert "'Design processes'" in promoter.refused(403, "PUT", f"{path}/demands", {}, **query)
    assert site.in_force() == {"Production": 2, "Test": 1}


@pytest.mark.both_databases
def test_only_a_promotion_binds_its_versions_to_a_resource_that_was_made_anew(site):
    def problems():
        return {each["environment"]: each["problem"] for each in site.admin.all("triggers")}

    queue = site.admin.make("queue")
    source = file(more=f"triggers: [{{id: t, environment: [Test, Production], queue: {queue}}}]")
    site.promote(site.publish(source)["version"])
    site.admin.call("DELETE", f"queues/{queue}")
    site.admin.post("queues", {"name": queue})
    assert site.publish(source)["version"] == 3
    assert problems()["Test"] is None and "was deleted" in problems()["Production"]
    site.promote(3)
    site.promote(2)
    assert problems() == {"Production": None, "Test": None}


@pytest.mark.both_databases
def test_archived_process_starts_nowhere_keeps_its_runs_and_comes_back_as_it_was(site):
    admin, anyone = site.admin, Api(site.admin.url, None)
    site.publish(file("two", HOOK, nodes="{id: ask, form: {title: Go on}}"))
    site.publish(file(name="caller", nodes="{id: it, call: {process: ship}}"))
    running, address = admin.start("ship"), admin.get("processes/ship/triggers/t", environment="Production")["address"]
    changes = admin.post("processes/ship/archive")["changes"]
    assert "The trigger 't' (webhook, Production) is switched off." in changes and "caller (Test)" in changes[-1]

    for path, body in (
        ("runs", {"process": "ship", "environment": "Test"}),
        ("runs", {"process": "ship", "environment": "Test", "draft": True}),
        ("processes", {"source": file("three")}),
        ("processes/ship/promote", {"version": 2, "environment": "Production"}),
    ):
        assert "spider process unarchive ship" in admin.refused(409, "POST", path, body)
    assert "is archived" in admin.start("caller").fails().error("it")
    anyone.refused(404, "POST", address, {})
    assert [each["name"] for each in admin.all("processes")] == ["caller"] and admin.all("triggers") == []
    assert [each["archived"] for each in admin.all("processes", archived="true")] == [False, True]
    admin.post(f"tasks/{running.task()['id']}/submit")
    assert running.succeeds() and len(admin.all("processes/ship/versions")) == 2

    admin.post("processes/ship/unarchive")
    assert anyone.post(address, {})["runs"] and site.in_force() == {"Production": 1, "Test": 2}
