"""Pools, ownership, overrides and maintenance."""

import signal
import sys
from datetime import UTC, datetime

import psutil
import pytest

from tests.harness.api import Api
from tests.harness.maintenance_windows import window_around
from tests.harness.sources import process, python
from tests.harness.tenants import organization, pool, user
from tests.harness.waiting import until


def agent_of(run):
    return run.succeeds().node("it")["attempts"][-1]["agent"]


@pytest.fixture
def arranged(fleet):
    """The shared fleet, with what the test arranges undone afterwards."""
    path = f"/api/v1/pools/{fleet.all('/api/v1/pools')[0]['id']}"
    yield fleet, path
    fleet.call("PATCH", path, {"overrides": {}, "windows": []})
    for name in ("one", "two"):
        fleet.change_agent(name, overrides={}, windows=[], maintenance=False, organization=None)


@pytest.mark.full
def test_own_agent_serves_only_its_organization_and_gets_no_preference(new_fleet):
    fleet = new_fleet()
    acme = organization(fleet, "acme")
    manager = user(acme, "manager", "Manage organization", "View")
    _, token = pool(manager, "own", overrides={"erp": "yes"})
    fleet.add_agent("shared")
    fleet.add_agent("own", token=token)
    assert agent_of(acme.run(python("pass"))) == "shared"
    assert agent_of(acme.run(python("pass", demands="{erp: yes}"))) == "own"
    waiting = fleet.run(python("pass", demands="{erp: yes}")).reaches("Waiting for an agent")
    assert [agent["name"] for agent in waiting.why()["nodes"][0]["agents"]] == ["shared"]
    assert manager.agents().keys() == {"shared", "own"}
    assert user(fleet, "viewer", "View").agents().keys() == {"shared"}
    paths = {name: f"/api/v1/agents/{agent['id']}" for name, agent in fleet.agents().items()}
    manager.refused(403, "PATCH", paths["shared"], {"maintenance": True})
    manager.refused(403, "PATCH", paths["own"], {"organization": None})
    assert manager.call("PATCH", paths["own"], {"maintenance": True})["maintenance"]


def test_organizations_never_share_a_worker(arranged):
    fleet, _ = arranged
    other = organization(fleet, "neighbour")
    pids = [api.run(python("result = os.getpid()")).succeeds()["variables"]["out"] for api in (fleet, other)]
    assert pids[0] != pids[1]
    fleet.change_agent("one", organization="neighbour")
    assert [agent_of(api.run(python("pass"))) for api in (fleet, other)] == ["two", "one"]


def test_overrides_beat_what_is_reported_and_reach_waiting_nodes_at_once(arranged):
    fleet, default = arranged
    run = fleet.run(python("pass", demands="{office: 2024}")).reaches("Waiting for an agent")
    fleet.change_agent("one", overrides={"Office": "2010"})
    fleet.call("PATCH", default, {"overrides": {"office": "2024"}})
    assert agent_of(run) == "two"
    shown = [(each["capabilities"]["office"], each["capability_sources"]["office"]) for each in fleet.agents().values()]
    assert shown == [("2010", "agent"), ("2024", "pool")]


@pytest.mark.full
def test_pool_has_several_tokens_and_each_can_be_revoked_as_can_an_agent(new_fleet):
    fleet = new_fleet()
    fleet.spider("pools", "create", "scanners", "--shared", "--capability", "scanner=A4")
    first, second = (fleet.spider("pools", "add-token", "scanners", name, "--json").json for name in "ab")
    published = fleet.post("processes", {"source": "process: scan\n" + python("pass", demands="{scanner: }")})
    assert published["problems"] == [], "a pool with no member yet could run it"
    agent = fleet.add_agent("early", token=first["token"])
    fleet.change_agent("early", overrides={"site": "north"})
    fleet.spider("pools", "revoke-token", "scanners", first["id"])
    assert fleet.add_agent("late", token=first["token"], wait=False).process.wait(60) == 1
    agent.stop()
    agent.start()
    assert agent_of(fleet.start("scan")) == "early"
    assert fleet.agents()["early"]["capabilities"]["site"] == "north"

    assert "still has 1 agent" in fleet.spider("pools", "remove", "scanners", status=1).stderr
    credential = Api(fleet.url, (fleet.folder / "early" / "credential").read_text())
    fleet.spider("agents", "remove", "early")
    assert agent.process.wait(60) == 1 and "has removed it" in agent.output()
    credential.refused(401, "GET", "/api/v1/agent/identity")
    fleet.add_agent("other", token=second["token"])
    assert fleet.agents().keys() == {"other"}


