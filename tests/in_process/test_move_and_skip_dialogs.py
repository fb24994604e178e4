"""The console moves runs and skips nodes: once, and only as the dialog has shown them."""

from tests.console.browserless import Dialog
from tests.harness.sources import process
from tests.harness.tenants import user
from tests.in_process.test_moves import ASK, BROKEN, republish, submit
from tests.in_process.test_run_pages import text_of
from tests.in_process.test_skips import NUMBER


def test_move_asks_for_the_map_and_retries(fleet):
    run = fleet.run(process(BROKEN)).fails()
    assert " Move " not in text_of(fleet, run.path)
    republish(run, process("{id: post, set: {booked: true}}"))
    assert " Move " in text_of(fleet, run.path)
    refused = Dialog.open(fleet, f"{run.path}/move").send()
    assert "enter book=NEW under Renamed nodes" in " ".join(refused.alerts)
    refused = refused.send({"map": "book post"})
    assert refused.alerts == ["Write 'book post' as OLD=NEW."]
    assert refused.send({"map": "\n book = post \n"}).location
    assert run.succeeds()["process_version"] == 2


def test_move_does_nothing_if_somebody_else_has_moved_the_run(fleet):
    run = fleet.run(process(ASK))
    for comment in ("# two", "# three"):
        republish(run, process(ASK) + comment)
    dialog = Dialog.open(fleet, f"{run.path}/move")
    run.command("move", version=2)
    assert "nothing was done" in " ".join(dialog.send().alerts)
    assert run["process_version"] == 2


def test_submitted_task_is_shown_after_its_fields_have_changed(fleet):
    run = fleet.run(process("{id: ask, form: {fields: {was: }}}", BROKEN))
    task = run.task()
    submit(run, was="the answer").fails()
    run.command("move", version=republish(run, process("{id: ask, form: {fields: {other: }}}", BROKEN)))
    assert "the answer" in text_of(fleet, f"tasks/{task['id']}")


def test_skip_has_typed_fields_and_is_carried_out_once(fleet):
    run = fleet.run(process(NUMBER, ASK)).fails()
    address = f"{run.path}/nodes/{run.node('it')['key']}/skip"
    operator = user(fleet, "operator", "View", "Resolve issues and run actions")
    assert "takes the permission Edit variables" in Dialog.open(operator, address).answer.content.decode()
    dialog = Dialog.open(fleet, address).send({"asked.result": "1.5"})
    assert "whole number" in " ".join(dialog.alerts)
    assert dialog.send({"asked.result": "12"}).location == dialog.send({"asked.result": "12"}).location
    assert run["variables"] == {"number": 12}
    assert "Skipped by admin" in text_of(fleet, address.removesuffix("/skip"))


def test_skip_does_nothing_if_the_node_has_failed_anew(fleet):
    run = fleet.run(process(BROKEN)).fails()
    dialog = Dialog.open(fleet, f"{run.path}/nodes/{run.node('book')['key']}/skip")
    run.command("retry")
    assert "nothing was done" in " ".join(dialog.send().alerts)
    assert run["status"] == "Failed"
