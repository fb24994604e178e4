"""A webhook with `verify` takes what its sender has signed, once, and nothing else."""

import base64
import hmac
import itertools

import pytest

from tests.harness.triggers import Triggered

pytestmark = pytest.mark.both_databases
SECRET = "whsec_c2VjcmV0"
PARTS = "multipart/form-data; boundary=b"
SCAN = b'--b\r\nContent-Disposition: form-data; name="scan"; filename="a.pdf"\r\n\r\n%b\r\n--b--\r\n'
_numbers = itertools.count()


@pytest.fixture(scope="module")
def settings():
    return {"webhook_calls": 8, "webhook_bytes": 1 << 20}


class Signed(Triggered):
    def __init__(self, fleet, scheme="github", secret=SECRET):
        self.connection = f"sender{next(_numbers)}"
        super().__init__(fleet, f"webhook: {{verify: {{scheme: {scheme}, connection: {self.connection}}}}}")
        if secret:
            self.set(secret=secret)

    def set(self, environment="Test", **settings):
        body = {"kind": "webhook-secret", "settings": settings}
        return self.fleet.call("PUT", f"connections/{self.connection}/settings/{environment}", body)

    def from_github(self, data=b"{}", kind="application/json", secret=SECRET, **headers):
        signature = "sha256=" + hmac.new(secret.encode(), data, "sha256").hexdigest()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.post(data=data, headers={"Content-Type": kind, "X-Hub-Signature-256": signature} | headers)

    def bodies(self):
        return [run["variables"]["body"] for run in self.firings()]


def stored_files(fleet):
    return fleet.query("select count(*) from files")


def test_signature_covers_the_bytes_of_any_kind_of_body(fleet):
    hook, large = Signed(fleet), bytes(range(256)) * 2000
    for kind, data in [
        ("application/json", b'{ "a" :\t1.0 }\r\n'),
        ("application/x-www-form-urlencoded", b"a=b+%63"),
        ("text/plain; charset=latin1", b"J\xf6rg"),
        ("application/json", b""),
        (PARTS, SCAN % large),
        ("application/pdf", b"%PDF\xff"),
    ]:
        assert hook.from_github(data, kind).status == 201
    *plain, form, document = hook.bodies()
    assert plain == [{"a": 1.0}, {"a": "b c"}, "Jörg", {}]
    contents = [fleet.request("GET", f"files/{each['id']}").content for each in (form["scan"], document)]
    assert contents == [large, b"%PDF\xff"]
    assert hook.from_github(b"{").status == 400
    assert hook.from_github(b" " * ((1 << 20) + 1)).status == 413


def test_forged_calls_leave_no_trace_and_use_no_allowance(fleet):
    hook, files = Signed(fleet), stored_files(fleet)
    assert "X-Hub-Signature-256 is missing" in hook.anyone.refused(401, "POST", hook.address, {})
    for _ in range(4):
        for kind, data in ((PARTS, SCAN % b"x"), ("application/pdf", b"x"), ("application/json", b"{")):
            assert hook.from_github(data, kind, secret="guess", X_GitHub_Delivery="1").status == 401
    assert hook.firings() == [] and stored_files(fleet) == files
    statuses = [hook.from_github(X_GitHub_Delivery=str(number)).status for number in range(12)]
    assert statuses[:8] == [201] * 8 and statuses[-1] == 429


def test_redelivery_starts_and_stores_nothing_more(fleet):
    hook = Signed(fleet)
    first, files = hook.from_github(SCAN % b"x", PARTS, X_GitHub_Delivery="1"), stored_files(fleet)
    for number in range(8):
        again = hook.from_github(SCAN % b"x", PARTS, X_GitHub_Delivery="1", Idempotency_Key=str(number))
        assert (again.status, again.json) == (201, first.json)
    assert stored_files(fleet) == files and len(hook.started()) == 1
    assert hook.from_github(X_GitHub_Delivery="2").json != first.json


def test_stripe_event_counts_once_however_it_is_signed_again(fleet, clock):
    hook = Signed(fleet, "stripe")

    def send(pending, age=0):
        data, at = (
            b'{"id": "evt_1", "object": "event", "pending_webhooks": %d}' % pending,
            int(clock.now().timestamp()) - age,
        )
        signature = hmac.new(SECRET.encode(), b"%d.%b" % (at, data), "sha256").hexdigest()
        return hook.post(data=data, headers={"Stripe-Signature": f"t={at},v1={signature}"})

    assert send(2, age=400).status == 401
    assert send(2, age=60).json == send(1).json
    assert [body["pending_webhooks"] for body in hook.bodies()] == [2]


def test_standard_call_is_signed_with_the_decoded_secret(fleet, clock):
    hook, at = Signed(fleet, "standard"), str(int(clock.now().timestamp()))
    signature = base64.b64encode(hmac.digest(b"secret", f"m1.{at}.[1]".encode(), "sha256")).decode()
    headers = {"Webhook-Id": "m1", "Webhook-Timestamp": at, "Webhook-Signature": f"v1,{signature}"}
    assert [hook.post(data=data, headers=headers).status for data in (b"[2]", b"[1]", b"[1]")] == [401, 201, 201]
    assert hook.bodies() == [[1]]
    hook.set(secret="not base64!")
    assert "'secret' does not fit the scheme standard" in hook["problem"]


def test_old_secret_serves_until_it_is_removed(fleet):
    hook = Signed(fleet)
    shown = hook.set(secret="new", old_secret=SECRET)["environments"]["Test"]
    assert (shown["settings"], shown["secrets"]) == ({}, ["old_secret", "secret"])
    assert [hook.from_github(secret=each).status for each in ("new", SECRET)] == [201, 201]
    hook.set(old_secret=None)
    assert [hook.from_github(secret=each).status for each in ("new", SECRET)] == [201, 401]


def test_trigger_says_why_it_refuses_every_call(fleet):
    hook = Signed(fleet, secret=None)
    assert hook["problem"] == f"It refuses every call. Its connection '{hook.connection}' has not been made."
    hook.set("Production", secret=SECRET)
    assert "has no settings for Test" in fleet.spider("triggers", "show", hook.name, "t").stdout
    refused = hook.from_github()
    assert refused.status == 401 and "no usable secret" in refused.json["detail"]
    (warning,) = fleet.post("process-checks", {"source": f"process: {hook.name}\n{hook.source}"})["problems"]
    assert warning["message"] == f"Connection '{hook.connection}' has no settings for Test."
    hook.set(secret=SECRET)
    assert (hook["problem"], hook.from_github().status) == (None, 201)


def test_renaming_the_connection_is_followed(fleet):
    hook = Signed(fleet)
    assert fleet.call("PATCH", f"connections/{hook.connection}", {"name": "Code host"})["used_by"] == [hook.name]
    assert hook.from_github().status == 201
    assert "{scheme: github, connection: Code host}" in fleet.get(f"processes/{hook.name}/export")["source"]


def test_redelivered_callback_sends_one_message(fleet):
    hook = Signed(fleet)
    hook.republish("}}}]", "}}, send: {message: booked, key: '${body.number}'}}]")
    answers = [hook.from_github(b'{"number": 7}', X_GitHub_Delivery="1") for _ in range(2)]
    assert [(each.status, each.json) for each in answers] == [(201, answers[0].json)] * 2
    assert hook.from_github(b'{"number": 8}', secret="guess").status == 401
    assert [message["key"] for message in fleet.all("messages", name="booked")] == ["7"]
