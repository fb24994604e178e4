"""A failed round is named by its number and item, wherever it is shown."""

import pytest

from tests.harness.sources import process, subprocess

CHECK = '{id: check, name: Check, wait: "${0 // line.count}s"}'
LINES = "[{sku: A-1, count: 0}, {sku: B-2, count: 1}, {sku: C-3, count: 0}]"


@pytest.mark.both_databases
def test_inner_node_is_named_by_its_round_and_item(fleet):
    run = fleet.run(process(subprocess("each", CHECK, name="Each", loop=f"{{over: {LINES}, as: line}}"))).fails()
    first, last = (hold["rounds"][-1] for hold in run.why()["nodes"])
    assert (first["round"], last["round"], last["item"]) == (0, 2, '{"sku": "C-3", "count": 0}')
    why = fleet.spider("runs", "why", run.id).stdout
    assert "Check in Each (round 2) is Failed" in why
    assert f"Round 2 of Each has the item {last['item']}; to drop it, cancel node {last['key']}" in why
    assert 'round 2  Failed  item {"sku": "C-3", "count": 0}' in fleet.spider("runs", "show", run.id).stdout

    run.command("cancel", first)
    assert [node["excused_by"] for node in run.nodes("check")] == ["drop", None, None]
    (issue,) = [each for each in fleet.issues() if each["run_id"] == run.id]
    assert issue["title"].startswith("Node 'Check' in 'Each (round 2)' failed in run")
    assert issue["title"].endswith('on the item {"sku": "C-3", "count": 0}')


def test_items_of_any_size_have_short_names(fleet):
    file = fleet.post("files", data=b"x", name="scan.pdf")
    items = ["é" * 40_000, file, "a\nb", *(f"{number:0900}"[::-1] for number in range(40))]
    source = "parameters: {items: {type: array}}\n" + process('{id: w, wait: 0s, loop: {over: "${items}"}}')
    loop, *rounds = fleet.run(source, items=items).succeeds().nodes("w")
    names = [node["rounds"][0]["item"] for node in rounds]
    assert names == [f'"{"é" * 58}…', '"scan.pdf"', '"a\\nb"', *(f'"{item[:58]}…' for item in items[3:])]
    assert loop["round_count"] == 43
