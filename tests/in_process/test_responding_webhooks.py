"""A webhook with `respond` answers with its run's outputs."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.harness.api import Run
from tests.harness.triggers import Triggered
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases
NODES = """\
outputs: {twice: "${2 * n}"}
nodes:
  - {id: ask, when: "${n == 1}", form: {fields: {}}}
  - {id: broken, when: "${n == 2}", fail: {message: The password is hunter2}}
  - {id: refused, when: "${n == 3}", fail: {abort: true, message: Three is too many}}
"""


def responding(fleet, webhook="{respond: 2m}"):
    return Triggered(fleet, f"webhook: {webhook}", "{n: {type: integer}}", NODES)


def only_run(hook):
    (run,) = until(lambda: hook.fleet.all("runs", process=hook.name))
    return Run(hook.fleet, run["id"])


def test_answer_is_the_outputs(fleet):
    answer = (hook := responding(fleet)).post({"n": 21})
    assert (answer.status, answer.json, answer.headers["Spider-Run"]) == (200, {"twice": 42}, only_run(hook).id)
    assert hook.post({"n": "x"}).status == 422


def test_plain_webhook_answers_with_ids(fleet):
    answer, (firing,) = (hook := responding(fleet, "true")).post({"n": 21}), hook.firings()
    assert (answer.status, answer.json["trigger_run"], answer.json["runs"]) == (201, firing["id"], [only_run(hook).id])


def test_call_waits_for_the_end(fleet):
    hook = responding(fleet)
    with ThreadPoolExecutor() as threads:
        answer = threads.submit(hook.post, {"n": 1})
        fleet.post(f"tasks/{only_run(hook).task()['id']}/submit", {"answers": {}})
        assert answer.result().json == {"twice": 2}


def test_slow_run_gets_202_and_a_repeat_gets_its_outputs(fleet):
    hook, key = responding(fleet, "{respond: 50ms}"), {"Idempotency-Key": "k"}
    first = hook.post({"n": 1}, headers=key)
    run = only_run(hook)
    assert (first.status, first.json["runs"]) == (202, [run.id])
    assert hook.post({"n": 1}, headers=key).json == first.json
    fleet.post(f"tasks/{run.task()['id']}/submit", {"answers": {}})
    run.succeeds()
    assert hook.post({"n": 1}, headers=key).json == {"twice": 2} and len(hook.started()) == 1


def test_caller_reads_only_the_message_of_a_fail_that_aborts(fleet):
    hook, key = responding(fleet), {"Idempotency-Key": "k"}
    failed = hook.anyone.refused(500, "POST", hook.address, {"n": 2}, headers=key)
    run = only_run(hook)
    assert failed == f"Run {run.id} has failed."
    run.command("abort")
    assert hook.anyone.refused(422, "POST", hook.address, {"n": 2}, headers=key) == f"Run {run.id} was aborted."
    assert hook.anyone.refused(422, "POST", hook.address, {"n": 3}).endswith("was aborted: Three is too many")


def test_run_goes_on_when_its_caller_hangs_up(fleet):
    hook, address, body = responding(fleet), urlsplit(fleet.url), json.dumps({"n": 1})
    with socket.create_connection((address.hostname, address.port)) as caller:
        caller.sendall(f"POST {hook.address} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        task = (run := only_run(hook)).task()
    fleet.post(f"tasks/{task['id']}/submit", {"answers": {}})
    assert run.succeeds()["outputs"] == {"twice": 2}
