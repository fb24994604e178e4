"""When tasks are due, and when they time out."""

from datetime import datetime, timedelta

import pytest

from tests.console.showroom import PLACE, visit
from tests.harness.sources import process, subprocess
from tests.harness.tenants import organization

pytestmark = pytest.mark.both_databases


def test_open_tasks_come_by_due_time_and_paging_misses_none_as_others_close(fleet, clock):
    api = organization(fleet, "deadlines")
    dues = [None, "2d", "2999-01-01T00:00:00Z", "1970-01-01T00:00:00Z", None, "1h", "2999-01-01T01:00+01:00", None]
    ids = [api.run(process(f"{{id: a, form: {{{f'due: {due!r}' if due else ''}}}}}")).task()["id"] for due in dues]
    expected = [ids[index] for index in (3, 5, 1, 2, 6, 0, 4, 7)]
    assert [(task["id"], task["late"]) for task in api.all("tasks")] == [(each, each == ids[3]) for each in expected]
    clock.advance(hours=2)
    assert fleet.spider("tasks", "list", "--org", "deadlines").stdout.count(", late") == 2
    assert visit(api, "/console/orgs/deadlines/Test/tasks").content.count(b"Late</span>") == 2

    seen, page = [], {"next": ""}
    while page["next"] is not None:
        page = api.get("tasks", limit=1, cursor=page["next"])
        seen += [api.post(f"tasks/{task['id']}/submit", {})["id"] for task in page["items"]]
    assert seen == expected
    submitted = api.all("tasks", status="Submitted")
    assert [(task["id"], task["late"]) for task in submitted] == [(each, each in expected[:2]) for each in ids]


def test_due_that_is_no_time_is_refused_by_the_check_or_fails_the_node(fleet):
    checked = fleet.post("process-checks", {"source": "process: p\n" + process("{id: a, form: {due: friday}}")})
    assert not checked["valid"] and "Or write a time" in checked["problems"][0]["message"]
    run = fleet.run("parameters: {day: }\n" + process('{id: a, form: {due: "${day}"}}'), day="2030-01-31").fails()
    assert "due: '2030-01-31' could be in any time zone" in run.error("a")


@pytest.mark.parametrize(
    ("node", "hours", "why"),
    [
        ("{id: a, form: {}, timeout: 4h}", 4, "because it timed out. Nobody submitted the form within 4h."),
        (subprocess("s", "{id: a, form: {}, timeout: 4h}", timeout="1h"), 1, "s timed out."),
        (
            "{id: r, gateway: race, branches: [{nodes: [{id: a, form: {}}]}, {nodes: [{id: w, wait: 1h}]}]}",
            None,
            "Another branch has won the race.",
        ),
    ],
)
def test_task_says_when_it_times_out_and_why_it_was_withdrawn(fleet, clock, node, hours, why):
    run = fleet.run(process(node))
    task = run.task()
    path, ends = f"tasks/{task['id']}", task["times_out_at"]
    if hours:
        lasts = datetime.fromisoformat(ends) - datetime.fromisoformat(task["created_at"])
        assert abs(lasts - timedelta(hours=hours)) < timedelta(minutes=1)
    else:
        assert ends is None
    clock.advance(hours=(hours or 1) + 0.1)
    run.ends("Failed" if hours else "Succeeded")
    assert why in fleet.get(path)["withdrawal"] and why in fleet.refused(409, "POST", f"{path}/submit", {})
    assert why in visit(fleet, f"{PLACE}/{path}").content.decode()
    assert why in fleet.spider("tasks", "show", task["id"]).stdout
