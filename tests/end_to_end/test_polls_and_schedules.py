"""Triggers with a real worker, or through kills."""

import random
import time
from datetime import datetime, timedelta

import pytest

from tests.harness.api import Run
from tests.harness.triggers import Triggered, arrive, polled
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases


@pytest.mark.full
def test_schedule_fires_once_per_instant_and_what_was_missed_collapses(new_fleet):
    fleet = new_fleet()
    clock = Triggered(fleet, "schedule: '* * * * * *', zone: Asia/Kolkata", "{time: {type: string}}")
    until(lambda: len(clock.started()) >= 2)
    fleet.coordinator.kill()
    killed = time.time()
    until(lambda: time.time() > killed + 3)
    fleet.start_coordinator()
    until(lambda: datetime.fromisoformat(clock.started()[-1]["time"]).timestamp() > killed + 3)
    assert clock.change(paused=True)["next_times"] == []
    times = [datetime.fromisoformat(each["time"]) for each in clock.started()]
    assert len(set(times)) == len(times) and times[0].utcoffset() == timedelta(hours=5, minutes=30)
    assert len([each for each in times if killed < each.timestamp() <= killed + 3]) <= 1
    assert any("was missed" in text for run in clock.firings() for text in Run(fleet, run["id"]).texts())


def test_poll_starts_a_run_per_item_and_keeps_its_state_across_publishing(fleet, stage):
    arrive(stage, 1, 2)
    poll = polled(fleet, stage)
    until(lambda: len(poll.started()) == 2)
    poll.republish()
    arrive(stage, 1, 2, 3)
    until(lambda: poll["state"] == 3)
    assert poll.started() == [{"item": 1}, {"item": 2}, {"item": 3}]


@pytest.mark.full
def test_failed_polls_are_settled_however_many_and_also_those_that_were_left(new_fleet, stage):
    fleet = new_fleet()
    fleet.add_agent()
    arrive(stage, "one")
    poll = polled(fleet, stage, "every: 1h")
    until(lambda: poll.firings(status="Failed"))
    for _ in range(55):  # more than one transaction settles
        poll.fire().fails()
    failed = [run["id"] for run in poll.firings()]
    arrive(stage, 1)
    poll.fire().succeeds()
    until(lambda: [run["id"] for run in poll.firings(status="Aborted")] == failed)

    arrive(stage, 1, "two")
    latest = poll.fire().fails()
    fleet.coordinator.kill()
    fleet.query("UPDATE runs SET status = 'Failed', has_issue = true WHERE status = 'Aborted' RETURNING id")
    fleet.start_coordinator()
    until(lambda: [run["id"] for run in poll.firings(status="Failed")] == [latest.id])
    assert [issue["run_id"] for issue in poll.issues()] == [latest.id]


@pytest.mark.full
def test_one_poll_at_a_time_with_retry_abort_and_timeout(fleet, stage):
    stage.spoil("poll")
    poll = polled(fleet, stage, "every: 1h, timeout: 3s")
    failed = Run(fleet, until(lambda: poll.firings(status="Failed"))[0]["id"])
    stage.mend("poll")
    stage.hold("poll")
    arrive(stage, 1)
    slow = poll.fire()
    assert "one poll at a time" in failed.refuses("retry") + fleet.refused(409, "POST", f"{poll.path}/fire")
    assert "timed out" in slow.fails().error("trigger/t")
    aborted = poll.fire()
    aborted.logs_line("At poll")
    aborted.command("abort")
    stage.release("poll")
    aborted.logs_line("A late result")
    assert poll.started() == []
    failed.command("retry")
    assert failed.succeeds() and poll.started() == [{"item": 1}]
    assert poll.change(state=None)["state"] is None
    poll.fire().succeeds()
    assert len(poll.started()) == 2


@pytest.mark.full
def test_each_item_starts_one_run_whatever_is_killed(new_fleet, stage):
    fleet, dice = new_fleet(), random.Random(6)
    agent = fleet.add_agent()
    arrive(stage, *range(300))
    poll = polled(fleet, stage)
    for kill in range(12):
        polls = len(stage.ran) + dice.randint(1, 3)
        until(lambda polls=polls: fleet.change_agent("one", maintenance=False) and len(stage.ran) >= polls)
        time.sleep(dice.random() * dice.choice((0.01, 0.1)))  # picks the point; nothing depends on it
        if kill % 2:
            fleet.restart_coordinator()
        else:
            agent.kill()
            agent.start()
    until(lambda: fleet.change_agent("one", maintenance=False) and poll["state"] == 300)
    assert [each["item"] for each in poll.started()] == list(range(300))
