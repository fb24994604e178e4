"""Many runs at once, as users ask for it: with the command, over HTTP and in the console."""

import asyncio
import html
import os
import re
import signal

import pytest

from spider_coordinator.model.permissions import Permission
from spider_coordinator.services.bulk.slices import Slices
from tests.console.browserless import Dialog
from tests.console.showroom import PLACE, visit
from tests.harness.bulk import FAILING, finished
from tests.harness.fleet import Service
from tests.harness.processes import SPIDER, start
from tests.harness.queues import add, consumer, counts
from tests.harness.sources import process
from tests.harness.tenants import member, user
from tests.harness.waiting import until

UNBOOKED = process(
    """{id: book, activity: kit/python@1, inputs: {code: "assert False, 'No answer'"}, outputs: {got: result}}"""
)


def failed(fleet, source=FAILING, environments=("Test", "Test")):
    name = fleet.publish(source)
    return name, [fleet.start(name, each).fails() for each in environments]


def test_command_does_nothing_unless_it_is_clear_what_is_meant(fleet):
    name, runs = failed(fleet)
    for words, arguments in (
        ("at least one filter", ["abort", "--yes"]),
        ("Add --yes", ["abort", "--process", name]),
        ("--dry-run goes with filters", ["abort", runs[0].id, "--dry-run"]),
        ("either the id of a run, or filters", ["retry", runs[0].id, "--process", name, "--yes"]),
    ):
        assert words in fleet.spider("runs", *arguments, status=2).stderr
    assert (
        "no process ''" in fleet.spider("runs", "abort", "--process", "", "--status", "Failed", "-y", status=1).stderr
    )
    assert [run["status"] for run in runs] == ["Failed"] * 2


def test_command_takes_a_group_and_names_what_is_refused(fleet):
    name, (refusing, run) = failed(fleet)
    (group,) = fleet.spider("runs", "failures", "--process", name, "--json").json["items"]
    listed = fleet.spider(
        "runs", "list", "--node", "book", "--version", 1, "--cause", group["cause"], "--process", name
    )
    assert refusing.id in listed.stdout and run.id in listed.stdout
    refusing.command("abort")
    fleet.publish(f"process: {name}\n" + FAILING.replace("why != ''", "false"))
    command = ("runs", "retry", "--process", name, "--status", "failed", "--status", "aborted", "--to-version", 2)
    tried = fleet.spider(*command, "--dry-run", status=1).stdout
    assert f"Retry 2 runs of {name} on version 2: 1 would be refused" in tried and refusing.id in tried
    assert run["status"] == "Failed"
    done = fleet.spider(*command, "--yes", status=1).stdout
    assert "Finished: 1 of 2 done, 1 refused." in done and f"this one is Aborted.\n  {refusing.id}" in done
    run.succeeds()
    action = fleet.spider("bulk", "list", "--json").json["items"][0]
    assert fleet.spider("bulk", "show", action["id"], "--follow", status=1).stdout == done


def test_command_skips_with_outputs(fleet):
    name, runs = failed(fleet, UNBOOKED)
    fleet.spider("runs", "skip", "--process", name, "--node", "book", "--output", "result=7", "--yes")
    assert [run.succeeds()["variables"] for run in runs] == [{"got": 7}] * 2


@pytest.mark.full
@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals")
@pytest.mark.parametrize(("answer", "status", "then"), [("n", 1, "Failed"), ("y", 0, "Aborted")])
def test_command_asks_on_a_terminal(fleet, tmp_path, answer, status, then):
    name, runs = failed(fleet)
    env = os.environ | {"SPIDER_URL": fleet.url, "SPIDER_TOKEN": fleet.token}
    keyboard, terminal = (open(each, "r+b", buffering=0) for each in os.openpty())  # noqa: PTH123, SIM115
    with keyboard, terminal, (tmp_path / "out").open("wb") as out:
        keyboard.write(f"{answer}\n".encode())
        assert start([*SPIDER, "runs", "abort", "--process", name], env, terminal, out, out).wait(100) == status
    assert f"Abort 2 runs of {name}? [y/N]" in (tmp_path / "out").read_text()
    assert [run["status"] for run in runs] == [then] * 2


@pytest.mark.full
@pytest.mark.skipif(os.name == "nt", reason="The signal would reach the tests too")
def test_ctrl_c_ends_only_the_following(fleet, tmp_path, monkeypatch):
    monkeypatch.setattr(Slices, "go_on", lambda *_: asyncio.sleep(0.05))
    name, runs = failed(fleet)
    env = {"SPIDER_URL": fleet.url, "SPIDER_TOKEN": fleet.token}
    command = Service(["runs", "abort", "--process", name, "--yes"], tmp_path / "out", env)
    action_id = command.says(r"bulk action (\w+)\s")[1]
    command.process.send_signal(signal.SIGINT)
    assert command.process.wait(100) == 130 and f"spider bulk show {action_id} --follow" in command.output()
    assert fleet.get(f"bulk-actions/{action_id}")["status"] == "Running"
    assert "0 of 2 done, 2 left" in fleet.spider("bulk", "cancel", action_id).stdout
    assert "Cancelled by admin" in fleet.spider("bulk", "show", action_id, "--follow", status=1).stdout
    assert [run["status"] for run in runs] == ["Failed"] * 2


