"""What happens when a window ends."""

from tests.harness.maintenance_windows import window_around
from tests.harness.sources import python


def agent_of(run):
    return run.succeeds().node("it")["attempts"][-1]["agent"]


def test_window_ends_unaided_and_leaves_maintenance_as_it_is(fleet, clock):
    clock.advance(seconds=60 - clock.now().second)
    window = window_around(clock.now(), minutes_left=30)
    fleet.change_agent("one", windows=[window], maintenance=True)
    fleet.change_agent("two", windows=[window])
    run = fleet.run(python("pass"))
    assert run["status"] == "Waiting for an agent"
    clock.advance(seconds=30 * 60 - 1 - clock.now().second)
    assert agent_of(run) == "two" and run["finished_at"][11:16] == window["end"]
    assert (fleet.agents()["one"]["status"], fleet.agents()["one"]["maintenance"]) == ("Idle", True)