@pytest.mark.full
def test_offline_member_is_forgotten_unless_it_is_in_maintenance_or_was_given_to_an_organization(new_fleet):
    fleet = new_fleet()
    path, token = pool(fleet, "elastic", shared=True)
    agent = fleet.add_agent("gone", token=token)
    Api(fleet.url, token).post("/api/v1/agent/registrations", {"name": "kept", "credential": "c" * 32})
    fleet.change_agent("kept", maintenance=True)
    Api(fleet.url, token).post("/api/v1/agent/registrations", {"name": "given", "credential": "d" * 32})
    fleet.change_agent("given", organization="default")
    fleet.call("PATCH", path, {"forget_after": 0.1})
    agent.stop()
    until(lambda: fleet.agents().keys() == {"kept", "given"})
    fleet.call("PATCH", path, {"forget_after": None})
    agent.start()
    agent.says("register anew(?s:.*)is connected")


def test_agent_reaches_only_the_files_and_release_of_its_own_attempt(fleet, stage):
    given, other = (fleet.post("files", data=name.encode(), name=name) for name in ("given", "other"))
    stage.hold("a")
    run = fleet.run(
        "parameters: {given: {}, other: {}}\n" + process(stage.step("a", value='"${given}"')), given=given, other=other
    )
    run.logs_line("At a")
    attempt = (
        (fleet.folder / "one" / "spool.jsonl")
        .read_text()
        .rpartition('"text":"At a"')[0]
        .rpartition('"attempt":"')[2][:16]
    )
    one, two = (Api(fleet.url, (fleet.folder / name / "credential").read_text()) for name in ("one", "two"))
    paths = [
        f"/api/v1/agent/attempts/{attempt}/{end}" for end in ("release", f"files/{given['id']}", f"files/{other['id']}")
    ]
    assert [one.request("GET", path).status for path in paths] == [200, 200, 404]
    assert [two.request("GET", path).status for path in paths] == [404] * 3
    two.refused(404, "PUT", f"/api/v1/agent/attempts/{attempt}/files/1", data=b"x", name="x")
    stage.release("a")
    run.succeeds()
    assert [one.request("GET", path).status for path in paths] == [404] * 3


@pytest.mark.full
def test_maintenance_by_hand_keeps_new_work_away_and_raises_no_issue(arranged, stage):
    fleet, _ = arranged
    stage.hold("a")
    run = fleet.run(process(stage.step("a"), stage.step("b", demands="{seat: one}")))
    run.logs_line("At a")
    fleet.spider("agents", "maintenance", "one", "start")
    stage.release("a")
    run.reaches("Waiting for an agent")
    assert run.why()["nodes"][0]["reason"] == "in maintenance"
    assert (fleet.agents()["one"]["status"], agent_of(fleet.run(python("pass")))) == ("Idle", "two")
    assert not [issue for issue in fleet.issues() if issue["kind"] == "maintenance"]
    fleet.spider("agents", "maintenance", "one", "end")
    run.succeeds()


@pytest.mark.full
def test_in_a_window_an_agent_finishes_what_it_has_and_takes_nothing_new(arranged, stage):
    fleet, default = arranged
    stage.hold("a")
    run = fleet.run(process(stage.step("a"), stage.step("b")))
    run.logs_line("At a")
    fleet.call("PATCH", default, {"windows": [window_around(datetime.now(UTC))]})
    fleet.change_agent("one", maintenance=True)
    stage.release("a")
    run.reaches("Waiting for an agent")
    assert [agent["status"] for agent in fleet.agents().values()] == ["Update", "Update"]
    fleet.spider("pools", "set", "default", "--window", "none")
    assert run.succeeds().node("b")["attempts"][0]["agent"] == "two" and fleet.agents()["one"]["maintenance"]
    assert (
        "Did you mean 'Europe/Amsterdam'"
        in fleet.spider("agents", "set", "one", "--window", "sun 1:00-2:00 europe/amsterdam", status=2).stderr
    )


