"""The missing-robot rule, with heartbeats that the test makes up and an RPA server on loopback."""

import http.server
import json
import secrets
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from spider_coordinator.model.errors import CannotStart
from spider_coordinator.model.robots import Machine, RobotLink, hear
from spider_coordinator.model.settings import CoordinatorSettings
from spider_coordinator.services.fleet.robot_call import RobotCall
from spider_sdk.contracts.wire import Heartbeat
from spider_sdk.hooks import MissingRobot
from tests.end_to_end.test_fleet import window_around_now
from tests.harness.api import Api
from tests.harness.fleet import Fleet
from tests.harness.waiting import until

ROBOT = "CORP\\Robot"


@pytest.fixture(scope="module")
def rpa():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            server.calls.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(503 if "refused" in self.path else 204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.asked_for = lambda name: [json.loads(body) for path, _, body in server.calls if path == f"/{name}"]
        server.settings = {"SPIDER_ROBOT_URL": server.url + "/{robot}", "SPIDER_ROBOT_METHOD": "put"}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def plant(tmp_path_factory, rpa):
    with closing(Fleet(tmp_path_factory.mktemp("plant"), rpa.settings)) as fleet:
        yield fleet


class Desk:
    """An agent's machine. Its robot has the agent's name."""

    def __init__(self, fleet, name):
        self.fleet, self.name, self.api = fleet, name, Api(fleet.url, secrets.token_urlsafe(32))
        registration = {"name": name, "credential": self.api.token}
        Api(fleet.url, fleet.agent_token).post("/api/v1/agent/registrations", registration)
        self.id = fleet.agents()[name]["id"]

    def link(self, **more):
        link = {"robot": self.name, "machine": "VM 7", "bot": "invoices"} | more
        self.fleet.call("PUT", f"/api/v1/agents/{self.id}/robot", link)
        return self

    def beat(self, account=None, seconds=0, state="Active"):
        sessions = [{"account": account, "session": 1, "state": state, "seconds": seconds}] if account else []
        self.api.call("PUT", "/api/v1/agent/heartbeat", {"signed_in": sessions, "robot_account": ROBOT})
        return self

    def signed_out(self, started_seconds_ago):
        return self.beat(ROBOT, started_seconds_ago).beat()

    def was_asked(self, seconds_ago):
        asked_at = time.time() - seconds_ago
        self.fleet.query(f"UPDATE machines SET asked_at = {asked_at} WHERE agent_id = '{self.id}' RETURNING asked_at")

    @property
    def robot(self):
        return self.fleet.get(f"/api/v1/agents/{self.id}/heartbeat")["robot"]


def whole_round(fleet):
    """Returns when a round of the job has both begun and ended."""

    def ran_at():
        return next(job["ran_at"] for job in fleet.get("/api/v1/status")["jobs"] if job["name"] == "robots")

    for _ in range(2):
        until(lambda before=ran_at(): ran_at() != before)  # noqa: B008


@pytest.mark.full
def test_each_condition_alone_keeps_a_robot_from_being_missing(plant, rpa):
    desks = {
        "Signed in": Desk(plant, "present").beat(ROBOT, 400, "Disconnected"),
        "Started lately": Desk(plant, "recent").signed_out(200),
        "Never started": Desk(plant, "unseen").beat("CORP\\someone", 400),
        "Update": Desk(plant, "updating").signed_out(400),
        "In maintenance": Desk(plant, "resting").signed_out(400),
    }
    plant.change_agent("updating", windows=[window_around_now(minutes_left=30)])
    plant.change_agent("resting", maintenance=True)
    Desk(plant, "unlinked").signed_out(400)
    for desk in desks.values():
        desk.link()
    whole_round(plant)
    assert [desk.robot["state"] for desk in desks.values()] == list(desks)
    assert not any(rpa.asked_for(name) for name in ("unlinked", *(desk.name for desk in desks.values())))

    desks["Signed in"].beat()
    desks["Never started"].signed_out(400)
    plant.change_agent("updating", windows=[])
    plant.change_agent("resting", maintenance=False)
    until(lambda: all(map(rpa.asked_for, ("present", "unseen", "updating", "resting"))))


@pytest.mark.full
def test_robot_is_asked_for_five_minutes_after_its_last_start_and_not_again_for_five_minutes(plant, rpa):
    desk = Desk(plant, "late").signed_out(297).link()
    (call,) = until(lambda: rpa.asked_for("late"))
    robot = desk.robot
    start_at = datetime.fromisoformat(call.pop("start_at"))
    assert start_at == datetime.fromisoformat(robot["last_start"]) + timedelta(minutes=5)
    assert start_at <= datetime.fromisoformat(robot["asked_at"]) and robot["state"] == "Missing"
    values = {"robot": "late", "machine": "VM 7", "bot": "invoices", "account": ROBOT, "agent": "late"}
    assert call == values | {"agent_id": desk.id, "last_start": robot["last_start"]}
    desk.was_asked(seconds_ago=240)
    plant.call("DELETE", f"/api/v1/agents/{desk.id}/robot")
    whole_round(desk.link().fleet)
    assert len(rpa.asked_for("late")) == 1
    desk.was_asked(seconds_ago=300)
    until(lambda: len(rpa.asked_for("late")) == 2)


@pytest.mark.full
def test_robot_is_asked_for_when_its_window_ends(plant, rpa):
    desk = Desk(plant, "patched").signed_out(400)
    until(lambda: datetime.now(UTC).second < 55)
    plant.change_agent("patched", windows=[window := window_around_now(minutes_left=1)])
    assert desk.link().robot["state"] == "Update"
    until(lambda: rpa.asked_for("patched"), seconds=120)
    assert desk.robot["asked_at"][11:16] == window["end"]


@pytest.mark.full
def test_coordinators_on_one_database_ask_once_between_them(rpa, postgres, tmp_path):
    with closing(Fleet(tmp_path, rpa.settings | {"SPIDER_DATABASE": postgres.new_database()})) as fleet:
        others = [fleet.add_coordinator(), fleet.add_coordinator()]
        desks = [Desk(fleet, f"twin-{number}").signed_out(400).link() for number in range(10)]
        for each in (fleet, *others):
            whole_round(each)
        fleet.restart_coordinator()
        whole_round(fleet)
    assert [len(rpa.asked_for(desk.name)) for desk in desks] == [1] * 10


@pytest.mark.full
def test_command_line_links_a_robot_and_shows_why_the_request_failed(plant, rpa):
    desk = Desk(plant, "refused").beat("VM7\\Bot", 400).beat("CORP\\anna", 5)
    plant.spider("agents", "link", "refused", "--robot", "refused", "--machine", "m", "--bot", "b", "--account", "bot")
    until(lambda: desk.robot["error"])
    shown = plant.spider("coordinator", "status").stdout
    row = next(line for line in shown.splitlines() if line.startswith("refused"))
    assert "CORP\\anna (Active)" in row and "Missing" in row and "HTTP Error 503" in shown
    assert all(f"\n{job} " in shown for job in ("clock", "agents", "notices", "robots"))
    assert len(rpa.asked_for("refused")) == 1
    plant.spider("agents", "unlink", "refused")
    assert desk.robot is None
    plant.call("DELETE", f"/api/v1/agents/{desk.id}")
    assert desk.id not in [each["agent_id"] for each in plant.all("/api/v1/heartbeats")]


def heartbeat(seconds):
    return Heartbeat(signed_in=[{"account": ROBOT, "session": 1, "state": "Active", "seconds": seconds}])


def test_last_start_is_the_latest_logon_whatever_the_delay_of_a_heartbeat():
    link = RobotLink(robot="r", machine="m", bot="b", account="robot")
    first = hear(None, heartbeat(100), now=1000)
    assert Machine("a", link, hear(first, heartbeat(130), now=1037)).last_start == 900
    assert Machine("a", link, hear(first, heartbeat(10), now=2000)).last_start == 1990
    assert Machine("a", link.model_copy(update={"account": "OTHER\\robot"}), first).last_start is None


def test_silent_machine_has_no_robot_unless_the_coordinator_was_away():
    machine = Machine("a", RobotLink(robot="r", machine="m", bot="b", account=ROBOT), hear(None, heartbeat(1), 1000))
    assert machine.has_robot(now=1120, listening_since=0)
    assert not machine.has_robot(now=1121, listening_since=0)
    assert machine.has_robot(now=5100, listening_since=5000)


@pytest.mark.parametrize(
    ("kind", "body", "read"),
    [
        ("application/json", '{"bot": "{bot}"}', lambda sent: json.loads(sent)["bot"]),
        ("application/x-www-form-urlencoded", "bot={bot}", lambda sent: parse_qs(sent.decode())["bot"][0]),
    ],
)
def test_values_stay_text_in_the_call(rpa, kind, body, read):
    bot, now = 'a/b?c=d&e "é" \\ {robot}', datetime.now(UTC)
    settings = CoordinatorSettings(
        robot_method="PUT", robot_headers={"content-type": kind, "X-Key": "k"}, robot_body=body
    )
    RobotCall(rpa.url + "/text?bot={bot}", settings).spider_restore_robot(MissingRobot(*"iarm", bot, "x", now, now))
    *_, (path, headers, sent) = (call for call in rpa.calls if call[0].startswith("/text"))
    assert (parse_qs(urlsplit(path).query), headers["X-Key"], read(sent)) == ({"bot": [bot]}, "k", bot)


@pytest.mark.parametrize(
    ("url", "settings", "message"),
    [
        ("127.0.0.1/x", {}, "SPIDER_ROBOT_URL must be like"),
        ("http://me:secret@127.0.0.1/x", {}, "A login goes into SPIDER_ROBOT_HEADERS"),
        ("http://127.0.0.1/x", {"robot_body": "{start_time}"}, "has {start_time}.*start_at"),
        ("http://127.0.0.1/x", {"robot_headers": {"X-Key": "a\nb"}}, "The header 'X-Key'"),
    ],
)
def test_call_that_could_never_work_is_refused_at_the_start(url, settings, message):
    with pytest.raises(CannotStart, match=message):
        RobotCall(url, CoordinatorSettings(**settings))
