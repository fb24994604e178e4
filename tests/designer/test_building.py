"""From an empty canvas to a run, by clicking."""

import pytest
from playwright.sync_api import expect

from tests.harness.api import Run

pytestmark = pytest.mark.full


def connect(fleet, name, kind, **settings):
    for environment in ("Test", "Production"):
        fleet.call("PUT", f"connections/{name}/settings/{environment}", {"kind": kind, "settings": settings})


def build(designer):
    designer.click("Parameters")
    designer.click("Add parameter")
    designer.fill("Name of parameter 1", "extra")
    designer.choose("Type", "Whole number")
    designer.tab("Variables")
    designer.click("Add variable")
    designer.fill("Name of variable 1", "counts")
    designer.choose("Give counts as", "List")
    for number in (1, 2):
        designer.click("Add to counts")
        designer.choose(f"Give counts {number} as", "Number")
        designer.fill(f"counts {number}", str(number))

    designer.add("Price a line")
    expect(designer.findings).to_contain_text("The input 'till' is required")
    designer.tab("Loop")
    designer.drawer.get_by_label("Repeat for each item").check()
    designer.control("List").press_sequentially("cou")
    designer.drawer.get_by_role("option", name="counts").click()
    designer.fill("Name of the item", "pieces")
    designer.tab("Inputs")
    expect(designer.control("Till").get_by_role("option")).to_have_text(["Choose…", "Front"])
    designer.choose("Till", "Front")
    designer.click("About Count")
    expect(designer.drawer.get_by_text("How many pieces")).to_be_visible()
    designer.choose("Give Count as", "Expression")
    designer.fill("Count", "pieces + extra")
    designer.fill("Coupon", "SPRING")
    designer.tab("Outputs")
    designer.fill("Total", "totals")
    designer.fill("Currency", "currencies")

    designer.add("Exclusive gateway")
    designer.fill("Condition", "sum(totals) > 25")
    designer.click("Place after Exclusive gateway: sum(totals) > 25")
    designer.add("Form")
    designer.click("Add field")
    designer.fill("Name of field 1", "approved")
    designer.choose("Type", "Yes or no")
    designer.tab("Outputs")
    designer.fill("approved", "approved")
    expect(designer.findings).to_have_text("The check finds nothing wrong")


def publish(designer, version):
    designer.click("Publish")
    designer.dialog.get_by_role("button", name="Publish").click()
    expect(designer.page.get_by_text(f"Published version {version}.")).to_be_visible()


def test_process_is_built_published_run_and_moved_to_a_new_major(new_fleet, shop, design):
    fleet = new_fleet()
    fleet.add_agent("one", {"seat": "one"})
    fleet.release(shop[0])
    connect(fleet, "Front", "till", currency="EUR")
    connect(fleet, "Other", "service", password="x")
    designer = design(fleet)
    page = designer.page
    build(designer)
    publish(designer, 1)

    designer.click("Run draft")
    designer.dialog.get_by_label("extra").fill("1")
    designer.dialog.get_by_role("button", name="Start").click()
    page.wait_for_url("**/runs/*")
    run = Run(fleet, page.url.rpartition("/")[2])
    fleet.post(f"tasks/{run.task()['id']}/submit", {"answers": {"approved": True}})
    wanted = {"totals": [20, 30], "currencies": ["EUR", "EUR"], "approved": True}
    assert wanted.items() <= run.succeeds()["variables"].items()

    fleet.release(shop[1])
    designer = design(fleet, name=designer.name)
    expect(designer.list).to_contain_text("Shop (2).*")
    before = designer.saved()
    designer.node("price").click()
    designer.choose("Version", "2.*")
    for row in ("Inputs kept till count", "Inputs dropped coupon", "Outputs dropped currency → currencies"):
        expect(designer.dialog.get_by_role("row", name=row)).to_be_visible()
    assert designer.saved() == before
    designer.click("Change version")
    expect(designer.node("price")).to_contain_text("2.*")
    publish(designer, 2)
    designer.menu("Compare versions")
    expect(designer.dialog.get_by_label("From")).to_have_value("Version 1")
    expect(designer.dialog).to_contain_text("Changed Price a line: activity, inputs, outputs")
    expect(designer.dialog.locator("ins")).to_have_text(["+    activity: shop/price@2"])
    designer.dialog.get_by_label("From").select_option("Draft")
    expect(designer.dialog).to_contain_text("They are the same.")
    assert fleet.start(designer.name, extra=-1).succeeds()["variables"]["totals"] == [0, 20]


def test_first_process_of_the_designers_page_greets(fleet, browse):
    page = browse(fleet, "orgs/default/Test/processes")
    page.get_by_role("link", name="New process").first.click()
    page.locator("#drawer").get_by_label("Name").fill("first-design")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Parameters").click()
    page.get_by_role("button", name="Add parameter").click()
    page.keyboard.type("customer")
    page.get_by_role("button", name="Write line").click()
    page.get_by_role("button", name="The input 'text' is required").click()
    page.get_by_label("Text", exact=True).press_sequentially("Hello ${")
    page.get_by_role("option", name="customer").click()
    page.get_by_role("button", name="Run draft").click()
    page.locator("#drawer").get_by_label("customer").fill("reader")
    page.keyboard.press("Enter")
    page.wait_for_url("**/runs/*")
    assert "Hello reader" in Run(fleet, page.url.rpartition("/")[2]).succeeds().texts()


def test_function_is_completed_and_flags_are_shown_as_what_they_are(fleet, design):
    lines = "variables: {total: '1.50', send: False, word: 'False', none: NULL}\nnodes:\n"
    designer = design(fleet, lines + "  - {id: a, activity: spider/write_line@1}\n")
    designer.node("a").click()
    designer.tab("Inputs")
    designer.control("Text").press_sequentially("Pay ${dec")
    designer.drawer.get_by_role("option", name="decimal(").click()
    designer.page.keyboard.type("tot")
    designer.drawer.get_by_role("option", name="total").click()
    expect(designer.control("Text")).to_have_value("Pay ${decimal(total)}")

    designer.click("Variables")
    for name, mode in (("send", "boolean"), ("word", "string"), ("none", "null")):
        expect(designer.control(f"Give {name} as")).to_have_value(mode)
    designer.choose("Give send as", "Text")
    assert 'send: "False"' in designer.saved()
