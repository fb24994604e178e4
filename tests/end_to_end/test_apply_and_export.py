"""A checkout is applied and runs; its export, applied to an empty coordinator, gives an equal export."""

import json
from contextlib import closing

import pytest

from tests.harness.fleet import Fleet
from tests.harness.folders import files_in, process, write_files
from tests.harness.projects import write_project

SECRET = "hunter2-of-this-test"
CODE = """
from pydantic import SecretStr
class Bank(Connection, kind="bank"):
    port: int
    token: SecretStr
@module.activity
def measure(bank: Bank) -> int:
    return bank.port + len(bank.token.get_secret_value())
"""
CHECKOUT = {
    "flows/pay.yaml": process("pay", "{id: a, call: {process: measure.test}, outputs: {size: size}}"),
    "flows/parts/measure.json": json.dumps(
        {
            "process": "measure.test",
            "outputs": {"size": "${size}"},
            "nodes": [
                {"id": "a", "activity": "bank/measure@1", "inputs": {"bank": "Bank"}, "outputs": {"size": "result"}}
            ],
        }
    ),
    "compose.yaml": "services: {}",
    "resources.yaml": """\
        modules: [http]  # for later
        connections:
          Bank:
            kind: bank
            settings: {token: {$env: BANK_TOKEN}}
            environments:
              Test: {settings: {port: 1000}}
              Production: {settings: {port: 2000}}
        queues:
          Work: {schema: {type: object}, environments: {Production: {parallel: 50}}}
        counters: [Orders]
        collections: [Carriers]
    """,
}
VARIABLES = {"BANK_TOKEN": SECRET, "BY_HAND_TEST_TOKEN": "another"}


def apply(fleet, folder, environment, *more, status=0):
    finished = fleet.spider("apply", folder, "-e", environment, *more, env=VARIABLES, status=status)
    assert SECRET not in finished.output
    return finished


@pytest.mark.full
def test_export_applied_to_an_empty_coordinator_gives_an_equal_export(tmp_path):
    checkout = write_files(tmp_path / "checkout", CHECKOUT)
    project = write_project(checkout, "bank", "1.0.0", CODE)
    with closing(Fleet(tmp_path / "first")) as first, closing(Fleet(tmp_path / "second")) as second:
        first.add_agent()
        assert "+ module bank: publish 1.0.0 to Test" in apply(first, checkout, "Test").stdout
        assert first.start("pay").succeeds()["variables"] == {"size": 1000 + len(SECRET)}
        assert apply(first, checkout, "Test", "--prune", "--json").json["changes"] == []
        assert apply(first, checkout, "Production", "--json").json["versions"] == {"measure.test": 1, "pay": 1}
        before = files_in(checkout)
        assert first.spider("export", checkout, "--json").json["written"] == []
        assert files_in(checkout) == before

        first.call(
            "PUT", "connections/By%20hand/settings/Test", {"kind": "bank", "settings": {"port": 1, "token": "x"}}
        )
        first.publish(process("by-hand", "{id: a, activity: bank/measure@1.0.0, inputs: {bank: By hand}}"))
        first.call("PUT", "processes/by-hand/demands", {"site": "north"})
        first.spider("export", tmp_path / "one")
        for environment in ("Test", "Production"):
            apply(second, tmp_path / "one", environment)
        second.spider("export", tmp_path / "two")
        exported = files_in(tmp_path / "one")
        assert files_in(tmp_path / "two") == exported
        assert sorted(exported) == [
            "modules/spider_module_bank-1.0.0-py3-none-any.whl",
            *("processes/by-hand.yaml", "processes/measure_test.json", "processes/pay.yaml", "resources.yaml"),
        ]
        assert not any(SECRET.encode() in content for content in exported.values())

        write_project(project.parent, "bank", "1.0.0", f"{CODE}# edited")
        assert "bank 1.0.0 is already published with other contents" in apply(first, checkout, "Test", status=1).stderr


def test_prune_is_refused_while_a_file_may_be_a_broken_process(new_fleet, tmp_path):
    fleet = new_fleet()
    fleet.publish(process("night"))
    checkout = write_files(tmp_path / "checkout", {"day.yaml": process("day"), "night.yaml": "{{{"})
    assert "--prune would take out 'night'" in apply(fleet, checkout, "Test", "--prune", status=2).stderr
    write_files(checkout, {"night.yaml": "process: night\nnodes: [{"})
    assert f"{checkout / 'night.yaml'}:3:1: error" in apply(fleet, checkout, "Test", "--prune", status=2).stderr
    assert [each["name"] for each in fleet.all("processes", environment="Test")] == ["night"]