@pytest.mark.full
def test_killed_agent_leaves_an_unknown_outcome_maintenance_and_an_issue(new_fleet, stage):
    fleet = new_fleet()
    agent = fleet.add_agent("one")
    fleet.add_agent("two")
    stage.hold("a")
    run = fleet.run(process(stage.step("a", retry="{attempts: 3}")))
    run.logs_line("At a")
    tree = psutil.Process(agent.process.pid).children(recursive=True)
    agent.kill()
    assert "The outcome is unknown" in run.fails().error("a")
    assert tree and not psutil.wait_procs(tree, timeout=30)[1]
    stage.release("a")
    agent.start()
    run.logs_line("A late result")
    assert fleet.agents()["one"]["maintenance"] and stage.ran == ["a"]
    subjects = [(issue["kind"], issue["run_id"] or issue["agent_id"]) for issue in fleet.issues()]
    assert sorted(subjects) == [("maintenance", fleet.agents()["one"]["id"]), ("run", run.id)]
    assert {issue["organization"] for issue in fleet.issues()} == {"default"}
    assert "Agent one is in maintenance" in fleet.spider("issues", "list").stdout
    run.command("retry")
    assert run.succeeds().node("a")["attempts"][1]["agent"] == "two"
    fleet.change_agent("one", maintenance=False)
    assert fleet.issues() == [] and len(fleet.issues(status="resolved")) == 2


@pytest.mark.full
def test_killed_coordinator_is_not_the_agents_fault(new_fleet, stage):
    fleet = new_fleet()
    fleet.add_agent()
    stage.hold("a")
    wait = f"import time\nwhile os.path.exists('{stage.path}/hold-a'): time.sleep(0.01)"
    run = fleet.run(python(f"print('before')\n{wait}\nprint('after'); open('f', 'w').write('x'); result = File('f')"))
    run.logs_line("before")
    fleet.coordinator.kill()
    stage.release("a")
    fleet.services["one"].says("A transfer failed")
    fleet.start_coordinator()
    assert run.succeeds().texts(level="Information") == ["before", "after"]
    assert fleet.request("GET", f"files/{run['variables']['out']['id']}").content == b"x"
    assert not fleet.agents()["one"]["maintenance"] and fleet.issues(status="all") == []


@pytest.mark.skipif(sys.platform == "win32", reason="freezes the agent with a signal")
@pytest.mark.parametrize(("grace", "status"), [(None, "Failed"), (0.2, "Failed"), (600, "Succeeded")])
@pytest.mark.full
def test_silent_agent_is_lost_unless_it_has_grace(new_fleet, stage, grace, status):
    fleet = new_fleet(heartbeat_seconds=1)
    _, token = pool(fleet, "roaming", reconnect_grace=grace)
    agent = fleet.add_agent(token=token)
    stage.hold("a")
    run = fleet.run(process(stage.step("a")))
    run.logs_line("At a")
    agent.process.send_signal(signal.SIGSTOP)
    fleet.agent_is("one", "Offline")
    if status == "Failed":
        run.fails()
    agent.process.send_signal(signal.SIGCONT)
    fleet.agent_is("one", "Running")
    stage.release("a")
    fleet.agent_is("one", "Idle")
    assert (run["status"], fleet.agents()["one"]["maintenance"], stage.ran) == (status, status == "Failed", ["a"])


@pytest.mark.full
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_second_signal_stops_the_activity_now(new_fleet):
    fleet = new_fleet()
    agent = fleet.add_agent()
    run = fleet.run(python("import time; print('pid', os.getpid()); time.sleep(600)"))
    worker = psutil.Process(int(run.logs_line("pid ")["text"].split()[1]))
    agent.process.terminate()
    agent.says("A second signal stops now")
    agent.stop()
    assert not worker.is_running() and "unknown" in run.fails().error("it")
