"""The console's pages and dialogs for a process that has a version of its own in each environment."""

import pytest

from tests.console.browserless import Dialog
from tests.console.showroom import PLACE, visit
from tests.harness.tenants import member
from tests.in_process.test_run_pages import text_of

PRODUCTION = PLACE.replace("Test", "Production")
HOOK = "triggers: [{id: t, environment: [Test, Production], webhook: }]\n"


@pytest.fixture(scope="module")
def designer(files_fleet):
    return member(files_fleet, "designer", Designer=None)


@pytest.fixture
def name(fleet, request):
    """Production is protected and runs version 1. Test runs version 2, which has another parameter and a demand."""
    name = request.node.originalname.replace("_", "-")[5:40].strip("-")
    assert Dialog.open(fleet, "organization/environments/Production/unprotect").send().location
    fleet.publish(f"process: {name}\nparameters: {{old: {{default: 1}}}}\n{HOOK}nodes: [{{id: early_step, wait: 0s}}]")
    assert Dialog.open(fleet, "organization/environments/Production/protect").send().location
    parts = "parameters: {new: {default: 1}}\ndemands: {mainframe: }\n"
    parts += "nodes: [{id: later_step, activity: kit/needs_office@1}]"
    fleet.publish(f"process: {name}\n{HOOK}{parts}")
    return name


def versions(api, name):
    return {each["environment"]: each["version"] for each in api.get(f"processes/{name}")["environments"]}


def source(api, address):
    answer = visit(api, address)
    assert answer.status == 200, answer.content
    return answer.content.decode()


def test_pages_and_the_start_form_follow_the_environments_version(fleet, name):
    for place, own, other in ((PLACE, "later_step", "early_step"), (PRODUCTION, "early_step", "later_step")):
        overview = source(fleet, f"{place}/processes/{name}")
        assert own in overview and other not in overview
        assert ("mainframe" in source(fleet, f"{place}/processes/{name}/demands")) == (place == PLACE)
    form = Dialog.open(fleet, f"{PRODUCTION}/processes/{name}/start")
    assert [each for each in form.values if each.endswith(("old", "new"))] == ["asked.old"]
    assert 'value="Test"' not in form.answer.content.decode() and b"Version 2 in Test" in form.answer.content
    assert fleet.get(f"runs/{form.send().location.rpartition('/')[2]}")["process_version"] == 1
    assert Dialog.open(fleet, f"{PRODUCTION}/processes/{name}/start?draft=true").values["environment"] == ["Test"]


def test_promoting_shows_changes_and_lacks_and_goes_backwards_too(fleet, name):
    entries = len(fleet.all("audit"))
    form = Dialog.open(fleet, f"processes/{name}/versions/2/promote/Production")
    shown = form.answer.content.decode()
    assert "Production goes from version 1 to version 2." in shown and "What Production lacks" in shown
    assert len(fleet.all("audit")) == entries and versions(fleet, name)["Production"] == 1

    fleet.call("PUT", f"processes/{name}/demands", {"tape": None}, environment="Test")
    again = form.send()
    assert "has changed since you opened it" in again.alerts[0] and b"tape" in again.answer.content
    assert versions(fleet, name)["Production"] == 1
    assert again.send().location
    assert Dialog.open(fleet, f"processes/{name}/versions/1/promote/Test").send().location
    assert versions(fleet, name) == {"Production": 2, "Test": 1}
    assert "Version 2 Production Earlier in Test" in text_of(fleet, f"processes/{name}/versions")


def test_designer_is_offered_no_way_into_a_protected_environment(fleet, name, designer):
    offered = source(designer, f"{PLACE}/processes/{name}/versions")
    assert "/1/promote/Test" in offered and "/promote/Production" not in offered and "/archive" not in offered
    assert "Add demand" not in source(designer, f"{PRODUCTION}/processes/{name}/demands")
    assert "Production is passed over, since it is protected." in source(designer, f"{PLACE}/publish")
    assert visit(designer, f"{PLACE}/processes/{name}/versions/2/promote/Production").status == 403


def test_trigger_is_paused_in_the_pages_environment_alone(fleet, name):
    assert Dialog.open(fleet, f"{PRODUCTION}/triggers/{name}/t/pause").send().location
    paused = {each["environment"]: each["paused"] for each in fleet.all("triggers", process=name)}
    assert paused == {"Production": True, "Test": False}
    assert "Resume" in source(fleet, f"{PRODUCTION}/triggers/{name}/t")
    assert f"{PRODUCTION}/triggers/{name}/t" in source(fleet, f"{PLACE}/processes/{name}/triggers")


def test_archived_process_leaves_the_list_and_comes_back(fleet, name):
    assert b"is switched off" in Dialog.open(fleet, f"processes/{name}/archive").send().answer.content
    assert name not in source(fleet, f"{PLACE}/processes") and name in source(fleet, f"{PLACE}/processes?archived=yes")
    assert "/start" not in source(fleet, f"{PLACE}/processes/{name}")
    Dialog.open(fleet, f"processes/{name}/unarchive").send()
    assert f"{name}/start" in source(fleet, f"{PLACE}/processes")


def test_environment_without_a_version_offers_only_promoting(fleet):
    body = {"source": "process: lonely\nnodes: [{id: a, wait: 0s}]", "environment": "Test"}
    fleet.post("processes", body)
    for tab in ("", "/demands", "/versions"):
        page = source(fleet, f"{PRODUCTION}/processes/lonely{tab}")
        assert "Not in Production" in page and "/start" not in page and "Add demand" not in page
    assert "/1/promote/Production" in page
