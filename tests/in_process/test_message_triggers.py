"""Triggers that send a message in place of starting a run, and the limits on kept messages."""

import pytest

from tests.harness import stand_ins
from tests.harness.api import Run
from tests.harness.sources import process
from tests.harness.triggers import Triggered, arrive, polled
from tests.harness.waiting import until
from tests.in_process.test_messages import got, new_name, send, waiter

pytestmark = pytest.mark.both_databases
NEEDED = "{needed: {type: string}}"
MOST = 150


@pytest.fixture(scope="module")
def settings():
    return {"kept_messages": MOST, "kept_message_bytes": 5000}


@pytest.fixture
def name():
    return new_name()


@pytest.fixture(autouse=True)
def nothing_stays_kept(fleet, clock):
    yield
    fleet.tidy()
    clock.advance(days=1, seconds=1)
    until(lambda: not fleet.all("messages", status="Kept"), "them to expire")


@pytest.fixture
def poll(fleet, stage, name, monkeypatch):
    monkeypatch.setattr(stand_ins, "ITEMS_PER_POLL", 1000)
    poll = polled(fleet, stage, f"every: 52w, send: {{message: {name}, key: '${{item}}', value: '${{item}}'}}", NEEDED)
    until(lambda: poll.firings(status="Succeeded"))
    return poll


def test_webhook_sends_its_message_once_and_starts_no_run(fleet, name):
    run = waiter(fleet, name, "4711")
    hook = Triggered(fleet, f"webhook: , send: {{message: {name}, key: '${{body.n}}', value: '${{body}}'}}", NEEDED)
    first, again = (hook.post({"n": 4711}, headers={"Idempotency-Key": "a"}).json for _ in range(2))
    assert got(run) == {"n": 4711} and first == again and first["runs"] == hook.started() == []
    assert first["messages"] == [each["id"] for each in fleet.all("messages", name=name)]
    firing = Run(fleet, first["trigger_run"])
    assert firing.logs_line(f"went to run {run.id}") and firing["started_runs"]["messages"] == 1
    assert hook["sends"] == name and hook.post({}).json["detail"].startswith("No message was sent. ")


def test_file_that_is_posted_goes_to_the_run(fleet, name):
    hook = Triggered(fleet, f"webhook: , send: {{message: {name}, key: 1, value: '${{body}}'}}")
    firing = hook.post(data=b"%PDF", headers={"Content-Type": "application/pdf"}).json["trigger_run"]
    fleet.call("DELETE", f"runs/{firing}")
    assert fleet.request("GET", f"files/{got(waiter(fleet, name))['id']}").content == b"%PDF"


def test_form_schedule_and_queue_send_too(fleet, name):
    def sending(kind, value):
        return Triggered(fleet, f"{kind}, send: {{message: {name}, key: 1, value: '${{{value}}}'}}", NEEDED)

    assert sending("form: {fields: {ok: {type: boolean}}}", "answers.ok").post({"ok": True}).status == 201
    sending("schedule: '0 0 29 2 *'", "len(time)").fire().succeeds()
    sending(f"queue: {(queue := fleet.make('queue'))}", "entry")
    fleet.post(f"queues/{queue}/entries", {"environment": "Test", "values": ["entry"]})
    until(lambda: fleet.all(f"queues/{queue}/entries", environment="Test", status="Success"), "the entry")
    assert [got(waiter(fleet, name)) for _ in range(3)] == [True, 25, "entry"]


@pytest.mark.parametrize("count", [3, 140])
def test_poll_sends_a_message_for_each_item(fleet, stage, name, poll, count):
    run = waiter(fleet, name, str(count - 1))
    arrive(stage, *range(count))
    firing = poll.fire().succeeds()
    sent = fleet.all("messages", name=name)[::-1]
    assert [each["key"] for each in sent] == list(map(str, range(count))) and got(run) == count - 1
    assert firing["variables"]["messages"] == [each["id"] for each in sent]
    assert poll.fire().succeeds()["variables"]["messages"] == []


@pytest.mark.parametrize(
    ("items", "said"),
    [
        (range(MOST + 1), "the limit kept_messages, 150"),
        ([0, *["x" * 400] * 20], "the limit kept_message_bytes"),
        ([0, [1]], "Item 2: A message's key must be text or a number"),
    ],
)
def test_poll_that_cannot_send_all_sends_none_and_saves_nothing(fleet, stage, name, poll, items, said):
    run = waiter(fleet, name, "0")
    before = poll["state"]
    arrive(stage, *items)
    assert said in poll.fire().fails().error("trigger/t")
    assert (poll["state"], fleet.all("messages", name=name), run["status"]) == (before, [], "Running")


def test_at_a_limit_only_a_message_that_would_be_kept_is_refused(fleet, name):
    large = send(fleet, name, "x" * 4998, key="large")
    body = {"name": name, "key": "1", "environment": "Test"}
    assert "the limit kept_message_bytes" in fleet.refused(429, "POST", "messages", body)
    sender = fleet.run(process(f"{{id: s, send: {{message: {name}}}}}")).fails()
    assert "No node waits for the message, and keeping it would pass the limit" in sender.error("s")
    run = waiter(fleet, name)
    assert send(fleet, name, "fits")["status"] == "Used" and got(run) == "fits"
    fleet.call("DELETE", f"messages/{large['id']}")
    sender.command("retry")
    sender.succeeds()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("webhook: , send: {message: a}, parameters: {x: 1}", "starts no run, so 'parameters' has no meaning"),
        ("schedule: '@daily', overlap: skip, send: {message: a}", "so 'overlap' has no meaning"),
        ("webhook: , send: {message: a, key: '${item}'}", "item"),
        ("webhook: , send: {key: a}", "'message'"),
        ("webhook: , send: {message: a, keep: 91d}", "the limit message_keep_days"),
    ],
)
def test_check_finds_what_is_wrong_with_a_triggers_send(fleet, keys, said):
    source = f"process: p\ntriggers: [{{id: t, environment: Test, {keys}}}]\nnodes: [{{id: w, wait: 0s}}]"
    checked = fleet.post("process-checks", {"source": source})
    assert not checked["valid"] and said in checked["problems"][0]["message"]
