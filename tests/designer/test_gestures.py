"""Names that other parts refer to, double clicks, the keyboard, and activities of an older major."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from playwright.sync_api import expect

from tests.harness.commands import ROOT
from tests.harness.projects import pack
from tests.harness.tenants import organization

pytestmark = pytest.mark.full
EXAMPLE = ROOT / "examples/invoices"
FORM = """\
parameters: {customer: {type: string}}
triggers:
  - {id: hook, environment: Test, webhook: true, parameters: {customer: "${body.name}"}}
nodes:
  - id: ask
    form:
      fields: {net: {type: number}, gross: {type: number}}
    outputs: {price: net, who: submitted_by}
"""


def file_of(designer):
    return yaml.safe_load(designer.saved())


def test_name_in_use_is_refused_and_outputs_and_triggers_follow_a_new_one(fleet, design):
    designer = design(fleet, FORM)
    designer.node("ask").click()
    designer.tab("Outputs")
    designer.fill("gross", "price")
    expect(designer.drawer.get_by_role("alert")).to_contain_text("This node already keeps 'net' in price.")
    designer.tab("Details")
    designer.fill("Name of field 1", "gross")
    expect(designer.drawer.get_by_role("alert")).to_contain_text("There already is a 'gross'.")
    designer.fill("Name of field 1", "amount")
    assert file_of(designer)["nodes"][0]["outputs"] == {"price": "amount", "who": "submitted_by"}
    designer.click("Remove amount")
    assert file_of(designer)["nodes"][0]["outputs"] == {"who": "submitted_by"}
    designer.click("Undo")
    assert file_of(designer)["nodes"][0]["outputs"] == {"price": "amount", "who": "submitted_by"}
    designer.click("Parameters")
    designer.fill("Name of parameter 1", "client")
    assert file_of(designer)["triggers"][0]["parameters"] == {"client": "${body.name}"}
    expect(designer.findings).to_have_text("The check finds nothing wrong")


def test_double_click_or_held_key_acts_once_except_on_undo(fleet, design):
    designer = design(fleet, "variables: {a: 1, b: 2, c: 3, d: 4}\nnodes: []\n")
    designer.click("Variables")
    designer.control("Remove a").dblclick()
    assert list(file_of(designer)["variables"]) == ["b", "c", "d"]
    designer.control("Remove b").focus()
    for _ in range(2):
        designer.page.keyboard.down("Enter")
    designer.page.keyboard.up("Enter")
    assert list(file_of(designer)["variables"]) == ["c", "d"]
    designer.page.get_by_role("button", name="Undo").dblclick()
    designer.list.get_by_role("button", name="Wait", exact=True).dblclick()
    file = file_of(designer)
    assert (list(file["variables"]), len(file["nodes"])) == (["a", "b", "c", "d"], 1)


def test_each_paste_makes_a_copy_and_delete_takes_a_node_just_added(fleet, design):
    designer = design(fleet, "nodes:\n  - {id: a, wait: 1s}\n  - {id: b, wait: 1s}\n")

    def ids_after(*keys):
        for key in keys:
            designer.page.keyboard.press(key)
        return [node["id"] for node in file_of(designer)["nodes"]]

    designer.node("a").click()
    assert ids_after("Control+c", "Control+v", "Control+v") == ["a", "a_2", "a_3", "b"]
    designer.add("Form")
    assert ids_after("Delete") == ["a", "a_2", "a_3", "b"]
    designer.node("b").click()
    designer.page.keyboard.press("Control+x")
    designer.node("a").click()
    assert ids_after("Control+v", "Control+v") == ["a", "b", "b_2", "a_2", "a_3"]


def test_invoice_example_is_built_from_both_majors(fleet, design, tmp_path):
    api = organization(fleet, "bookkeeping")
    with ThreadPoolExecutor() as threads:  # Packing needs an event loop, and Playwright has this thread's.
        for wheel in threads.map(pack, [shutil.copytree(EXAMPLE / major, tmp_path / major) for major in ("v1", "v2")]):
            api.release(wheel)
    example = yaml.safe_load((EXAMPLE / "process.yaml").read_text())
    designer = design(api)
    listed = designer.list.get_by_role("group", name="Invoices").get_by_role("listitem")
    expect(listed).to_have_text(["Count the pages", "Read an invoice", "Stamp an invoice (1).*"])
    designer.click("Parameters")
    designer.click("Add parameter")
    designer.fill("Name of parameter 1", "invoice")
    designer.choose("Type", "File")
    for node, title in zip(example["nodes"], ("Read an invoice", "Stamp an invoice (1).*", "Write line"), strict=True):
        designer.add(title)
        expect(designer.drawer).not_to_contain_text("is available")
        designer.tab("Inputs")
        for name, value in node["inputs"].items():
            designer.fill(name.capitalize(), value)
        for variable, output in node.get("outputs", {}).items():
            designer.tab("Outputs")
            designer.fill(output.capitalize(), variable)

    def steps(file):
        return [[node.get(key) for key in ("activity", "inputs", "outputs")] for node in file["nodes"]]

    assert steps(file_of(designer)) == steps(example)
    expect(designer.findings).to_have_text("The check finds nothing wrong")
    designer.add("Count the pages")
    designer.choose("Version", "1.*")
    designer.click("Change version")
    expect(designer.drawer).to_contain_text("Version 2.* is available.")