def test_user_reaches_only_the_runs_and_actions_of_their_environments(fleet):
    name, (test, production) = failed(fleet, UNBOOKED, ("Test", "Production"))
    tester, order = member(fleet, "tester", Operator=["Test"]), {"command": "retry", "runs": {"process": name}}
    assert [each["environment"] for each in tester.all("failure-groups", process=name)] == ["Test"]
    everywhere = finished(fleet, order)
    for method, path in (("GET", ""), ("GET", "/runs"), ("POST", "/cancel")):
        tester.refused(404, method, f"bulk-actions/{everywhere['id']}{path}")
    assert everywhere not in tester.all("bulk-actions") and everywhere["total"] == 2
    test.fails(), production.fails()

    skip = {"command": "skip", "runs": {"process": name, "node": "book"}, "outputs": {"result": 1}}
    retrier = user(fleet, "retrier", Permission.RUN_ACTIONS)
    for path in ("bulk-previews", "bulk-actions"):
        assert "Edit variables" in retrier.refused(403, "POST", path, skip)
        tester.refused(403, "POST", path, order | {"runs": {"environment": "production"}})
    fleet.post("members", {"name": "retrier", "roles": ["retrier", "Operator"], "environments": {"Operator": ["Test"]}})
    assert retrier.post("bulk-previews", skip)["total"] == tester.post("bulk-previews", order)["total"] == 1
    assert finished(tester, skip)["environments"] == ["Test"]
    assert (test.succeeds()["variables"], production["status"]) == ({"got": 1}, "Failed")


def test_run_whose_entry_was_queued_again_is_refused_unless_that_is_meant(fleet, stage):
    queue = fleet.make("queue")
    name = fleet.publish(consumer(queue, stage.step("${entry}", "work")))
    stage.spoil("a", "b")
    first, _ = add(fleet, queue, "a", "b")
    until(lambda: counts(fleet, queue) == {"Broken-Process": 2})
    stage.mend("a", "b")
    fleet.post(f"queues/{queue}/entries/{first}/queue-again")
    order = {"command": "retry", "runs": {"process": name}}
    action = finished(fleet, order)
    (refusal,) = fleet.all(f"bulk-actions/{action['id']}/runs", outcome="refused")
    assert "queued again" in refusal["reason"] and action["done"] == 1
    until(lambda: counts(fleet, queue) == {"Success": 2})
    assert sorted(stage.ran) == ["a", "a", "b", "b"]
    assert finished(fleet, order | {"if_entry_changed": "retry"})["done"] == 1


def dialog_of(fleet, name, command):
    page = visit(fleet, f"{PLACE}/failures").content.decode()
    return Dialog.open(fleet, html.unescape(re.search(rf'href="([^"]*/{command}\?process={name}&[^"]*)"', page)[1]))


def test_dialog_acts_only_on_what_its_dry_run_has_shown(fleet):
    name, runs = failed(fleet)
    dialog = dialog_of(fleet, name, "abort")
    assert f"Abort 2 runs of {name}" in dialog.answer.content.decode()
    runs.append(fleet.start(name).fails())
    dialog = dialog.send()
    assert f"Abort 3 runs of {name}" in dialog.answer.content.decode() and runs[0]["status"] == "Failed"
    progress = dialog.send().location
    assert dialog.send().location == progress
    until(lambda: b"3 of 3 done" in visit(fleet, progress).content)
    assert [run["status"] for run in runs] == ["Aborted"] * 3


def test_dialog_shows_the_refusals_of_what_was_chosen_before_it_acts(fleet):
    name, runs = failed(fleet)
    fleet.publish(f"process: {name}\n" + FAILING.replace("why != ''", "false").replace("id: book", "id: post"))
    dialog = dialog_of(fleet, name, "retry").send({"version": "2"})
    assert "All would be refused" in dialog.alerts[0] and runs[0].id in dialog.answer.content.decode()
    dialog = dialog.send({"map": "book=post"})
    assert "None would be refused" in dialog.answer.content.decode() and runs[0]["status"] == "Failed"
    assert "/bulk-actions/" in dialog.send().location
    assert [run.reaches("Succeeded")["process_version"] for run in runs] == [2, 2]


def test_dialog_skips_with_outputs(fleet):
    name, runs = failed(fleet, UNBOOKED)
    dialog = dialog_of(fleet, name, "skip")
    (field,) = [each for each in dialog.values if each.endswith("result")]
    while (dialog := dialog.send({field: "7"})).answer.status == 409:
        assert "None would be refused" in dialog.answer.content.decode()
    assert [run.reaches("Succeeded")["variables"] for run in runs] == [{"got": 7}] * 2
