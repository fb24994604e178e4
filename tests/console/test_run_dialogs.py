"""A run's dialogs do what they say, and its pages lead on: in a browser, with real agents."""

import json

import pytest
from playwright.sync_api import expect

from tests.harness.sources import process, python, subprocess, using
from tests.harness.triggers import Triggered, arrive
from tests.harness.waiting import until

pytestmark = pytest.mark.full
PLACE = "orgs/default/Test"
GROWING = """
import os, time
for batch in range(3):
    while os.path.exists(f"{value}/hold-{batch}"):
        time.sleep(0.01)
    for number in range(200):
        ctx.log.info(f"line {batch}.{number}")
"""


def test_round_that_fails_while_cancel_is_open_is_not_dropped_unseen(fleet, browse, stage):
    stage.hold("a")
    stage.spoil("a")
    run = fleet.run(process(stage.step("a", loop="{over: [A-1]}")))
    page = browse(fleet, f"{PLACE}/{run.path}/logs?key={run.node_reaches('a', 'Running', round=0)['key']}")
    page.get_by_role("link", name="Cancel node").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("is under way")
    stage.release("a")
    run.fails()
    dialog.get_by_role("button", name="Cancel node").click()
    expect(dialog.get_by_role("alert")).to_contain_text("nothing was done")
    expect(dialog).to_contain_text("""Round 0 of 'a' (item "A-1") has failed. It is dropped for good""")
    assert run["status"] == "Failed"
    dialog.get_by_role("button", name="Cancel node").click()
    expect(page.get_by_text("Round 0 of 'a' is dropped.")).to_be_visible()
    run.succeeds()


def test_retry_asks_about_a_failure_that_the_page_has_not_shown(fleet, browse):
    run = fleet.run(python("assert ctx.attempt == 5, f'reason {ctx.attempt}'")).fails()
    page = browse(fleet, f"{PLACE}/{run.path}")
    run.command("retry")
    expect(page.locator(".hold")).to_contain_text("reason 2")
    page.get_by_role("button", name="Retry node").click()
    expect(page.locator(".hold")).to_contain_text("reason 3")

    page.route("**/runs/*", lambda route: route.abort() if "x-live" in route.request.headers else route.fallback())
    expect(page.get_by_text("The coordinator cannot be reached")).to_be_visible()
    run.command("retry")
    run.fails()
    page.get_by_role("button", name="Retry node").click()
    expect(page.get_by_role("dialog")).to_contain_text("has failed again: AssertionError: reason 4")
    assert run["status"] == "Failed"
    page.get_by_role("button", name="Retry again").click()
    run.reaches("Succeeded")


def test_poll_leads_to_its_failed_run_and_on_to_the_round_to_drop(fleet, browse, stage):
    check = '{id: check, name: Check, wait: "${0 // line.count}s"}'
    nodes = process(subprocess("each", check, name="Each line", loop='{over: "${item}", as: line}'))
    poll = f"trigger: kit/new_lines@1, inputs: {{stage: '{stage.path}'}}, every: 52w"
    trigger = Triggered(fleet, poll, "{item: {type: array}}", nodes)
    until(lambda: trigger.firings(status="Succeeded"))
    arrive(stage, [], [{"sku": sku, "count": 0} for sku in ("A-1", "B-2", "C-3")])
    trigger.fire()
    page = browse(fleet, f"{PLACE}/triggers/{trigger.name}/t")
    expect(page.locator("tbody tr")).to_contain_text(["1 Succeeded", "Nothing found"])
    page.get_by_role("link", name="1 Failed").click()
    page.locator("#started tbody a").click()

    expect(page.locator(".hold h3")).to_have_text([f"Check in Each line, round {number}" for number in range(3)])
    page.locator(".hold", has_text="B-2").get_by_role("link", name="Cancel node").click()
    page.get_by_role("dialog").get_by_role("button", name="Cancel node").click()
    expect(page.locator(".hold")).to_contain_text(["A-1", "C-3"])
    expect(page.locator("#troubles tr", has_text="Dropped")).to_contain_text(["B-2"])
    (issue,) = [each for each in fleet.issues() if f"'{trigger.name}'" in each["title"]]
    assert issue["title"].endswith('on the item {"sku": "C-3", "count": 0}')


@pytest.mark.parametrize("clicks_latest", [True, False])
def test_end_of_a_growing_log_is_followed(fleet, browse, stage, clicks_latest):
    stage.hold(*(["2"] if clicks_latest else ["1", "2"]))
    inputs = json.dumps({"code": GROWING, "value": stage.path})
    run = fleet.run(process(f"{{id: it, activity: kit/python@1, inputs: {inputs}}}"))
    last = "line 1.199" if clicks_latest else "line 0.199"
    run.logs_line(last)
    page = browse(fleet, f"{PLACE}/{run.path}/logs")
    if clicks_latest:
        page.get_by_role("link", name="Latest").first.click()
    else:
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        stage.release("1")
    expect(page.get_by_text("line 1.199")).to_be_in_viewport()
    stage.release("2")
    expect(page.get_by_text("Finished End")).to_be_in_viewport()


def test_secret_and_milestone_are_pointed_out(fleet, browse):
    fleet.connect("echoes", password="t0ken-t0ken-t0ken")
    code = "ctx.set_milestone('Written down'); result = service.password.get_secret_value()"
    run = fleet.run(process(using(code, service="echoes"))).succeeds()
    page = browse(fleet, f"{PLACE}/runs?milestone=writen+down")
    page.get_by_role("link", name="Written down").click()
    page.get_by_label("Milestone").fill("written DOWN")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**DOWN*")
    page.locator(f"#run-{run.id} a").click()
    page.get_by_role("link", name="Variables").click()
    expect(page.locator(".notice")).to_contain_text("a secret of the connection echoes in out")
    expect(page.get_by_role("row", name="out")).to_contain_text("t0ken-t0ken-t0ken")
