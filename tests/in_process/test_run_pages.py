"""What the console's pages about runs and tasks say, and what their dialogs do."""

import asyncio
import html
import re

from spider_coordinator.model.permissions import Permission
from spider_coordinator.services.runs.history import History
from tests.console.browserless import Dialog
from tests.console.showroom import PLACE, Links, visit
from tests.harness.api import Run
from tests.harness.sources import process, python
from tests.harness.tenants import user
from tests.harness.triggers import Triggered

LATER = "2999-01-01T00:00:00Z"
WAIT = "{id: w, wait: 1h}"


def source_of(api, address):
    answer = visit(api, address if address[0] == "/" else f"{PLACE}/{address}")
    assert answer.status == 200, answer.content
    return answer.content.decode().partition("<main")[2]


def text_of(api, address):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source_of(api, address))).split())


def live_address(source):
    found = re.search(r'data-live="([^"]*)"', source)
    return found and html.unescape(found[1])


def test_abort_that_was_meant_for_a_scheduled_run_spares_one_that_has_started(fleet):
    run = fleet.run(process(WAIT), start_at=LATER)
    dialog = Dialog.open(fleet, f"{run.path}/abort")
    run.command("start-now")
    again = dialog.send()
    assert (again.answer.status, run["status"]) == (409, "Running")
    assert again.send().location and run["status"] == "Aborted"


def test_abort_does_not_mind_how_a_run_is_under_way(fleet, clock):
    run = fleet.run(process(WAIT, "{id: ask, form: {fields: {}}}"))
    dialog = Dialog.open(fleet, f"{run.path}/abort")
    clock.advance(hours=1)
    run.reaches("Waiting for a form")
    assert dialog.send().location and run["status"] == "Aborted"


def test_aborted_scheduled_run_has_not_started(fleet):
    run = fleet.run(process(WAIT), start_at=LATER)
    listing = f"processes/{run['process']}/runs"
    assert "2999" in text_of(fleet, listing)
    run.command("abort")
    assert "Not started" in text_of(fleet, listing) and "2999" not in text_of(fleet, listing)


def test_rescheduling_into_the_past_asks_first(fleet):
    run = fleet.run(process(WAIT), start_at=LATER)
    asked = Dialog.open(fleet, f"{run.path}/reschedule").send({"start_at": "2001-01-01T09:00"})
    assert "would start at once" in " ".join(asked.alerts) and run["start_at"] == LATER
    assert asked.send().location
    run.reaches("Running")


def test_page_that_is_not_asked_for_again_has_the_last_lines(fleet, monkeypatch):
    run, read_lines = fleet.run(process(WAIT)), History.lines

    async def lines_and_then_the_end(self, organization, run_id, *more):
        found = await read_lines(self, organization, run_id, *more)
        monkeypatch.undo()
        await asyncio.to_thread(run.command, "abort")
        return found

    monkeypatch.setattr(History, "lines", lines_and_then_the_end)
    torn = source_of(fleet, f"{run.path}/logs")
    assert run["status"] == "Aborted" and "The run was aborted" not in torn
    last = source_of(fleet, live_address(torn))
    assert "The run was aborted" in last and not live_address(last)


def test_errors_that_were_got_past_are_marked(fleet):
    retried = fleet.run(python("assert ctx.attempt == 2", retry="{attempts: 2}")).succeeds()
    taken = fleet.run(python("assert False", on_error="{}")).succeeds()
    assert "it Retried" in text_of(fleet, retried.path) and "it Taken by on_error" in text_of(fleet, taken.path)
    assert not re.search("Retried|Dropped|Taken by", text_of(fleet, fleet.run(python("assert False")).fails().path))


def test_round_that_does_not_exist_gives_a_message(fleet):
    run = fleet.run(process("{id: w, name: Pause, wait: 1h, loop: {over: [a, b, c]}}"))
    address = f"{run.path}/logs?key={run.node('w')['key']}&round="
    missing = text_of(fleet, address + "999")
    assert "Pause has no round 999 Its rounds count from 0 to 2." in missing and "Started Pause" not in missing
    assert "Pause has no round 2 yet" in text_of(fleet, address + "2")
    assert "Started Pause (round 0)" in text_of(fleet, address + "0")


def test_parent_and_child_lead_to_each_other_until_one_is_purged(fleet):
    parent = fleet.run(process(f"{{id: s, start_run: {{process: {fleet.publish(process(WAIT))}}}}}")).succeeds()
    child = Run(fleet, fleet.all(f"{parent.path}/runs")[0]["id"])
    assert f"{PLACE}/{child.path}" in Links(source_of(fleet, parent.path)).addresses
    assert f"{PLACE}/{parent.path}" in Links(source_of(fleet, child.path)).addresses
    fleet.call("DELETE", parent.path)
    assert parent.id not in source_of(fleet, child.path) and "A run that was purged" in text_of(fleet, child.path)


def test_trigger_runs_are_not_green_when_their_runs_failed(fleet):
    trigger = Triggered(fleet, 'schedule: "0 0 1 1 *"', nodes=process('{id: w, wait: "${1 / 0}"}'))
    firing = trigger.fire().succeeds()
    rows = source_of(fleet, f"triggers/{trigger.name}/t").partition("<tbody>")[2]
    assert "1 Failed" in rows and "badge good" not in rows
    assert live_address(source_of(fleet, firing.path))
    fleet.post(f"runs/{firing['variables']['runs'][0]}/abort")
    assert not live_address(source_of(fleet, firing.path))


def test_empty_list_shows_a_new_run_at_once_and_offers_no_more(fleet):
    name = fleet.publish(process(WAIT))
    live = live_address(source_of(fleet, f"processes/{name}/runs?status=Running"))
    first = fleet.start(name)
    assert first.id in (page := source_of(fleet, live)) and "Load" not in page
    second = fleet.start(name)
    assert "Load 1 more" in source_of(fleet, live := live_address(page))
    first.command("abort")
    assert second.id in (page := source_of(fleet, live)) and "Load" not in page


SHOWING = """
parameters: {scan: {type: file}, many: {type: integer, default: 0}}
nodes:
  - id: ask
    form:
      show:
        Lines: [{article: Teapot, count: 4}, {article: Cup, paid: true, proof: "${scan}"}]
        Customer: {name: Linden, tags: [hotel, new]}
        Many: "${range(many)}"
      fields: {agreed: {type: boolean, title: All is well}, remark: {type: string}}
"""


def test_task_shows_tables_files_and_its_answers(fleet):
    clerk, scan = user(fleet, "clerk", Permission.FILL_IN_FORMS), fleet.post("files", data=b"scanned", name="scan.txt")
    path = f"tasks/{fleet.run(SHOWING, scan=scan, many=10_500).task()['id']}"
    text = text_of(clerk, path)
    assert "Lines article count paid proof Teapot 4 – – Cup – Yes scan.txt" in text
    assert "Customer name Linden tags hotel new" in text and "And 501 more." in text
    (link,) = [each for each in Links(source_of(clerk, path)).addresses if scan["id"] in each]
    assert visit(clerk, link).content == b"scanned"
    clerk.post(f"{path}/submit", {"answers": {"agreed": True, "remark": "Counted twice"}})
    assert "Answers All is well Yes Remark Counted twice" in text_of(clerk, path)
