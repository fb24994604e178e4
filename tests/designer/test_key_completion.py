"""The designer offers keys from the coordinator's types, and shows their warnings."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.full

LINES = """\
parameters:
  invoice:
    type: object
    additionalProperties: false
    properties:
      number: {type: string}
      due: {type: [string, "null"]}
      lines: {type: array, items: {type: object, properties: {sku: {type: string}, unit price: {type: number}}}}
nodes:
  - {id: say, loop: {over: "${invoice.lines}"}, activity: spider/write_line@1}
"""


def test_keys_are_completed_with_their_types_and_a_misspelt_one_is_warned_of(fleet, design):
    designer = design(fleet, LINES)
    designer.node("say").click()
    designer.tab("Inputs")
    box, offers = designer.control("Text"), designer.drawer.get_by_role("listbox").get_by_role("option")
    box.press_sequentially("${invoice.")
    expect(offers).to_have_text(["numbertext", "duetext or null", "linesa list of objects"])
    box.press_sequentially("nu")
    expect(offers).to_have_count(1)
    box.press("ArrowDown")
    box.press("Enter")
    box.press_sequentially(" at ${item.")
    offers.filter(has_text="unit price").click()
    expect(box).to_have_value("${invoice.number} at ${item['unit price']}")

    designer.fill("Text", "${invoice.nmber}")
    designer.tab("Details")
    designer.findings.get_by_role("button", name="invoice has no key 'nmber'. Did you mean 'number'?").click()
    expect(box).to_have_value("invoice.nmber")
    expect(designer.findings).to_contain_text("1 warning")
