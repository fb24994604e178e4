"""The API and the command show the outputs of a run's process."""

import pytest

from spider_coordinator.language.plan import RUN_FACTS

pytestmark = pytest.mark.both_databases

SUM = """
parameters: {a: {type: integer}}
outputs: {twice: "${2 * a}", both: ["${a}", "${b}"]}
nodes: [{id: s, set: {b: "${12 // a}"}}]
"""


def test_succeeded_run_shows_its_outputs(fleet):
    name = fleet.publish(SUM)
    run = fleet.post("runs", {"process": name, "environment": "Test", "parameters": {"a": 3}}, wait=10)
    assert (run["outputs"], run["variables"]) == ({"twice": 6, "both": [3, 4]}, {"a": 3, "b": 4})
    assert fleet.get(f"runs/{run['id']}")["outputs"] == run["outputs"]
    assert [each["outputs"] for each in fleet.get("runs", process=name)["items"]] == [run["outputs"]]
    assert [each["outputs"] for each in fleet.get("runs", process=name, variables="false")["items"]] == [{}]
    assert "Outputs\n  both = [3, 4]\n  twice = 6\n" in fleet.spider("runs", "show", run["id"]).stdout


def test_failed_run_has_no_outputs(fleet):
    run = fleet.post("runs", {"process": fleet.publish(SUM), "environment": "Test", "parameters": {"a": 0}}, wait=10)
    assert (run["status"], run["outputs"]) == ("Failed", {})


def test_run_has_the_facts_that_the_check_knows(fleet):
    run = fleet.run('outputs: {facts: "${run}"}\nnodes: [{id: w, wait: 0s}]').succeeds()
    facts = run["outputs"]["facts"]
    assert set(facts) == set(RUN_FACTS)
    assert (facts["id"], facts["environment"], facts["version"], facts["started_by"]) == (run.id, "Test", 1, "admin")
