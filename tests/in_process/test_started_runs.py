"""A trigger run leads to its runs, and says how they stand."""

import pytest

from spider_coordinator.model.permissions import Permission
from tests.harness.api import Run
from tests.harness.sources import process
from tests.harness.tenants import user
from tests.harness.triggers import Triggered, arrive
from tests.harness.waiting import until

DIVIDE = process('{id: w, wait: "${0 // item}s"}')


@pytest.mark.both_databases
def test_poll_says_what_it_found_and_how_those_runs_ended(fleet, stage):
    poll = f"trigger: kit/new_lines@1, inputs: {{stage: '{stage.path}'}}, every: 52w"
    trigger = Triggered(fleet, poll, "{item: {type: integer}}", DIVIDE)
    until(lambda: trigger.firings(status="Succeeded"))
    arrive(stage, 1, 0, 2)
    firing = trigger.fire().succeeds()
    ids = firing["variables"]["runs"]
    until(lambda: firing["started_runs"]["counts"] == {"Succeeded": 2, "Failed": 1})
    assert [each["started_runs"]["total"] for each in trigger.firings(variables=False)] == [0, 3]
    assert [each["id"] for each in fleet.all(f"{firing.path}/runs", limit=2)] == ids
    listed = fleet.spider("runs", "list", "--started-by", firing.id, "--status", "failed", "--json").json
    assert [each["id"] for each in listed["items"]] == [ids[1]]
    _, newer, older = fleet.spider("triggers", "runs", "--process", trigger.name).stdout.splitlines()
    assert "2 Succeeded, 1 Failed" in newer and "nothing found" in older

    fleet.call("DELETE", f"runs/{ids[0]}")
    assert (firing["started_runs"]["total"], firing["started_runs"]["counts"]["Succeeded"]) == (3, 1)


def test_skipped_firing_says_so(fleet):
    trigger = Triggered(fleet, 'schedule: "0 0 1 1 *", overlap: skip', nodes=process("{id: w, wait: 1h}"))
    first, second = (trigger.fire().succeeds()["started_runs"] for _ in range(2))
    assert [(each["total"], each["skipped"]) for each in (first, second)] == [(1, False), (0, True)]
    assert Run(fleet, fleet.all("runs", process=trigger.name)[0]["id"])["started_runs"] is None


def test_one_variable_is_withheld_as_it_is_among_all(fleet):
    firing, viewer = Triggered(fleet, "webhook: ").fire(body={"a": 1}), user(fleet, "onlooker", Permission.VIEW)
    assert fleet.get(f"{firing.path}/variables/body")["value"] == {"a": 1}
    for name in ("body", "headers"):
        viewer.refused(403, "GET", f"{firing.path}/variables/{name}")
