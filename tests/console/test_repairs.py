"""What an operator does, by clicking."""

import pytest
from playwright.sync_api import expect

from tests.harness.api import Api
from tests.harness.sources import python

pytestmark = pytest.mark.full
SHARE = """
process: share
title: Share a bill
parameters: {total: {type: number}, people: {type: integer}}
nodes:
  - {id: count, name: Count, activity: spider/set_variable@1, inputs: {value: "${people}"}, outputs: {heads: value}}
  - {id: b, name: Split, activity: spider/set_variable@1, inputs: {value: "${total / heads}"}, outputs: {each: value}}
  - id: agree
    form: {title: "Is ${each} each right?", fields: {agreed: {type: boolean}, receipt: {type: file}}}
    outputs: {agreed: agreed, receipt: receipt}
"""


def follow(page, name, role="link"):
    page.get_by_role(role, name=name, exact=True).first.click()


def submit(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


def has_status(page, status):
    expect(page.locator(".title .badge").first).to_have_text(status)


def test_failed_run_is_repaired(fleet, browse):
    fleet.publish(SHARE)
    page = browse(fleet, "orgs/default/Test/processes/share")
    follow(page, "Start")
    page.get_by_label("Total").fill("plenty")
    page.get_by_label("People").fill("0")
    submit(page, "Start")
    expect(page.get_by_label("Total")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("Total")).to_have_value("plenty")
    expect(page.get_by_label("People")).to_have_value("0")
    page.get_by_label("Total").fill("90")
    submit(page, "Start")
    has_status(page, "Failed")
    expect(page.get_by_text("Node 'Split' failed")).to_be_visible()
    follow(page, "Activity input is not valid")
    expect(page.locator(".line:target")).to_contain_text("Activity input is not valid")

    follow(page, "Variables")
    follow(page, "Edit people")
    page.get_by_label("Value").fill("3")
    submit(page, "Save")
    expect(page.get_by_text("The variable people is saved.")).to_be_visible()
    follow(page, "Process")
    page.locator(".step", has_text="Count").click()
    follow(page, "Retry from here")
    expect(page.get_by_label("Keep the variables")).to_be_checked()
    submit(page, "Retry from here")
    has_status(page, "Waiting for a form")

    watching = browse(fleet, page.url)
    follow(page, "Details")
    follow(page, "Is 30.0 each right?")
    page.get_by_label("Agreed").select_option("true")
    page.get_by_label("Receipt").set_input_files({"name": "bill.txt", "mimeType": "text/plain", "buffer": b"90"})
    follow(page, "Submit", "button")
    has_status(watching, "Succeeded")
    expect(watching.locator(".arrow.taken")).to_have_count(4)
    variables = fleet.all("runs", process="share")[0]["variables"]
    assert (variables["each"], variables["agreed"], variables["receipt"]["name"]) == (30, True, "bill.txt")
    assert [each["action"] for each in fleet.get("audit", limit=3)["items"]] == [
        *("submit_task", "retry_from_here", "edit_variables")
    ]
    follow(watching, "Logs")
    expect(watching.locator(".attempt.replaced")).to_have_count(2)
    watching.get_by_label("Hide verbose").check()
    expect(watching.locator(".line.verbose")).to_have_count(0)


def test_waiting_node_goes_on_once_an_agent_has_the_capability(fleet, browse):
    run = fleet.run(python("result = 1", demands="{scanner: duplex}"))
    page = browse(fleet, f"orgs/default/Test/runs/{run.id}/process")
    expect(page.locator(".step.waiting")).to_contain_text("no agent meets the demands")
    follow(page, "Details")
    try:
        follow(page, "Add capability scanner to one")
        expect(page.get_by_label("Value")).to_have_value("duplex")
        submit(page, "Save")
        has_status(page, "Succeeded")
    finally:
        fleet.change_agent("one", overrides={})


def test_maintenance_is_ended(fleet, browse):
    fleet.change_agent("two", maintenance=True)
    page = browse(fleet, "agents")
    follow(page, "two")
    follow(page, "End maintenance", "button")
    expect(page.get_by_role("button", name="Start maintenance")).to_be_visible()
    assert not fleet.agents()["two"]["maintenance"]


def test_list_announces_new_runs_and_outlives_a_restart(new_fleet, browse):
    fleet = new_fleet()
    first = fleet.run("nodes: [{id: it, wait: 1h}]")
    page = browse(fleet, "orgs/default/Test/runs")
    page.get_by_label("Milestone").fill("half typed")
    fleet.coordinator.kill()
    expect(page.get_by_text("The coordinator cannot be reached")).to_be_visible()
    fleet.start_coordinator()
    for environment in ("Test", "Production", "Test"):
        fleet.start(first["process"], environment)
    first.command("abort")
    expect(page.locator("tbody tr")).to_contain_text(["Aborted"])
    expect(page.get_by_text("The coordinator cannot be reached")).to_be_hidden()
    expect(page.get_by_label("Milestone")).to_have_value("half typed")
    expect(page.locator("tbody tr")).to_have_count(1)
    follow(page, "Load 2 more")
    expect(page.locator("tbody tr")).to_have_count(3)


def test_scheduled_run_is_moved_in_the_browsers_zone_and_asks_before_starting(fleet, browse):
    run = fleet.run("nodes: [{id: it, wait: 1h}]", start_at="2999-01-01T00:00:00Z")
    page = browse(fleet, f"orgs/default/Test/runs/{run.id}", timezone_id="Asia/Tokyo")
    expect(page.get_by_text("It starts at")).to_contain_text("1 Jan 2999 09:00")
    follow(page, "Reschedule")
    page.get_by_label("Start at").fill("2998-06-01T09:00")
    submit(page, "Reschedule")
    expect(page.get_by_text("It starts at")).to_contain_text("1 Jun 2998 09:00")
    assert run["start_at"] == "2998-06-01T00:00:00Z"
    for command, before, after in (("Start now", "Scheduled", "Running"), ("Abort", "Running", "Aborted")):
        follow(page, command)
        expect(page.get_by_role("dialog")).to_be_visible()
        assert run["status"] == before
        submit(page, command)
        has_status(page, after)


def test_public_form_keeps_its_file_when_it_is_refused(fleet, browse):
    fields = "{age: {type: integer, minimum: 18}, cv: {type: file}}"
    trigger = f"{{id: t, environment: Test, form: {{fields: {fields}}}}}"
    name = fleet.publish(f"parameters: {fields}\ntriggers: [{trigger}]\nnodes: [{{id: it, wait: 0s}}]")
    page = browse(Api(fleet.url, None), fleet.get(f"processes/{name}/triggers/t")["address"])
    page.get_by_label("Age").fill("7")
    page.get_by_label("Cv").set_input_files({"name": "cv.txt", "mimeType": "text/plain", "buffer": b"me"})
    follow(page, "Submit", "button")
    expect(page.get_by_label("Age")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Age").fill("27")
    follow(page, "Submit", "button")
    expect(page.get_by_text("Your answers were received")).to_be_visible()
    (run,) = fleet.all("runs", process=name)
    assert (run["variables"]["age"], run["variables"]["cv"]["name"]) == (27, "cv.txt")
