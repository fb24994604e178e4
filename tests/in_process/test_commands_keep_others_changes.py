"""A command that reads something and writes it back keeps what somebody else has changed in between."""

import pytest
from click.testing import CliRunner

from spider_cli.client import Client
from spider_cli.commands.agents import agents
from spider_cli.commands.pools import pools
from spider_cli.commands.process import process
from tests.harness.api import Api


@pytest.fixture
def overtaken(fleet, monkeypatch):
    """Runs a command, and `meanwhile` just before that command's first write."""
    call = Client.call

    def run(meanwhile, group, *arguments):
        due = [meanwhile]

        async def late(*given, **query):
            if due:
                due.pop()()
            return await call(*given, **query)

        monkeypatch.setattr(Client, "call", late)
        result = CliRunner().invoke(group, arguments, env={"SPIDER_URL": fleet.url, "SPIDER_TOKEN": fleet.token})
        assert result.exit_code == 0 and not due, result.output

    return run


@pytest.mark.parametrize("group", [agents, pools], ids=lambda group: group.name)
def test_setting_a_capability_keeps_another(fleet, overtaken, group):
    if group is pools:
        fleet.post("pools", {"name": "contested"})
    else:
        Api(fleet.url, fleet.agent_token).post(
            "/api/v1/agent/registrations", {"name": "contested", "credential": "c" * 40}
        )

    def read():
        return next(each for each in fleet.all(f"/api/v1/{group.name}") if each["name"] == "contested")

    def meanwhile():
        fleet.call("PATCH", f"/api/v1/{group.name}/{read()['id']}", {"overrides": {"theirs": "1"}})

    overtaken(meanwhile, group, "set", "contested", "--capability", "mine=2")
    assert read()["overrides"] == {"theirs": "1", "mine": "2"}
    fleet.call("DELETE", f"/api/v1/{group.name}/{read()['id']}")


def test_setting_a_demand_keeps_another(fleet, overtaken):
    name = fleet.publish("nodes: [{id: a, wait: 0s}]")
    theirs = {"ram": {"at_least": 8}, "site": {"one_of": ["Köln & Bonn", "a+b"]}, "excel": None}
    overtaken(
        lambda: fleet.call("PUT", f"processes/{name}/demands", theirs), process, "demands", name, "--set", "mine=2"
    )
    assert fleet.get(f"processes/{name}")["demands"] == theirs | {"mine": "2"}


def test_demands_that_fit_in_no_address_can_be_changed(fleet):
    name, many = fleet.publish("nodes: [{id: a, wait: 0s}]"), {f"key{each}": "x" * 150 for each in range(60)}
    fleet.call("PUT", f"processes/{name}/demands", many)
    assert fleet.spider("process", "demands", name, "--set", "mine=2", "--json").json == many | {"mine": "2"}
