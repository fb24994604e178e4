"""A webhook whose limits are low."""

import pytest

from tests.harness.triggers import FORM_TYPE, Triggered
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases


@pytest.fixture(scope="module")
def settings():
    return {"webhook_bytes": 2000, "webhook_calls": 12}


@pytest.mark.full
def test_webhook_refuses_what_is_wrong_and_starts_nothing(fleet):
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
