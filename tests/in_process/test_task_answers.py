"""A submitted task keeps its answers."""

import pytest

from spider_coordinator.model.permissions import Permission
from tests.harness.sources import process
from tests.harness.tenants import user

ASK = "{id: ask, form: {fields: {agreed: {type: boolean}, remark: {type: string, default: none}}}}"


@pytest.mark.both_databases
def test_answers_are_for_whoever_gave_them_or_may_view_the_run(fleet):
    clerk, other = (user(fleet, name, Permission.FILL_IN_FORMS) for name in ("clerk", "other"))
    run = fleet.run(process(ASK))
    task = run.task()
    path, answers = f"tasks/{task['id']}", {"agreed": True, "remark": "none"}
    assert task["answers"] is None
    assert clerk.post(f"{path}/submit", {"answers": {"agreed": True}})["answers"] == answers
    for api, expected in ((clerk, answers), (fleet, answers), (other, None)):
        assert api.get(path)["answers"] == api.all("tasks", run=run.id, status="Submitted")[0]["answers"] == expected
    assert "Answers of clerk\n" in fleet.spider("tasks", "show", task["id"]).stdout
