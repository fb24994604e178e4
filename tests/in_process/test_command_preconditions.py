"""A command that says what its sender saw does nothing once that has changed."""

import pytest

from tests.harness.sources import assign, process

BROKEN = '{id: broken, wait: "${1 / 0}"}'
PARAMETERS = "parameters: {count: {type: integer}, note: {type: file, default: null}, code: {type: string}}\n"
MADE_UP = {"id": "0" * 32, "name": "a.txt", "size": 1}


def test_round_that_fails_before_it_is_cancelled_is_not_dropped(fleet, stage):
    stage.hold("a")
    stage.spoil("a")
    run = fleet.run(process(stage.step("a", loop="{over: [1]}")))
    key = run.node_reaches("a", "Running", round=0)["key"]
    stage.release("a")
    run.fails()
    refusal = fleet.refused(409, "POST", f"{run.path}/nodes/{key}/cancel", if_status="Running")
    assert refusal == "'a (round 0)' has changed meanwhile: it is Failed now. Nothing was done."
    assert run["status"] == "Failed"
    fleet.spider("runs", "cancel", run.id, "a:0", "--if-status", "failed")
    run.succeeds()


@pytest.mark.parametrize("command", ["retry", "abort", "nodes/3/retry", "nodes/2/retry-from-here"])
def test_command_is_for_the_failure_that_was_seen(fleet, command):
    run = fleet.run(process("{id: first, wait: 0s}", BROKEN)).fails()

    def finished_at():
        return (run.node("broken") if command == "nodes/3/retry" else run)["finished_at"]

    seen = finished_at()
    run.command("retry")
    lines = run.fails().texts()
    assert "retried meanwhile" in fleet.refused(409, "POST", f"{run.path}/{command}", if_finished_at=seen)
    assert run.texts() == lines
    fleet.post(f"{run.path}/{command}", if_status="Failed", if_finished_at=finished_at())
    assert run.texts() != lines


def test_rescheduling_does_not_undo_another_unseen(fleet):
    run = fleet.run(process(BROKEN), start_at="2999-01-01T00:00:00Z")
    path, seen = f"{run.path}/reschedule", run["start_at"]
    fleet.post(path, {"start_at": "2998-01-01T00:00:00Z"}, if_start_at=seen)
    fleet.refused(409, "POST", path, {"start_at": "2997-01-01T00:00:00Z"}, if_start_at=seen)
    assert run["start_at"] == "2998-01-01T00:00:00Z"


@pytest.fixture
def failed(fleet):
    nodes = process(assign("parse", "code", 12), BROKEN, assign("later", "result", 1), variables="{free: 1}")
    return fleet.run(PARAMETERS + nodes, count=1, code="12").fails()


def test_edit_of_a_variable_notices_a_change(fleet, failed):
    path = f"{failed.path}/variables"
    for name in ("count", "result"):
        seen = fleet.get(f"{path}/{name}")
        assert seen["is_set"] == (name == "count")
        failed.edit(free="another variable")
        fleet.call("PATCH", path, {name: 2}, if_revision=seen["revision"])
        assert "changed meanwhile" in fleet.refused(409, "PATCH", path, {name: 3}, if_revision=seen["revision"])
        assert failed["variables"][name] == 2
    assert "exactly one" in fleet.refused(422, "PATCH", path, {"count": 1, "free": 1}, if_revision="0")
    assert "Did you mean 'count'" in fleet.refused(404, "GET", f"{path}/cont")


def test_edited_parameter_must_fit_unless_a_node_writes_to_it(fleet, failed):
    path = f"{failed.path}/variables"
    schemas = [fleet.get(f"{path}/{name}")["json_schema"] for name in ("count", "code", "free")]
    assert schemas == [{"type": "integer"}, {}, {}]
    assert "count: expected a whole number" in fleet.refused(422, "PATCH", path, {"free": 2, "count": "abc"})
    assert failed["variables"]["free"] == 1
    accepted = {"count": 5, "note": None, "code": 13, "free": "abc"}
    assert failed.edit(**accepted)["variables"] == accepted


def test_made_up_file_is_refused_where_a_file_is_meant(fleet, failed):
    path, file = f"{failed.path}/variables", fleet.post("files", data=b"x", name="real.txt")
    assert "note: there is no file" in fleet.refused(422, "PATCH", path, {"note": MADE_UP})
    failed.edit(free=MADE_UP)  # Business data may have a file's shape.
    failed.edit(note=file, free=[file])
    assert "free: there is no file" in fleet.refused(422, "PATCH", path, {"free": [file, MADE_UP]})
