"""Publishing to some environments, and a trigger that is in several."""

import pytest
from playwright.sync_api import expect

from tests.harness.tenants import organization

pytestmark = pytest.mark.full
NODES = "nodes: [{id: a, wait: 0s}]\n"


def test_publishing_says_what_it_passes_over_and_can_reach_one_environment(fleet, design):
    api = organization(fleet, "guarded")
    api.post("environments", {"name": "Stage"})
    api.call("PATCH", "environments/Production", {"protected": True})
    designer = design(api, NODES)
    designer.click("Publish")
    designer.dialog.get_by_label("Publish to").select_option(label="Only Stage")
    designer.dialog.get_by_role("button", name="Publish").click()
    expect(designer.page.get_by_text("Published version 1 to Stage.")).to_be_visible()
    assert [each["environment"] for each in api.get(f"processes/{designer.name}")["environments"]] == ["Stage"]

    designer.click("Publish")
    expect(designer.dialog).to_contain_text("Production is passed over, since it is protected.")
    designer.dialog.get_by_role("button", name="Publish").click()
    expect(designer.dialog).to_contain_text("choose Promote beside 1")
    designer.dialog.get_by_role("link", name="Open Versions").click()
    designer.page.get_by_role("link", name="Promote version 1").click()
    designer.page.get_by_role("button", name="Promote to Production").click()
    expect(designer.page.get_by_text("Production runs version 1")).to_be_visible()


@pytest.mark.parametrize(("key", "alone"), [("environment", "Production"), ("environments", "[Production]")])
def test_triggers_environments_are_ticked(fleet, design, key, alone):
    designer = design(fleet, f"triggers: [{{id: t, {key}: [test], webhook: true}}]\n{NODES}")
    designer.click("Triggers")
    designer.control("Production").check()
    assert f"{key}: [test, Production]," in designer.saved()
    designer.control("Test").uncheck()
    assert f"{key}: {alone}," in designer.saved()
