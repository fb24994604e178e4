"""A backup that is taken while runs wait, call and undo."""

from contextlib import closing

import pytest

from tests.harness.api import Run
from tests.harness.commands import spider
from tests.harness.fleet import Fleet
from tests.harness.sources import process

pytestmark = pytest.mark.full


def wait_for(name, more=""):
    return f"{{id: {name}, wait: {{message: {name}}}{more}}}"


def send(fleet, name, value=None):
    return fleet.post("messages", {"name": name, "environment": "Test", "value": value})


@pytest.mark.parametrize(("source", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
def test_restored_runs_carry_on(new_fleet, postgres, tmp_path, source, target):
    def on(kind):
        return {"SPIDER_DATABASE": postgres.new_database()} if kind == "postgres" else {}

    fleet = new_fleet(**{name[7:]: value for name, value in on(source).items()})
    got = ", timeout: 1h, outputs: {got: value}"
    child = fleet.publish("outputs: {got: '${got}'}\n" + process(wait_for("late", got)))
    calling = fleet.run(process(f"{{id: c, call: {{process: {child}}}, outputs: {{n: got}}}}", wait_for("early", got)))
    undo = f"[{wait_for('released')}]"
    booking = f"{{id: book, loop: {{over: [a, b]}}, subprocess: {{nodes: [{{id: w, wait: 0s}}]}}, undo: {undo}}}"
    undoing = fleet.run(process(booking, wait_for("never")))
    undoing.node_reaches("never", "Waiting")
    undoing.command("abort", undo=True)
    undoing.node_reaches("released", "Waiting")
    Run(fleet, calling.node_reaches("c", "Waiting")["called_run"]).node_reaches("late", "Waiting")
    assert send(fleet, "early", "kept")["status"] == "Kept"
    before = [calling.why(), undoing.why()]
    spider("coordinator", "backup", tmp_path / "all.zip", "--data", fleet.data, env=fleet.coordinator.env)
    fleet.close()

    env = on(target)
    spider("coordinator", "restore", tmp_path / "all.zip", "--data", tmp_path / "new/coordinator", env=env)
    with closing(Fleet(tmp_path / "new", env)) as restored:
        calling, undoing = Run(restored, calling.id), Run(restored, undoing.id)
        assert [calling.why(), undoing.why()] == before
        send(restored, "late", 7)
        assert calling.succeeds()["variables"] == {"n": 7, "got": "kept"}
        for _ in range(2):
            send(restored, "released")
        undoing.ends("Aborted")
        assert [(each["undoes"]["round"], each["status"]) for each in undoing.nodes(kind="undo")] == [
            (1, "Succeeded"),
            (0, "Succeeded"),
        ]
