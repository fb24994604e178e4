"""A trigger whose mapping is too costly for a transaction."""

from tests.harness.triggers import Triggered


def test_firing_by_hand_answers_with_the_runs_that_it_has_started(fleet):
    hook = Triggered(fleet, "webhook: ", "{numbers: {type: array}}")
    fired = fleet.post(f"{hook.path}/fire", {"body": {"numbers": list(range(50_000))}})
    assert (fired["status"], len(fired["variables"].get("runs", []))) == ("Succeeded", 1)
