"""Schedules, webhooks, public forms and the triggers of modules."""

import json
import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.api import Api, Run
from tests.harness.sources import process
from tests.harness.tenants import user
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases

NOTHING = "nodes: [{id: w, wait: 0s}]"
FORM_TYPE = {"Content-Type": "application/x-www-form-urlencoded"}


class Triggered:
    """A published process with the one trigger `t`."""

    def __init__(self, fleet, trigger, parameters="{}", nodes=NOTHING):
        self.fleet, self.anyone = fleet, Api(fleet.url, None)
        self.source = f"parameters: {parameters}\ntriggers: [{{id: t, environment: Test, {trigger}}}]\n{nodes}"
        self.name = fleet.publish(self.source)
        self.path = f"processes/{self.name}/triggers/t"
        self.address = self["address"]

    def __getitem__(self, field):
        return self.fleet.get(self.path)[field]

    def republish(self, old="", new=""):
        self.fleet.publish(f"process: {self.name}\n{self.source.replace(old, new)}\n# again")

    def change(self, **changes):
        return self.fleet.call("PATCH", self.path, changes)

    def post(self, body=None, **options):
        return self.anyone.request("POST", self.address, body, **options)

    def fire(self, **body):
        return Run(self.fleet, self.fleet.post(f"{self.path}/fire", body)["id"])

    def started(self):
        return [run["variables"] for run in reversed(self.fleet.all("runs", process=self.name))]

    def firings(self, **query):
        return self.fleet.all("trigger-runs", process=self.name, **query)[::-1]

    def issues(self):
        return [issue for issue in self.fleet.issues() if f"'{self.name}'" in issue["title"]]


