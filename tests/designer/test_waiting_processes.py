"""Calls, races, messages, conditions, handlers and undoing are built by clicking, and shown on a run."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.console.axe import serious_violations
from tests.designer.test_building import publish
from tests.harness.tenants import organization, user
from tests.releases.modules import wheel

pytestmark = pytest.mark.full
ERP = """
class Hold(BaseModel):
    id: str

@module.activity(title="Reserve")
def reserve() -> Hold:
    return Hold(id="H-1")

@module.activity(title="Release")
def release(id: str) -> None:
    pass
"""
CHAT = '@module.activity(title="Post")\ndef post() -> None:\n    pass\n'
VAT = """
process: work-out-vat
parameters: {total: {type: string}}
outputs: {amount: "${vat}"}
nodes: [{id: vat, set: {vat: "${round(decimal(total) * decimal('0.21'), 2)}"}}]
"""
PAY_INVOICE = """
parameters: {number: {type: string}, total: {type: string}}
variables: {ok: true}
outputs: {receipt: "${receipt}"}
nodes:
  - {id: vat, call: {process: work-out-vat, parameters: {total: "${total}"}}, outputs: {vat: amount}}
  - {id: sum, set: {gross: "${decimal(total) + decimal(vat)}"}}
  - id: decide
    when: "${decimal(gross) > 1000}"
    gateway: race
    branches:
      - nodes: [{id: approve, form: {roles: [Managers], due: 2d, fields: {ok: {type: boolean}}}, outputs: {ok: ok}}]
      - nodes: [{id: day, wait: 1d}, {id: remind, activity: chat/post@1}, {id: another, wait: 1d}]
        next: too_late
  - {id: rejected, when: "${not ok}", fail: {abort: true, code: rejected, message: "${number} was rejected"}}
  - id: pay
    on_error: {undo: true, next: refused, as: problem}
    next: end
    subprocess:
      nodes:
        - id: reserve
          activity: erp/reserve@1
          outputs: {hold: id}
          undo: [{id: release, activity: erp/release@1, inputs: {id: "${hold}"}}]
        - {id: booked, wait: {message: booked, key: "${number}"}, timeout: 4h, outputs: {receipt: value}}
  - {id: too_late, fail: {code: late, message: "Nobody approved ${number}"}}
  - {id: refused, fail: {code: "${problem.code}", message: "${problem.message}"}}
triggers:
  - {id: callback, environment: Test, webhook: true, send: {message: booked, key: "${body.number}", value: "${body}"}}
