"""An approval for a role, through real processes."""

import socket

import pytest

from tests.harness.commands import spider
from tests.harness.mailbox import mail_server
from tests.harness.waiting import until

APPROVAL = """
process: approval
nodes:
  - {id: approve, form: {roles: [Managers], due: 2d, fields: {ok: {type: boolean}}}, outputs: {ok: ok}}
"""
pytestmark = pytest.mark.full


def test_mail_outlasts_a_restart_and_leads_to_the_task(new_fleet):
    with mail_server() as mailbox, socket.create_server(("127.0.0.1", 0)) as silent:
        fleet = new_fleet(smtp_url=f"smtp://127.0.0.1:{silent.getsockname()[1]}")
        fleet.post("roles", {"name": "Managers", "permissions": ["Fill in forms"]})
        for name in ("ann", "bob"):
            fleet.spider("users", "create", name, "--email", f"{name}@example.com")
            fleet.post("members", {"name": name, "roles": ["Managers"]})
        run = fleet.run(APPROVAL)
        task = run.task()["id"]
        # The mail to ann hangs at a server that never greets, and the one to bob waits behind it.
        silent.settimeout(60)
        with silent.accept()[0]:
            fleet.coordinator.env["SPIDER_SMTP_URL"] = mailbox.url
            fleet.restart_coordinator()
        until(lambda: mailbox.of("bob"))
    assert f"{fleet.url}/console/orgs/default/Test/tasks/{task}" in mailbox.of("bob")[0].get_content()
    bob = ("--token", fleet.post("/api/v1/tokens", {"name": "test", "user": "bob"})["token"])
    assert "<robert@example.com>" in fleet.spider("users", "set-email", "robert@example.com", *bob).stdout
    assert "assigned to bob" in fleet.spider("tasks", "assign", task, *bob).stdout
    fleet.spider("tasks", "submit", task, "ok=yes", *bob)
    assert run.succeeds() and "Answers of bob\n  ok: true" in fleet.spider("tasks", "show", task, *bob).stdout


def test_local_run_provides_the_roles_that_a_form_names(tmp_path):
    (tmp_path / "approval.yaml").write_text(APPROVAL)
    ran = spider("run", tmp_path / "approval.yaml", "--answer", "ok=yes")
    assert "Succeeded" in ran.output and "cannot submit" not in ran.output
