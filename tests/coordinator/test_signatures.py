"""The forms of signature, against the examples that their makers publish."""

import hmac

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spider_coordinator.model.errors import Unauthorized
from spider_coordinator.model.signatures import SCHEMES

NOW = 1614265330
GITHUB = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
STANDARD = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
EVENT = b'{"id": "evt_1", "object": "event"}'


def stripe(body, timestamp=NOW):
    return hmac.new(b"whsec_abc", b"%d.%b" % (timestamp, body), "sha256").hexdigest()


CALLS = {
    "github": (
        "It's a Secret to Everybody",
        {"x-hub-signature-256": GITHUB, "x-github-delivery": "d-1"},
        b"Hello, World!",
    ),
    "stripe": ("whsec_abc", {"stripe-signature": f"t={NOW},v1={stripe(EVENT)}"}, EVENT),
    "standard": (
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        {"webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp": str(NOW), "webhook-signature": STANDARD},
        b'{"test": 2432232314}',
    ),
}


def verify(name, headers=None, body=None, secret=None, now=NOW):
    scheme, (its_secret, its_headers, its_body) = SCHEMES[name], CALLS[name]
    claim = scheme.claim(its_headers | (headers or {}), now)
    return scheme.verify(claim, [scheme.key(secret or its_secret)], its_body if body is None else body)


def test_good_call_gives_its_delivery_id():
    assert [verify(name) for name in CALLS] == ["d-1", "evt_1", "msg_p5jXN8AQM9LWM0D4loKWxJek"]


@pytest.mark.parametrize("name", CALLS)
def test_other_body_or_secret_is_refused(name):
    for change in ({"body": CALLS[name][2] + b"\n"}, {"secret": "whsec_AAAA"}):
        with pytest.raises(Unauthorized, match="does not match"):
            verify(name, **change)


@pytest.mark.parametrize("name", ["stripe", "standard"])
def test_timestamp_may_be_five_minutes_off(name):
    assert verify(name, now=NOW + 300) == verify(name, now=NOW - 300)
    for now in (NOW + 301, NOW - 301):
        with pytest.raises(Unauthorized, match="300 s off"):
            verify(name, now=now)


def test_one_of_several_signatures_is_enough_but_only_of_version_1():
    assert verify("stripe", {"stripe-signature": f"t={NOW},v1={'0' * 64},v1={stripe(EVENT)},v0=1"})
    assert verify("standard", {"webhook-signature": f"v1a,AAAA v1,AAAA {STANDARD}"})
    for name, headers in [
        ("stripe", {"stripe-signature": f"t={NOW},v0={stripe(EVENT)}"}),
        ("stripe", {"stripe-signature": f"t={NOW + 1},v1={stripe(EVENT)}"}),
        ("standard", {"webhook-signature": STANDARD.replace("v1", "v2")}),
        ("standard", {"webhook-id": "msg_other"}),
    ]:
        with pytest.raises(Unauthorized, match="does not match"):
            verify(name, headers)


def test_body_that_is_no_stripe_event_repeats_only_when_it_is_replayed():
    def id_of(body, at):
        return verify("stripe", {"stripe-signature": f"t={at},v1={stripe(body, at)}"}, body)

    opened, paid = b'{"id": "invoice-1", "is": "open"}', b'{"id": "invoice-1", "is": "paid"}'
    assert (
        len({id_of(opened, NOW), id_of(opened, NOW), id_of(paid, NOW), id_of(paid, NOW + 1), id_of(b"\xff", NOW)}) == 4
    )


def test_standard_secret_is_base64_with_or_without_its_prefix():
    assert verify("standard", secret="MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw\n")
    for secret in ("whsec_", "whsec_not base64!", "é"):
        with pytest.raises(ValueError, match="base64"):
            SCHEMES["standard"].key(secret)


@given(
    st.sampled_from(sorted(CALLS)),
    st.lists(st.sampled_from(["t=", "v1=", "v1,", "sha256=", ",", " ", "é", "9" * 400, str(NOW)])),
)
def test_malformed_headers_are_only_refused(name, pieces):
    with pytest.raises(Unauthorized):
        verify(name, dict.fromkeys(CALLS[name][1], "".join(pieces)))
