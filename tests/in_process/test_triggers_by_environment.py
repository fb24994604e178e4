"""A trigger is in force in an environment by that environment's version."""

import pytest

from tests.harness.api import Api, Run
from tests.harness.environments import Site, file
from tests.harness.waiting import until

TRIGGER = "processes/ship/triggers/t"


@pytest.fixture
def site(fleet):
    return Site(fleet)


def with_trigger(word, trigger="webhook: ", environments="environment: [Test, production]"):
    return file(word, f"triggers: [{{id: t, {environments}, {trigger}}}]")


def test_each_address_starts_the_version_of_its_environment(site):
    site.publish(with_trigger("one"))
    site.publish(with_trigger("two", environments="environments: [Test, Production, test]"), "Test")
    started = {}
    for trigger in site.admin.all("triggers"):
        run = Run(site.admin, *Api(site.admin.url, None).post(trigger["address"], {})["runs"]).succeeds()
        started[run["environment"]] = run["process_version"], run["variables"]["word"]
    assert started == {"Production": (1, "one"), "Test": (2, "two")}


def test_request_names_the_environment_only_if_there_are_several(site):
    site.publish(with_trigger("one"), "Test")
    assert site.admin.get(TRIGGER)["environment"] == "Test"
    assert "in force in Production" in site.admin.refused(404, "GET", TRIGGER, environment="Production")
    site.promote(1)
    refusal = site.admin.refused(409, "PATCH", TRIGGER, {"paused": True})
    assert "Production, Test. Say which you mean with --environment" in refusal
    assert site.admin.post(f"{TRIGGER}/fire", {}, environment="production")["environment"] == "Production"


@pytest.mark.both_databases
def test_address_pause_and_state_are_per_environment_and_outlast_promotions(site, stage):
    def kept():
        found = (
            site.admin.get(f"processes/ship/triggers/{each['id']}", environment=each["environment"])
            for each in site.admin.all("triggers")
        )
        return {(each["id"], each["environment"]): (each["address"], each["paused"], each["state"]) for each in found}

    poll = (
        f"{{id: poll, environment: Production, trigger: kit/new_lines@1, every: 1h, inputs: {{stage: '{stage.path}'}}}}"
    )
    site.publish(file("one", f"triggers: [{{id: t, environment: [Test, Production], webhook: }}, {poll}]"))
    until(lambda: site.admin.all("trigger-runs", status="Succeeded"), "the first poll")
    site.admin.call("PATCH", "processes/ship/triggers/poll", {"paused": True, "state": 7})
    site.admin.call("PATCH", TRIGGER, {"paused": True}, environment="Production")
    before = kept()
    assert before["t", "Production"][0] != before["t", "Test"][0] and not before["t", "Test"][1]
    site.publish(file("two"), "Test")
    site.promote(2)
    assert kept() == {}
    for environment in ("Test", "Production"):
        site.promote(1, environment)
    assert kept() == before and before["poll", "Production"] == (None, True, 7)


def test_schedule_and_queue_follow_their_environment(site, clock):
    queue = site.admin.make("queue")
    both = "environment: [Test, Production]"
    triggers = f"triggers: [{{id: t, {both}, schedule: '0 * * * *'}}, {{id: q, {both}, queue: {queue}}}]"
    site.publish(file("one", triggers))
    site.publish(file("two", triggers), "Test")
    for environment in ("Test", "Production"):
        site.admin.post(f"queues/{queue}/entries", {"environment": environment, "values": [1]})
    clock.advance(hours=1)
    until(lambda: len(site.admin.all("runs")) >= 4, "four runs")
    started = {(run["trigger"], run["environment"], run["process_version"]) for run in site.admin.all("runs")}
    assert started == {(name, *place) for name in "tq" for place in (("Test", 2), ("Production", 1))}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("environment: [Test, Prodction]", "Did you mean 'Production'?"),
        ("environment: 'Test, Production'", "Write several as a list"),
        ("environment: []", "a list of at least one"),
        ("environment: [~]", "needs 'environment'"),
        ("environments: ", "needs 'environments'"),
        ("environment: Test, environments: [Test]", "either 'environment' or 'environments'"),
        ("name: x", "needs 'environment'"),
    ],
)
def test_check_says_what_is_wrong_with_the_environments(fleet, written, message):
    (problem,) = fleet.post("process-checks", {"source": with_trigger("one", environments=written)})["problems"]
    assert message in problem["message"] and problem["severity"] == "error"