"""


@pytest.fixture(scope="module")
def payables(shared_fleet, tmp_path_factory):
    api, folder = organization(shared_fleet, "payables"), tmp_path_factory.mktemp("payables")
    for name, code in (("erp", ERP), ("chat", CHAT)):
        api.release(wheel(folder, name, "1.0.0", code))
    user(api, "Managers", "View", "Fill in forms")
    api.publish(VAT)
    return api


def with_names_as_ids(source):
    """The designer makes up ids, so what was typed as a Display Name stands for each."""
    file, names = yaml.safe_load(source), {}

    def mappings(value):
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return [*([value] if isinstance(value, dict) else []), *(each for part in parts for each in mappings(part))]

    for each in mappings(file):
        if "name" in each:
            names[each["id"]] = each["id"] = each.pop("name")
    for each in mappings(file):
        if "next" in each:
            each["next"] = names.get(each["next"], each["next"])
    return file


def add(designer, title, name, place=None, **fields):
    if place:
        designer.click(f"Place {place}")
    designer.add(title)
    for label, text in {"Display Name": name, **fields}.items():
        designer.fill(label, text)


def keep(designer, output, variable):
    designer.tab("Outputs")
    designer.fill(output, variable)


def choose_node(designer, name):
    designer.click("Show all")
    designer.page.locator(".face", has=designer.page.get_by_text(name, exact=True)).click()
    designer.tab("Details")


def build_the_approval(designer):
    add(designer, "Race", "decide", **{"Only if": "decimal(gross) > 1000"})
    add(designer, "Form", "approve", Due="2d", **{"Roles that may fill it in": "Managers"})
    designer.click("Add field")
    designer.fill("Name of field 1", "ok")
    designer.choose("Type", "Yes or no")
    keep(designer, "ok", "ok")
    add(designer, "Wait", "day", "first in Branch 2", Duration="1d")
    add(designer, "Post", "remind")
    add(designer, "Wait", "another", Duration="1d")
    choose_node(designer, "decide")
    add(designer, "Fail", "rejected", Code="rejected", Message="${number} was rejected", **{"Only if": "not ok"})
    designer.drawer.get_by_label("End the run as Aborted").check()


def build_the_payment(designer):
    add(designer, "Sub-process", "pay")
    designer.choose("On an error", "Go on")
    designer.choose("Go on at", "End")
    designer.fill("Variable for the error", "problem")
    designer.drawer.get_by_label("First undo").check()
    add(designer, "Reserve", "reserve")
    designer.drawer.get_by_label("Its effect can be taken back").check()
    keep(designer, "Id", "hold")
    add(designer, "Release", "release")
    designer.tab("Inputs")
    designer.fill("Id", "${hold}")
    choose_node(designer, "reserve")
    add(designer, "Wait for a message", "booked", Key="${number}", Timeout="4h", **{"Message name": "booked"})
    keep(designer, "Value", "receipt")


def test_process_that_pays_an_invoice_is_built_in_the_designer_alone(payables, design):
    designer = design(payables, viewport={"width": 1600, "height": 1400})
    designer.click("Parameters")
    for number, name in enumerate(("number", "total"), 1):
        designer.click("Add parameter")
        designer.fill(f"Name of parameter {number}", name)
    designer.tab("Variables")
    designer.click("Add variable")
    designer.fill("Name of variable 1", "ok")
    designer.choose("Give ok as", "Yes or no")
    designer.choose("ok", "Yes")

    add(designer, "Call a process", "vat")
    designer.choose("Process", "work-out-vat")
    designer.fill("Total", "${total}")
    keep(designer, "amount", "vat")
    add(designer, "Set", "sum")
    designer.click("Add variable")
    designer.fill("Name of variable 1", "gross")
    designer.fill("gross", "${decimal(total) + decimal(vat)}")
    build_the_approval(designer)
    build_the_payment(designer)
    choose_node(designer, "decide")
    designer.drawer.get_by_role("group", name="Branch 2").get_by_label("If it wins, go to").select_option("End")
    designer.click("Show all")
    add(designer, "Fail", "too_late", "after decide: Branch 2 wins", Code="late", Message="Nobody approved ${number}")
    designer.click("Show all")
    add(designer, "Fail", "refused", "after pay: On error: undo", Code="${problem.code}", Message="${problem.message}")

    designer.click("Outputs")
    designer.click("Add output")
    designer.fill("Name of output 1", "receipt")
    designer.fill("receipt", "${receipt}")
    designer.tab("Triggers")
    designer.choose("Add trigger", "Webhook")
    designer.choose("What it does", "Send a message")
    typed = {"Display Name": "callback", "Message name": "booked", "Key": "${body.number}", "Value": "${body}"}
    for label, text in typed.items():
        designer.fill(label, text)

    assert with_names_as_ids(designer.saved()) == {"process": designer.name} | yaml.safe_load(PAY_INVOICE)
    expect(designer.findings).to_have_text("The check finds nothing wrong")
    publish(designer, 1)


def test_run_shows_a_lost_branch_a_skipped_node_and_an_undoing_and_leads_to_the_called_run(payables, browse):
    quick = PAY_INVOICE.replace("timeout: 4h", "timeout: 10ms").partition("triggers:")[0]
    run = payables.run(quick, number="4711", total="2000.00")
    payables.post(f"tasks/{run.task()['id']}/submit", {"answers": {"ok": True}})
    page = browse(payables, f"orgs/payables/Test/runs/{run.fails().id}/process")
    states = {
        "day": "Aborted · lost the race",
        "rejected": "Skipped",
        "reserve": "Succeeded · undone",
        "release": "Succeeded",
        "booked": "Failed · does not count",
    }
    for node_id, state in states.items():
        expect(page.locator(f'[data-node="{node_id}"] .state')).to_have_text(state)
    expect(page.locator(".dimmed strong")).to_have_text(["day", "rejected"])
    expect(page.locator(".caption.taken")).to_have_text(["Otherwise", "Skipped", "On error: undo"])
    expect(page.locator(".arrow.lost")).to_have_count(1)
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        assert serious_violations(page) == []
    page.get_by_role("link", name="Open the run that vat called").press("Enter")
    expect(page.locator(".step.good small").first).to_have_text("Set · vat")


def test_handlers_are_listed_and_follow_their_nodes_and_undo_lists_take_moved_nodes(payables, design):
    lines = "nodes:\n  - {id: a, activity: erp/reserve@1, undo: [], on_error: {next: c}}\n"
    designer = design(payables, lines + "  - {id: b, set: {gross: 1}}\n  - {id: c, wait: 1s}\n  - {id: d, wait: 1s}\n")
    designer.findings.get_by_role("button", name="Its Undo is still empty").click()
    designer.click("Add handler")
    first = designer.drawer.get_by_role("group", name="Handler 1")
    first.get_by_label("Go on at").select_option("c")
    first.get_by_label("Only for these codes").fill("timeout, busy")
    designer.node("c").click()
    designer.click("Move")
    designer.click("Place first in the undo of a")
    node = yaml.safe_load(designer.saved())["nodes"][0]
    assert node["on_error"] == [{"codes": ["timeout", "busy"], "next": "d"}, {"next": "d"}]
    assert node["undo"] == [{"id": "c", "wait": "1s"}]
    for typed, offered in (("gro", "gross"), ("run.u", "run.url")):
        designer.control("Only if").clear()
        designer.control("Only if").press_sequentially(typed)
        designer.drawer.get_by_role("option", name=offered).first.click()
        expect(designer.control("Only if")).to_have_value(offered)


def test_fail_that_is_put_on_an_arrow_leads_on_only_with_a_condition(payables, design):
    lines = "nodes:\n  - {id: a, wait: 1s, next: c}\n  - {id: b, wait: 1s, next: end}\n  - {id: c, wait: 1s, next: b}\n"
    designer = design(payables, lines)
    before = yaml.safe_load(designer.saved())
    add(designer, "Fail", "stop", "after a")
    onwards = designer.page.get_by_role("button", name="Place after stop")
    expect(onwards).to_have_count(0)
    designer.fill("Only if", "true")
    expect(onwards).to_have_text("Skipped")
    expect(designer.control("Go to")).to_have_value("c")
    designer.fill("Only if", "")
    designer.click("Delete")
    assert yaml.safe_load(designer.saved()) == before


def test_comparison_names_the_node_that_changed_in_an_undo_list_and_not_the_one_around_it(payables, design):
    lines = "nodes: [{id: a, activity: erp/reserve@1, undo: [{id: b, wait: 1s}]}, {id: c, wait: 1s, on_error: {}}]\n"
    designer = design(payables, name=payables.publish(lines))
    designer.node("b").click()
    designer.fill("Duration", "2s")
    designer.node("c").click()
    designer.drawer.get_by_label("First undo").check()
    designer.saved()
    designer.menu("Compare versions")
    expect(designer.dialog.get_by_role("listitem")).to_have_text(["Changed b: wait", "Changed c: on_error"])


def test_webhook_is_verified_and_waits_for_its_run(payables, design):
    payables.post("connections", {"name": "Signing", "kind": "webhook-secret"})
    designer = design(
        payables, "triggers: [{id: hook, environment: Test, webhook: true}]\nnodes: [{id: a, wait: 1s}]\n"
    )

    def written():
        return yaml.safe_load(designer.saved())["triggers"][0]["webhook"]

    designer.click("Triggers")
    designer.fill("Wait for the run", "30s")
    designer.choose("Check the signature", "As Stripe signs")
    designer.choose("Connection with the secret", "Signing")
    verify = {"verify": {"scheme": "stripe", "connection": "Signing"}}
    assert written() == {"respond": "30s"} | verify
    expect(designer.findings).not_to_contain_text("error")
    designer.choose("What it does", "Send a message")
    assert written() == verify
    designer.choose("What it does", "Start a run")
    assert written() == {"respond": "30s"} | verify
    designer.fill("Wait for the run", "")
    designer.choose("Check the signature", "No")
    assert written() is True
