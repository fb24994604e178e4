"""The console's dialog for a variable of a failed run."""

import pytest

from tests.console.browserless import Dialog

SOURCE = """
parameters: {count: {type: integer, default: 1}, note: {type: string, default: ""}, scan: {type: file, default: null}}
variables: {lines: [{sku: A, count: 1}, {sku: B, count: null}], total: 1.5}
nodes: [{id: it, wait: "${1 / 0}"}]
"""


@pytest.fixture
def run(fleet):
    return fleet.run(SOURCE, note="one\r\ntwo").fails()


def dialog(run, name):
    return Dialog.open(run.api, f"runs/{run.id}/variables/{name}")


def test_text_keeps_its_line_ends(run):
    assert dialog(run, "note").send().location and run["variables"]["note"] == "one\r\ntwo"
    assert dialog(run, "note").send({"asked.note": "one\nthree"}).location
    assert run["variables"]["note"] == "one\r\nthree"


def test_value_must_fit_its_parameter(run):
    assert dialog(run, "count").send({"asked.count": "abc"}).alerts == ["This is not a number. Write it like 1234.5."]
    assert "Expected a whole number, got 1.5" in dialog(run, "count").send({"asked.count": "1.5"}).alerts
    assert b'type="file"' in dialog(run, "scan").answer.content


def test_list_of_objects_is_a_table_and_any_value_can_be_given_as_json(run):
    assert dialog(run, "lines").send({"asked.lines.0.count": "3"}).location
    assert run["variables"]["lines"] == [{"sku": "A", "count": 3}, {"sku": "B", "count": None}]
    assert dialog(run, "total?as=json").send({"total": "null"}).location and run["variables"]["total"] is None


def test_change_made_meanwhile_is_shown_and_not_overwritten(run):
    mine = dialog(run, "total")
    run.edit(total=2)
    again = mine.send({"asked.total": "3"})
    assert again.alerts[1] == "It was changed meanwhile, and is now: 2" and run["variables"]["total"] == 2
    assert again.send().location and run["variables"]["total"] == 3


def test_rows_that_were_removed_meanwhile_come_back_whole(run):
    rows = [{"sku": "A", "paid": True}, {"sku": "B", "paid": False}]
    run.edit(lines=rows)
    mine = dialog(run, "lines")
    run.edit(lines=rows[:1])
    again = mine.send({"asked.lines.0.sku": "C"})
    assert again.alerts[1] == "It was changed meanwhile, and is now: \nA · true"
    assert again.send().location and run["variables"]["lines"] == [{"sku": "C", "paid": True}, rows[1]]
