"""examples/pay_invoice along each of its paths, with a real coordinator and agents."""

import shutil
from contextlib import closing

import pytest

from spider_coordinator.model.permissions import Permission
from tests.harness.api import Api, Run
from tests.harness.commands import ROOT
from tests.harness.fleet import Fleet
from tests.harness.projects import pack
from tests.harness.tenants import user

pytestmark = pytest.mark.full
EXAMPLE = ROOT / "examples/pay_invoice"
PROCESS = (EXAMPLE / "process.yaml").read_text()


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """It also has `hasty`: the same process, with seconds for its days and hours."""
    folder = tmp_path_factory.mktemp("office")
    with closing(Fleet(folder)) as fleet:
        for name in ("erp", "chat"):
            fleet.release(pack(shutil.copytree(EXAMPLE / name, folder / name)))
        for name in ("one", "two"):
            fleet.add_agent(name)
        fleet.manager = user(fleet, "managers", Permission.FILL_IN_FORMS)
        fleet.publish((EXAMPLE / "work-out-vat.yaml").read_text())
        fleet.publish(PROCESS)
        fleet.publish(PROCESS.replace("pay-invoice", "hasty").replace(": 1d", ": 0.2s").replace(": 4h", ": 1s"))
        yield fleet


def call_back(office, number):
    address = office.get("processes/pay-invoice/triggers/callback")["address"]
    assert Api(office.url, None).request("POST", address, {"number": number, "entry": 7}).status < 300


def issues_of(office, run):
    return [issue for issue in office.issues() if run.id in str(issue)]


def test_small_invoice_needs_no_approval_and_gets_its_receipt_from_the_callback(office):
    run = office.start("pay-invoice", number="A-1", total="100.00")
    run.node_reaches("booked", "Waiting")
    assert run["status"] == "Running" and run.node("decide")["skipped"]
    assert "Reserved 121.00 for A-1" in run.texts()
    assert {agent["status"] for agent in office.agents().values()} == {"Idle"}
    call_back(office, "A-1")
    assert run.succeeds()["outputs"] == {"receipt": {"number": "A-1", "entry": 7}}
    assert not run.nodes("release")


def test_approved_invoice_takes_a_callback_that_came_early(office):
    run = office.start("pay-invoice", number="A-2", total="2000.00")
    task = run.task()
    call_back(office, "A-2")
    office.manager.post(f"tasks/{task['id']}/submit", {"answers": {"ok": True}})
    assert run.succeeds()["outputs"]["receipt"]["number"] == "A-2"
    assert (run.node("decide")["winner"], run.node("day")["excused_by"]) == (0, "race")


def test_rejected_invoice_is_aborted_without_an_issue(office):
    run = office.start("pay-invoice", number="A-3", total="2000.00")
    office.manager.post(f"tasks/{run.task()['id']}/submit", {"answers": {"ok": False}})
    assert (run.ends("Aborted")["message"], run["code"]) == ("A-3 was rejected", "rejected")
    assert not run.nodes("reserve") and not issues_of(office, run)


def test_invoice_that_nobody_approves_fails_after_a_reminder(office):
    run = office.start("hasty", number="A-4", total="2000.00").fails()
    assert any(text.startswith("Posted: Please approve A-4") and run.id in text for text in run.texts())
    assert (run.node("too_late")["code"], run.node("too_late")["message"]) == ("late", "Nobody approved A-4")
    assert not office.all("tasks", run=run.id) and len(issues_of(office, run)) == 1


def test_reservation_is_released_when_no_callback_comes(office):
    run = office.start("hasty", number="A-5", total="100.00").fails()
    assert run.texts().count("Released hold-A-5") == 1 and run.node("reserve")["undone"]
    assert [(hold["node_id"], hold["code"]) for hold in run.why()["nodes"]] == [("refused", "timeout")]


def test_refused_reservation_leaves_nothing_to_release(office):
    run = office.start("pay-invoice", number="A-6", total="900000")
    office.manager.post(f"tasks/{run.task()['id']}/submit", {"answers": {"ok": True}})
    assert run.fails().node("refused")["code"] == "over_budget" and not run.nodes("release")


def test_call_that_failed_is_mended_in_the_called_run_and_then_aborted_with_undo(office):
    run = office.start("pay-invoice", number="A-7", total="1OO").fails()
    called = Run(office, run.node("vat")["called_run"])
    for each in (run, called):
        each.edit(total="100")
    run.command("retry")
    run.node_reaches("booked", "Waiting")
    assert run.node("vat")["called_run"] == called.id
    office.spider("runs", "abort", run.id, "--undo")
    assert run.ends("Aborted").texts().count("Released hold-A-7") == 1
