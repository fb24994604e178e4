"""An edit that names the value which its author saw loses nobody's change."""

import pytest

from tests.harness.queues import add
from tests.harness.triggers import polled

pytestmark = pytest.mark.both_databases


def test_item_is_only_added_or_only_replaced_as_seen(fleet):
    collection, item = fleet.make("collection"), {"environment": "Test", "key": "NL"}
    path = f"collections/{collection}/item"
    assert "deleted meanwhile" in fleet.refused(409, "PUT", path, item | {"value": 1, "if_value": None})
    fleet.call("PUT", path, item | {"value": {"a": 1, "b": [True]}, "if_absent": True})
    assert "already an item 'NL'" in fleet.refused(409, "PUT", path, item | {"value": 2, "if_absent": True})
    for other in (None, {"a": 1}, {"a": True, "b": [True]}, {"a": 1, "b": [1]}, {"a": 1, "b": []}):
        assert "changed meanwhile" in fleet.refused(409, "PUT", path, item | {"value": 2, "if_value": other})
    fleet.call("PUT", path, item | {"value": "private", "if_value": {"b": [True], "a": 1.0}})
    command = ("collections", "set", collection, "NL", "3", "-e", "Test")
    fleet.spider(*command, "--if-absent", status=1)
    fleet.spider(*command, "--if-value", "other", status=1)
    fleet.spider(*command, "--if-value", "private")
    assert fleet.get(path, **item)["value"] == 3
    assert "private" not in str(fleet.all("audit"))


def test_counter_that_has_moved_on_is_not_set(fleet):
    counter = fleet.make("counter")
    fleet.post(f"counters/{counter}/increase", {"environment": "Test"})
    command = ("counters", "set", counter, "50", "-e", "Test", "--if-value")
    assert "changed meanwhile" in fleet.spider(*command, "0", status=1).stderr
    assert fleet.get(f"counters/{counter}")["values"]["Test"] == 1
    assert "Test: 50" in fleet.spider(*command, "1").stdout


def test_entry_that_was_edited_meanwhile_stays(fleet):
    queue = fleet.make("queue")
    (entry,) = add(fleet, queue, "first")
    fleet.spider("queues", "edit", queue, entry, "second", "--if-value", "first")
    fleet.spider("queues", "edit", queue, entry, "third", "--if-value", "first", status=1)
    assert fleet.get(f"queues/{queue}/entries/{entry}")["value"] == "second"


def test_state_that_was_saved_meanwhile_stays(fleet, stage):
    trigger = polled(fleet, stage, "every: 1h")
    trigger.change(paused=True)
    for run in trigger.firings():
        fleet.get(f"runs/{run['id']}", wait=60)
    seen = trigger["state"]
    trigger.change(state=41, if_state=seen)
    assert "changed meanwhile" in fleet.refused(409, "PATCH", trigger.path, {"state": 7, "if_state": seen})
    assert trigger["state"] == 41
