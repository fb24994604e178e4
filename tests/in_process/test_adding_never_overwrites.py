"""Pools, capabilities, windows and demands: adding keeps what is there, and editing changes one thing."""

import json
import secrets

import pytest

from tests.console.browserless import Dialog
from tests.console.showroom import visit
from tests.console.test_dialogs import marked, post
from tests.harness.api import Api
from tests.harness.maintenance_windows import window_around

WINDOW = {"day": "Sunday", "start": "23:00", "end": "23:01", "zone": "UTC"}


@pytest.fixture(params=["agent", "pool"])
def arranged(request, fleet):
    """The path of an agent or a pool, below both /api/v1 and /console, and a function that reads it."""
    kind, name = f"{request.param}s", f"n{secrets.token_hex(4)}"
    if kind == "pools":
        fleet.post("pools", {"name": name})
    else:
        Api(fleet.url, fleet.agent_token).post("/api/v1/agent/registrations", {"name": name, "credential": name * 4})

    def read():
        return next(each for each in fleet.all(f"/api/v1/{kind}") if each["name"] == name)

    yield (path := f"/{kind}/{read()['id']}"), read
    fleet.call("DELETE", f"/api/v1{path}")


def test_new_pool_does_not_replace_one_of_that_name(fleet):
    fleet.post("pools", {"name": "scanners", "overrides": {"site": "Delft"}})
    assert "already a pool" in post(fleet, "/console/new-pool", 409, name="Scanners", organization="default")
    assert [each["overrides"] for each in fleet.all("/api/v1/pools") if each["organization"]] == [{"site": "Delft"}]


def test_capability_is_added_once_trimmed_and_renamed(fleet, arranged):
    path, read = arranged
    post(fleet, f"/console{path}/override", key="ofice", value="2021 ")
    post(fleet, f"/console{path}/override", key="site", value="Delft")
    assert list(marked(post(fleet, f"/console{path}/override", 409, key="Site", value="Gouda"))) == ["key"]
    post(fleet, f"/console{path}/override?key=ofice", 409, key="site", value="2021")
    post(fleet, f"/console{path}/override?key=ofice", key="office", value="2021")
    assert read()["overrides"] == {"office": "2021", "site": "Delft"}
    post(fleet, f"/console{path}/override/remove?key=ofice", 404)


def test_adding_a_capability_that_the_agent_reports_asks_first(fleet):
    agent = fleet.agents()["one"]["id"]
    asked = Dialog.open(fleet, f"/console/agents/{agent}/override").send({"key": "Python.Version", "value": "2.7"})
    assert "as it reports. Override that?" in asked.alerts[0] and fleet.agents()["one"]["overrides"] == {}
    assert asked.send().location and fleet.agents()["one"]["overrides"] == {"python.version": "2.7"}
    fleet.change_agent("one", overrides={})


def test_edit_of_a_capability_that_was_changed_meanwhile_is_shown_again(fleet, arranged):
    path, read = arranged
    fleet.call("PATCH", f"/api/v1{path}", {"overrides": {"site": "Delft"}})
    dialog = Dialog.open(fleet, f"/console{path}/override?key=site")
    fleet.call("PATCH", f"/api/v1{path}", {"overrides": {"site": "Gouda"}})
    assert b"Gouda" in dialog.send({"value": "Leiden"}).answer.content and read()["overrides"] == {"site": "Gouda"}


def test_maintenance_that_is_not_on_is_not_said_to_have_ended(fleet):
    assert "not in maintenance" in post(fleet, f"/console/agents/{fleet.agents()['one']['id']}/end-maintenance", 409)


def test_api_trims_a_new_value_and_leaves_a_stored_one_which_the_page_quotes(fleet, arranged):
    path, read = arranged
    _, table, row_id = path.split("/")
    stored = json.dumps({"overrides": {"old": "x "}, "windows": [WINDOW, WINDOW]})
    fleet.query(f"UPDATE {table} SET arrangements = '{stored}' WHERE id = '{row_id}' RETURNING id")
    fleet.call("PATCH", f"/api/v1{path}", {"overrides": {"old": "x ", "new": " y "}})
    assert (read()["overrides"], read()["windows"]) == ({"old": "x ", "new": "y"}, [WINDOW])
    assert "&#34;x &#34;" in visit(fleet, f"/console{path}").content.decode()


def test_window_is_added_once(fleet, arranged):
    path, read = arranged
    post(fleet, f"/console{path}/window", **WINDOW)
    assert "has this window already" in post(fleet, f"/console{path}/window", 409, **WINDOW)
    assert read()["windows"] == [WINDOW]
    assert fleet.call("PATCH", f"/api/v1{path}", {"windows": [WINDOW, WINDOW]})["windows"] == [WINDOW]


def test_change_is_refused_if_what_it_replaces_was_changed_meanwhile(fleet, arranged):
    path, read = arranged
    fleet.call("PATCH", f"/api/v1{path}", {"overrides": {"a": "1"}, "expected": {"overrides": {}}})
    late = {"overrides": {"b": "2"}, "expected": {"overrides": {}}}
    assert "changed its overrides" in fleet.refused(409, "PATCH", f"/api/v1{path}", late)
    fleet.call("PATCH", f"/api/v1{path}", {"windows": [WINDOW], "expected": {"windows": []}})
    assert read()["overrides"] == {"a": "1"}
    assert fleet.get("/api/v1/audit", limit=1)["items"][0]["request"] == {"windows": [WINDOW]}


@pytest.mark.parametrize("arranged", ["agent"], indirect=True)
def test_agent_that_is_switched_off_in_a_window_is_shown_as_offline_too(fleet, arranged, clock):
    path, read = arranged
    fleet.call("PATCH", f"/api/v1{path}", {"windows": [window_around(clock.now())]})
    assert read()["status"] == "Update"
    for address in (f"/console{path}", "/console/agents", "/console/orgs/default/Test/dashboard"):
        text = visit(fleet, address).content.decode()
        assert "Update</span>" in text and "Offline</span>" in text, address
    assert "is Update, offline." in fleet.spider("agents", "show", read()["id"]).stdout


def test_demand_is_added_once_and_edited(fleet):
    ram = {"at_least": 8, "not": "13"}
    name = fleet.publish(f"demands: {{ram: {json.dumps(ram)}, site: {{one_of: [a, b]}}}}\nnodes: [{{id: a, wait: 0s}}]")
    home = f"processes/{name}/demands"
    assert list(marked(post(fleet, f"{home}/add", 409, key="RAM", test="is", value="4"))) == ["key"]
    post(fleet, f"{home}/edit?key=ram", 409, key="site", test="at_least", value="8")
    post(fleet, f"{home}/edit?key=ram", key="memory", test="at_least", value="8")
    assert 'value="a, b"' in visit(fleet, f"/console/orgs/default/Test/{home}/edit?key=site").content.decode()
    post(fleet, f"{home}/edit?key=site", key="site", test="is", value="c")
    assert "meanwhile" in fleet.refused(409, "PUT", home, {}, expected=json.dumps({"ram": ram}))
    assert fleet.get(f"processes/{name}", environment="Test")["demands"] == {"memory": ram, "site": "c"}
    assert fleet.get(f"processes/{name}", environment="Production")["demands"].keys() == {"ram", "site"}
    post(fleet, f"{home}/remove?key=ram", 404)
