"""A leaked pool token, and a release's way through the gate, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.harness.tenants import pool
from tests.releases.modules import wheel

pytestmark = pytest.mark.full


def test_revoking_a_leaked_token_removes_the_agent_that_joined_with_it(fleet, browse):
    path, token = pool(fleet, "leaky")
    stranger = fleet.add_agent("stranger", token=token)
    page = browse(fleet, path.removeprefix("/api/v1/"))
    expect(page.get_by_role("row", name="stranger")).to_contain_text("test")
    page.get_by_role("link", name="Revoke test").click()
    drawer = page.get_by_role("dialog")
    expect(drawer.get_by_role("listitem")).to_contain_text("stranger")
    drawer.get_by_label("Also remove every agent that joined with it").check()
    drawer.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("status")).to_contain_text("The token is revoked. Removed: stranger.")
    expect(page.get_by_text("No agent has joined", exact=True)).to_be_visible()
    stranger.says("an administrator has removed it")
    assert "stranger" not in fleet.agents()
    fleet.call("DELETE", path)


def test_refusal_points_to_its_field_and_esc_closes_the_verdict_onto_a_fresh_page(fleet, browse, tmp_path):
    def release(version, pattern):
        code = f"@module.activity\ndef act(code: Annotated[str, Field(pattern='{pattern}')]): pass"
        return wheel(tmp_path, "postcodes", version, code)

    fleet.release(release("1.0", "^[0-9]+$"))
    page = browse(fleet, "orgs/default/Test/modules/postcodes/releases")
    page.get_by_role("link", name="Upload a release").click()
    drawer = page.get_by_role("dialog")
    drawer.get_by_label("Release", exact=True).set_input_files(release("1.1", "^[0-9A-Z]+$"))
    drawer.get_by_role("button", name="Upload").click()
    reason = drawer.get_by_label("Reason to pass the gate")
    expect(reason).to_be_focused()
    expect(reason).to_have_attribute("aria-invalid", "true")
    expect(drawer).to_contain_text("might break users of 1.*")
    expect(drawer).not_to_contain_text("--override")

    reason.fill("It only accepts more")
    drawer.get_by_role("button", name="Upload").click()
    expect(drawer).to_contain_text("It is published.")
    page.keyboard.press("Escape")
    expect(page.get_by_role("row", name="1.1")).to_contain_text("Used in Test")
