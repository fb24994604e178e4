"""All that the last release offered to programs is still offered, and nothing more is required of them."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.compatibility import http_surface, last_release, python_surface
from tests.harness.api import Api


def assert_still_offered(old, new, example):
    """The example shows that the release's surface was found at all."""
    assert example in old.offers
    assert sorted(set(old.offers) - set(new.offers)) == []
    added = {place: set(new.requires.get(place, ())) - set(names) for place, names in old.requires.items()}
    assert {place: names for place, names in added.items() if names} == {}


@pytest.fixture(scope="module")
def python_surfaces(released):
    commands = ([python, "-I", python_surface.__file__] for python in (released.release.python, sys.executable))
    return [json.loads(subprocess.run(each, stdout=subprocess.PIPE, check=True).stdout) for each in commands]


@pytest.mark.full
@pytest.mark.parametrize(
    ("part", "example"),
    [
        ("settings", "spider_coordinator takes SPIDER_LOOP_ROUNDS"),
        ("commands", "spider runs logs takes --follow"),
        ("sdk", "spider_sdk.Context.log"),
    ],
    ids=["settings", "commands", "sdk"],
)
def test_python_surface_is_kept(python_surfaces, part, example):
    old, new = (SimpleNamespace(**surface[part]) for surface in python_surfaces)
    assert_still_offered(old, new, example)


@pytest.mark.full
def test_openapi_document_is_kept(old_coordinator, new_coordinator):
    old, new = (http_surface.openapi(api.get("/api/v1/openapi.json")) for api in (old_coordinator, new_coordinator))
    assert_still_offered(old, new, "POST /api/v1/orgs/{org}/runs, body takes start_at")


@pytest.mark.full
def test_metrics_are_kept(old_coordinator, new_coordinator):
    answers = (api.request("GET", "/metrics") for api in (old_coordinator, new_coordinator))
    old, new = (http_surface.metrics(answer.content.decode()) for answer in answers)
    assert_still_offered(old, new, "spider_agents has the label pool")


def audit_trail(coordinator):
    """Of some actions in each part of the API. An action is its route's OpenAPI id, and all of those are compared."""
    coordinator.post("/api/v1/orgs", {"name": "audited"})
    api = Api(coordinator.url, coordinator.token, "audited")
    api.post("environments", {"name": "Trial"})
    api.post("roles", {"name": "Reader", "permissions": ["View"]})
    api.post("members", {"name": "reader", "roles": ["Reader"], "password": "only for this test"})
    api.post("pools", {"name": "own"})
    api.post("counters", {"name": "Numbers"})
    api.post("counters/Numbers/increase", {"environment": "Test", "by": 2})
    api.post("queues", {"name": "Work"})
    api.post("queues/Work/entries", {"environment": "Test", "values": [1]})
    api.publish("""
        process: audited
        variables: {time: never}
        triggers: [{id: yearly, environment: Test, schedule: "@yearly"}]
        nodes: [{id: pause, wait: {until: "${time}"}}]
    """)
    api.call("PATCH", "processes/audited/triggers/yearly", {"paused": True})
    run = api.start("audited").fails()
    run.edit(time="still never")
    api.post(f"{run.path}/retry")
    run.fails().command("abort")
    api.call("DELETE", run.path)
    entries = reversed(api.all("audit"))
    return [(each["action"], each["path"].replace(run.id, "ID"), each["request"]) for each in entries]


@pytest.mark.full
def test_audit_actions_are_kept(old_coordinator, new_coordinator):
    old = audit_trail(old_coordinator)
    assert "purge_run" in [action for action, _, _ in old]
    assert audit_trail(new_coordinator) == old


def test_history_without_the_release_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(last_release, "_ROOT", tmp_path)
    with pytest.raises(last_release.CannotBuild, match=f"commit {last_release.COMMIT}.*git fetch --unshallow"):
        last_release.last_release()