def multipart(*parts):
    body = "".join(f"--b\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in parts)
    return {"data": f"{body}--b--\r\n".encode(), "headers": {"Content-Type": "multipart/form-data; boundary=b"}}


def test_webhook_takes_json_forms_and_files_and_records_each_firing(fleet):
    parameters = (
        "{count: {type: integer}, zip: {type: string, default: ''}, scan: {type: file, default: null}, via: {}}"
    )
    hook = Triggered(
        fleet, """webhook: , parameters: {via: "${query.get('via', headers.get('authorization'))}"}""", parameters
    )
    first = hook.post({"count": 1, "unknown": True}, via="shop")
    assert first.status == 201
    hook.post(data=b"count=2&zip=007", headers=FORM_TYPE | {"Authorization": "Basic eDp5"})
    hook.post(data=b'{"count": 3}', headers=FORM_TYPE)
    hook.post(**multipart(('name="count"', "4"), ('name="scan"; filename="../ü.txt"', "content")))
    started = hook.started()
    assert [(each["count"], each["zip"], each["via"]) for each in started] == [
        (1, "", "shop"),
        (2, "007", None),
        (3, "", None),
        (4, "", None),
    ]
    assert fleet.request("GET", f"files/{started[3]['scan']['id']}").content == b"content"

    trigger_run, run = Run(fleet, first.json["trigger_run"]), Run(fleet, *first.json["runs"])
    assert trigger_run.succeeds()["variables"]["body"] == {"count": 1, "unknown": True}
    assert (run.succeeds()["started_by_run"], run["trigger"]) == (trigger_run.id, "t")
    assert len(hook.firings(status="Succeeded")) == 4
    assert hook.address.rpartition("/")[2] not in json.dumps(fleet.all("/api/v1/audit"))


@pytest.mark.full
def test_webhook_refuses_what_is_wrong_and_starts_nothing(new_fleet):
    fleet = new_fleet(webhook_bytes=2000, webhook_calls=12)
    hook, as_json = Triggered(fleet, "webhook: true"), {"Content-Type": "application/json"}

    def refused(status, **options):
        return hook.anyone.refused(status, "POST", hook.address, **options)

    assert "no webhook at this address" in hook.anyone.refused(404, "POST", hook.address + "x")
    hook.anyone.refused(404, "POST", hook.address.replace("hooks", "forms"))
    assert "webhook_bytes" in refused(413, data=b" " * 2001, headers=as_json)
    assert "webhook_bytes" in refused(413, data=iter([b" " * 1500] * 2), headers=as_json)
    assert "not valid JSON" in refused(400, data=b'{"a": ', headers=as_json)
    assert "not valid JSON" in refused(400, data=b'{"a": NaN}', headers=as_json)
    assert "'a' is not text" in refused(400, data=b"a=%FF", headers=FORM_TYPE)
    assert "value_nesting" in refused(422, data=b"[" * 100 + b"]" * 100, headers=as_json)
    assert "cut off or damaged" in refused(
        400, data=b"--b\r\nrubbish", headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert "well-formed" in refused(400, data=b"rubbish", headers={"Content-Type": "multipart/form-data"})
    assert "webhook_bytes" in refused(413, data=iter([b"x" * 1500] * 2), headers={"Content-Type": "image/png"})
    flood = until(lambda: (answer := hook.post(data=b"{", headers=as_json)).status == 429 and answer)
    assert "webhook_calls" in flood.json["detail"] and int(flood.headers["Retry-After"]) > 0
    assert hook.post({}).status == 429
    assert hook.firings() == hook.started() == []


def test_webhook_whose_data_does_not_fit_says_so_and_can_be_mended(fleet):
    hook = Triggered(fleet, "webhook: ", "{count: {type: integer}}")
    assert "count: expected a whole number" in hook.post({"count": "x"}).json["detail"]
    failed = Run(fleet, hook.firings(status="Failed")[0]["id"])
    assert hook.started() == [] and [(each["kind"], each["run_id"]) for each in hook.issues()] == [
        ("trigger", failed.id)
    ]
    failed.edit(body={"count": 1})
    failed.command("retry")
    assert failed.succeeds() and hook.started() == [{"count": 1}] and hook.issues() == []


def test_address_is_secret_lasts_through_publishing_and_can_be_paused_renewed_and_withdrawn(fleet):
    hook, key = Triggered(fleet, "webhook: "), {"Idempotency-Key": "once"}
    assert user(fleet, "watcher", "View").get(hook.path)["address"] is None
    hook.republish()
    assert hook.post({}, headers=key).json == hook.post({}, headers=key).json and len(hook.started()) == 1
    assert hook.post({"other": 1}, headers=key).status == 422
    hook.change(paused=True)
    hook.republish("0s", "1ms")
    assert hook.post({}).status == 409
    assert len(hook.fire(body={}).succeeds()["variables"]["runs"]) == 1
    hook.change(paused=False)
    renewed = fleet.post(f"{hook.path}/renew-address")["address"]
    assert hook.post({}).status == 404
    hook.address = renewed
    assert hook.post({}).status == 201
    fleet.publish(f"process: {hook.name}\n{NOTHING}")
    assert hook.post({}).status == 404 and fleet.all("triggers", process=hook.name) == []


def test_public_form_checks_its_answers_before_anything_is_stored(fleet):
    parameters = "{age: {type: integer}, agree: {type: boolean, default: false}, photo: {type: file, default: null}}"
    form = Triggered(fleet, "form: {title: Sign up}", parameters)
    shown = form.anyone.get(form.address)
    assert (shown["title"], shown["fields"]["required"]) == ("Sign up", ["age"])
    stored, theirs = set(fleet.data.glob("files/*/*")), fleet.post("files", data=b"private", name="x")
    for options, cause in (
        ({"body": {"age": "old"}}, "age: expected a whole number"),
        ({"body": [1]}, "must be an object"),
        ({"body": {"age": 1, "photo": theirs}}, "multipart"),
        (multipart(('name="photo"; filename="a.png"', "unwanted")), "age: this field is required"),
    ):
        assert cause in form.anyone.refused(422, "POST", form.address, **options)
    assert form.firings() == [] and len(set(fleet.data.glob("files/*/*")) - stored) == 1
    form.post(**multipart(('name="age"', "30"), ('name="agree"', "on"), ('name="photo"; filename=""', "")))
    assert form.started() == [{"age": 30, "agree": True, "photo": None}]


@pytest.mark.full
def test_schedule_fires_once_per_instant_and_what_was_missed_collapses(new_fleet):
    fleet = new_fleet()
    clock = Triggered(fleet, "schedule: '* * * * * *', zone: Asia/Kolkata", "{time: {type: string}}")
    until(lambda: len(clock.started()) >= 2)
    fleet.coordinator.kill()
    killed = time.time()
    until(lambda: time.time() > killed + 3)
    fleet.start_coordinator()
    until(lambda: datetime.fromisoformat(clock.started()[-1]["time"]).timestamp() > killed + 3)
    assert clock.change(paused=True)["next_times"] == []
    times = [datetime.fromisoformat(each["time"]) for each in clock.started()]
    assert len(set(times)) == len(times) and times[0].utcoffset() == timedelta(hours=5, minutes=30)
    assert len([each for each in times if killed < each.timestamp() <= killed + 3]) <= 1
    assert any("was missed" in text for run in clock.firings() for text in Run(fleet, run["id"]).texts())


def test_schedule_shows_its_next_times_and_skips_an_overlap(fleet):
    clock = Triggered(fleet, "schedule: 30 7 1 jan *, overlap: skip", nodes="nodes: [{id: w, wait: 1h}]")
    times = list(map(datetime.fromisoformat, clock["next_times"]))
    assert times == [datetime(times[0].year + years, 1, 1, 7, 30, tzinfo=UTC) for years in range(5)]
    (going,) = clock.fire()["variables"]["runs"]
    skipped = clock.fire().succeeds()
    assert skipped["variables"]["runs"] == [] and skipped.logs_line(f"run {going} is still going")
    Run(fleet, going).command("abort")
    assert len(clock.fire()["variables"]["runs"]) == 1
    clock.republish("30 7", "45 8")
    assert clock["next_times"][0].endswith("08:45:00Z")


def polled(fleet, stage, more="every: 100ms", parameters="{item: {type: integer}}"):
    return Triggered(fleet, f"trigger: kit/new_lines@1, inputs: {{stage: '{stage.path}'}}, {more}", parameters)


def arrive(stage, *items):
    (stage.folder / "new").write_text("".join(f"{json.dumps(item)}\n" for item in items))
    (stage.folder / "new").replace(stage.folder / "inbox")


def test_poll_starts_a_run_per_item_and_keeps_its_state_across_publishing(fleet, stage):
    arrive(stage, 1, 2)
    poll = polled(fleet, stage)
    until(lambda: len(poll.started()) == 2)
    poll.republish()
    arrive(stage, 1, 2, 3)
    until(lambda: poll["state"] == 3)
    assert poll.started() == [{"item": 1}, {"item": 2}, {"item": 3}]


def test_failed_polls_start_nothing_and_share_one_issue(fleet, stage):
    arrive(stage, 1, "two")
    poll = polled(fleet, stage)
    failed = until(lambda: poll.firings(status="Failed")[2:])
    assert "Item 2: The parameters" in Run(fleet, failed[0]["id"]).error("trigger/t")
    assert poll.started() == [] and poll["state"] is None and len(poll.issues()) == 1
    arrive(stage, 1, 2)
    until(lambda: poll.issues() == [])
    assert poll.started() == [{"item": 1}, {"item": 2}]


def test_poll_that_succeeds_settles_the_failed_ones_and_no_other_trigger_does(fleet, stage):
    hook = Triggered(fleet, "webhook: ", "{count: {type: integer}}")
    assert [hook.post({"count": each}).status for each in ("x", 1)] == [422, 201]
    clock = Triggered(fleet, "schedule: '0 0 1 1 *', parameters: {count: '${time}'}", "{count: {type: integer}}")
    clock.fire().fails()
    clock.republish("'${time}'", "1")
    clock.fire().succeeds()

    stage.spoil("poll")
    poll = polled(fleet, stage, "every: 1h")
    first = Run(fleet, until(lambda: poll.firings(status="Failed"))[0]["id"])
    second = poll.fire().fails()
    before, error, texts = fleet.get(second.path), second.error("trigger/t"), second.texts()
    stage.mend("poll")
    arrive(stage, 1)
    first.command("retry")
    first.succeeds()
    assert fleet.get(second.path) == before | {"status": "Aborted"} and second.error("trigger/t") == error
    assert second.texts() == [*texts, f"The run was aborted, since a later poll succeeded: {first.id}"]
    assert poll.issues() == [] and len(hook.firings(status="Failed")) == len(clock.firings(status="Failed")) == 1
    fleet.post("run-purges", {"process": poll.name, "finished_before": "2999-01-01T00:00Z"})
    assert poll.firings() == []


@pytest.mark.full
def test_failed_polls_are_settled_however_many_and_also_those_that_were_left(new_fleet, stage):
    fleet = new_fleet()
    fleet.add_agent()
    arrive(stage, "one")
    poll = polled(fleet, stage, "every: 1h")
    until(lambda: poll.firings(status="Failed"))
    for _ in range(55):  # more than one transaction settles
        poll.fire().fails()
    failed = [run["id"] for run in poll.firings()]
    arrive(stage, 1)
    poll.fire().succeeds()
    until(lambda: [run["id"] for run in poll.firings(status="Aborted")] == failed)

    arrive(stage, 1, "two")
    latest = poll.fire().fails()
    fleet.coordinator.kill()
    fleet.query("UPDATE runs SET status = 'Failed', has_issue = true WHERE status = 'Aborted' RETURNING id")
    fleet.start_coordinator()
    until(lambda: [run["id"] for run in poll.firings(status="Failed")] == [latest.id])
    assert [issue["run_id"] for issue in poll.issues()] == [latest.id]


@pytest.mark.full
def test_one_poll_at_a_time_with_retry_abort_and_timeout(fleet, stage):
    stage.spoil("poll")
    poll = polled(fleet, stage, "every: 1h, timeout: 3s")
    failed = Run(fleet, until(lambda: poll.firings(status="Failed"))[0]["id"])
    stage.mend("poll")
    stage.hold("poll")
    arrive(stage, 1)
    slow = poll.fire()
    assert "one poll at a time" in failed.refuses("retry") + fleet.refused(409, "POST", f"{poll.path}/fire")
    assert "timed out" in slow.fails().error("trigger/t")
    aborted = poll.fire()
    aborted.logs_line("At poll")
    aborted.command("abort")
    stage.release("poll")
    aborted.logs_line("A late result")
    assert poll.started() == []
    failed.command("retry")
    assert failed.succeeds() and poll.started() == [{"item": 1}]
    assert poll.change(state=None)["state"] is None
    poll.fire().succeeds()
    assert len(poll.started()) == 2


def test_freed_agent_takes_trigger_run_before_older_process_run(fleet, stage):
    stage.hold("a")
    fleet.run("demands: {seat: one}\n" + process(stage.step("a"))).logs_line("At a")
    older = fleet.run("demands: {seat: one}\n" + process(stage.step("older")))
    poll = polled(fleet, stage, "every: 1h, demands: {seat: one}")
    until(lambda: poll.firings(status="Waiting for an agent"))
    stage.release("a")
    assert older.succeeds() and stage.ran == ["a", "poll", "older"]


@pytest.mark.full
def test_each_item_starts_one_run_whatever_is_killed(new_fleet, stage):
    fleet, dice = new_fleet(), random.Random(6)
    agent = fleet.add_agent()
    arrive(stage, *range(300))
    poll = polled(fleet, stage)
    for kill in range(12):
        polls = len(stage.ran) + dice.randint(1, 3)
        until(lambda polls=polls: fleet.change_agent("one", maintenance=False) and len(stage.ran) >= polls)
        time.sleep(dice.random() * dice.choice((0.01, 0.1)))  # picks the point; nothing depends on it
        if kill % 2:
            fleet.restart_coordinator()
        else:
            agent.kill()
            agent.start()
    until(lambda: fleet.change_agent("one", maintenance=False) and poll["state"] == 300)
    assert [each["item"] for each in poll.started()] == list(range(300))
