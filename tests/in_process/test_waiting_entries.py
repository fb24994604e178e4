"""A queue says why its entries wait, and who uses it."""

import pytest

from tests.harness.queues import add, consumer, counts
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases
NOTHING = "{id: w, wait: 0s}"


def hold(fleet, queue, environment="Test"):
    found = fleet.get(f"queues/{queue}")["holds"][environment]
    return found and f"{found['cause']} {found['remedy']}"


def test_each_cause_is_named_and_its_remedy_works(fleet):
    queue = fleet.make("queue")
    assert "No trigger takes" in hold(fleet, queue)
    name = fleet.publish(source := consumer(queue, NOTHING))
    trigger = f"processes/{name}/triggers/q"
    assert hold(fleet, queue) is None and "is in Test. Add one for Production" in hold(fleet, queue, "Production")
    assert fleet.get(f"queues/{queue}")["used_in"] == {"Test": [name], "Production": []}

    fleet.call("PATCH", trigger, {"paused": True})
    add(fleet, queue, 1)
    assert f"wait in Test: Trigger 'q' of process '{name}' is paused" in fleet.spider("queues", "show", queue).stdout
    fleet.call("PATCH", trigger, {"paused": False})
    until(lambda: counts(fleet, queue) == {"Success": 1})

    fleet.call("DELETE", f"queues/{queue}")
    assert "was deleted. Make a new one" in fleet.get(trigger)["problem"]
    fleet.post("queues", {"name": queue})
    add(fleet, queue, 2)
    assert "deleted queue of this name. Publish the process again" in hold(fleet, queue)
    assert "the new queue" in fleet.get(trigger)["problem"]
    assert "the new queue" in fleet.refused(409, "POST", f"{trigger}/fire")
    fleet.publish(f"process: {name}\n{source}")
    until(lambda: counts(fleet, queue) == {"Success": 1})
    assert hold(fleet, queue) is None

    fleet.call("PATCH", f"queues/{queue}", {"mode": "explicit"})
    assert "explicit mode" in hold(fleet, queue)


def test_full_queue_says_so(fleet, stage):
    queue = fleet.make("queue", parallel=1)
    fleet.publish(consumer(queue, stage.step("${entry}", "work")))
    stage.hold("a")
    add(fleet, queue, "a", "b")
    until(lambda: stage.ran == ["a"])
    assert "as many entries at once as it may, which is 1" in hold(fleet, queue)
    stage.release("a")
    until(lambda: counts(fleet, queue) == {"Success": 2})
