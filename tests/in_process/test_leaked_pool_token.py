"""Revoking a pool's token shows the agents that joined with it, and can remove them."""

import json
import secrets
import socket
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from tests.console.browserless import Dialog
from tests.console.showroom import visit
from tests.console.test_dialogs import post
from tests.harness.api import Api
from tests.harness.tenants import pool

REGISTRATIONS = "/api/v1/agent/registrations"


@pytest.fixture
def leak(fleet):
    """`stranger` joined with the leaked token and `ours` with another. Those of `old` and `older` are not known."""
    path, good = pool(fleet, f"pool-{secrets.token_hex(4)}")
    agents = {}

    def join(name, token):
        agents[name] = Api(fleet.url, secrets.token_urlsafe(32))
        Api(fleet.url, token).post(REGISTRATIONS, {"name": name, "credential": agents[name].token})

    join("older", good)
    leaked = fleet.post(f"{path}/tokens", {"name": "leaked"})
    for name, token in (("old", good), ("stranger", leaked["token"]), ("ours", good)):
        join(name, token)
    fleet.query("UPDATE agents SET token_id = NULL WHERE name IN ('old', 'older') RETURNING id")
    yield SimpleNamespace(
        pool=path.rpartition("/")[2],
        id=leaked["id"],
        token=leaked["token"],
        path=f"{path}/tokens/{leaked['id']}",
        **agents,
    )
    for name, agent in fleet.agents().items():
        if name in agents:
            fleet.call("DELETE", f"/api/v1/agents/{agent['id']}")


def members(fleet):
    return set(fleet.agents()) - {"one", "two"}


@pytest.mark.both_databases
def test_agents_of_a_token_are_listed_and_removed_even_after_it_is_revoked(fleet, leak):
    def listed():
        return {each["name"]: each["token_id"] for each in fleet.all(f"{leak.path}/agents", limit=1)}

    assert listed() == {"old": None, "stranger": leak.id}
    fleet.call("DELETE", leak.path)
    assert listed() == {"old": None, "stranger": leak.id}
    fleet.refused(404, "DELETE", leak.path)
    stranger = leak.stranger.get("/api/v1/agent/identity")["id"]

    fleet.call("DELETE", leak.path, remove_agents=True)
    assert members(fleet) == {"old", "older", "ours"}
    leak.stranger.refused(401, "GET", "/api/v1/agent/identity")
    trail = [(each["action"], each["path"]) for each in fleet.get("audit", limit=2)["items"]]
    assert trail == [("remove_agent", f"/api/v1/agents/{stranger}"), ("revoke_pool_token", leak.path)]
    fleet.refused(404, "GET", f"{leak.path}/agents")


def test_registration_that_is_under_way_fails_once_its_token_is_revoked(fleet, leak):
    body, address = json.dumps({"name": "slow", "credential": "s" * 32}), urlsplit(fleet.url)
    head = f"POST {REGISTRATIONS} HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {leak.token}\r\n"
    with socket.create_connection((address.hostname, address.port)) as client, client.makefile("rb") as answer:
        client.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert b" 100 " in answer.readline() + answer.readline()
        fleet.call("DELETE", leak.path, remove_agents=True)
        client.sendall(body.encode())
        assert b" 401 " in answer.readline()
    assert "slow" not in members(fleet)


def test_agents_that_keep_joining_do_not_hold_up_the_dialog_and_are_removed_too(fleet, leak):
    dialog = Dialog.open(fleet, f"/console/pools/{leak.pool}/tokens/{leak.id}/revoke")
    Api(fleet.url, leak.token).post(REGISTRATIONS, {"name": "late", "credential": "l" * 32})
    assert dialog.send({"remove_agents": "true"}).location
    assert members(fleet) == {"old", "older", "ours"}


def test_command_shows_the_agents_and_offers_to_remove_them(fleet, leak):
    shown = fleet.spider("pools", "revoke-token", leak.pool, leak.id).stdout
    rows = {line.split()[0]: line for line in shown.splitlines()}
    assert "this one" in rows["stranger"] and "not known" in rows["old"] and not {"ours", "older"} & set(rows)
    assert "--remove-agents" in shown and "stranger" in fleet.spider("pools", "token-agents", leak.pool, leak.id).stdout
    assert "are removed" in fleet.spider("pools", "revoke-token", leak.pool, leak.id, "--remove-agents").stdout
    assert members(fleet) == {"old", "older", "ours"}


def test_console_keeps_the_agents_unless_asked_and_still_leads_to_them(fleet, leak):
    home = f"/console/pools/{leak.pool}"
    dialog = visit(fleet, f"{home}/tokens/{leak.id}/revoke").content.decode()
    joined, _, unknown = dialog.partition("Token not known")
    assert ">stranger<" in joined and ">old<" in unknown and ">ours<" not in dialog
    post(fleet, f"{home}/tokens/{leak.id}/remove-agents", 409)
    post(fleet, f"{home}/tokens/{leak.id}/revoke")
    page = visit(fleet, home).content.decode()
    assert "1 agent joined with a token that is revoked" in page and page.count("Not known") == 2
    post(fleet, f"{home}/tokens/{leak.id}/remove-agents")
    assert members(fleet) == {"old", "older", "ours"}
