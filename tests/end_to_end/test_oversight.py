"""Issues and their notices, metrics, and the servers' own logs."""

import email
import email.policy
import json
import socket

import pytest
from aiosmtpd.controller import Controller
from prometheus_client.parser import text_string_to_metric_families

from tests.harness.projects import install, pack, write_project
from tests.harness.sources import process, python
from tests.harness.tenants import organization, pool, user
from tests.harness.waiting import until

BROKEN = '{id: broken, wait: "${1 / 0}"}'


@pytest.fixture
def mailbox():
    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            controller.received.append(
                (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
            )
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        controller = Controller(Handler(), hostname="127.0.0.1", port=free.getsockname()[1], ready_timeout=60)
    controller.received = []
    controller.start()
    yield controller
    controller.stop()


@pytest.mark.full
def test_notices_are_off_by_default_and_a_failed_one_is_repeated_alone(new_fleet, tmp_path, webhook, mailbox):
    heard = tmp_path / "heard"
    code = f"""
        from spider_sdk.hooks import hookimpl
        @module.activity
        def act(): pass
        @hookimpl
        def spider_issue_changed(issue):
            with open({str(heard)!r}, "a") as file:
                print(issue.status, issue.run_id, file=file)
    """
    entry_point = '[project.entry-points."spider.coordinator"]\npager = "spider_module_pager"'
    fleet = new_fleet(smtp_url=f"smtp://127.0.0.1:{mailbox.port}")
    fleet.coordinator.env |= install(
        pack(write_project(tmp_path, "pager", "1.0", code, more=entry_point)), tmp_path / "site"
    )
    fleet.restart_coordinator()
    fleet.call("PATCH", "/api/v1/orgs/default", {"support_email": "desk@example.org"})
    quiet = fleet.run(process(BROKEN))
    until(lambda: heard.exists() and heard.read_text() == f"Open {quiet.id}\n")
    assert mailbox.received == []

    desk = user(fleet, "desk", server_role="support")
    fleet.spider("issues", "notices", "--webhook", webhook.url, "--mail", "--token", desk.token)
    webhook.answers.append(500)
    run = fleet.run('title: "Zoë\\nBcc: other@example.org"\n' + process(BROKEN))
    run.command("abort")
    fleet.coordinator.says("Plugin 'webhook' failed")
    until(lambda: len(heard.read_text().splitlines()) == len(webhook.received) == 3 and len(mailbox.received) == 2)
    assert [(each["status"], each["run_id"]) for each in webhook.received] == [
        (each, run.id) for each in ("Open", "Open", "Resolved")
    ]
    assert heard.read_text().splitlines()[1:] == [f"Open {run.id}", f"Resolved {run.id}"]
    assert [(recipients, message["Subject"].partition(":")[0]) for recipients, message in mailbox.received] == [
        (["desk@example.org"], status) for status in ("Open", "Resolved")
    ]
    assert "Zoë Bcc" in mailbox.received[0][1]["Subject"] and mailbox.received[0][1]["Bcc"] is None


def test_mail_needs_a_server(fleet):
    assert "SPIDER_SMTP_URL" in fleet.refused(409, "PUT", "/api/v1/notices", {"mail": True})


@pytest.mark.full
def test_metrics_and_json_logs(new_fleet):
    fleet = new_fleet(log_format="json")
    pool(fleet, "scanners", shared=True, overrides={"scanner": "A4"})
    pool(organization(fleet, "other"), "theirs", overrides={"scanner": "A4"})
    agent = fleet.add_agent(env={"SPIDER_LOG_FORMAT": "json"})
    fleet.run(python("pass")).succeeds()
    for demand in ("scanner", "scanner", "plotter"):
        fleet.run(python("pass", demands=f"{{{demand}: }}"))
    families = text_string_to_metric_families(fleet.request("GET", "/metrics").content.decode())
    values = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert {
        ("spider_agents", "", "default", "Idle"): 1,
        ("spider_agents", "", "default", "Offline"): 0,
        ("spider_waiting_work", "", "scanners"): 2,
        ("spider_waiting_work", "", "default"): 0,
        ("spider_waiting_work", "other", "theirs"): 0,
        ("spider_waiting_work_without_pool",): 1,
        ("spider_step_seconds_count",): 1,
        ("spider_step_wait_seconds_count",): 1,
    }.items() <= values.items()
    fleet.call("DELETE", f"/api/v1/agents/{fleet.agents()['one']['id']}")
    assert agent.process.wait(60) == 1
    for service in (fleet.coordinator, agent):
        lines = [json.loads(line) for line in service.output().splitlines()]
        assert all(line.keys() == {"time", "level", "logger", "message"} for line in lines)
        assert any("Agent one" in line["message"] for line in lines)
