"""What is sent again, and what never is."""

import itertools
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spider_client import Client, NotFound, Refused, RunFailed, SpiderError, Unreachable, WaitTimeout
from spider_client.retries import Patience, Repeat, pauses, seconds_asked_for
from tests.client.samples import RUN, RUNNING
from tests.harness.http_proxy import CUT_ANSWER, DROP_ANSWER, PASS, STALL_ANSWER, Answer, http_proxy, problem

FAULTS = [DROP_ANSWER, CUT_ANSWER, Answer(502), Answer(503), Answer(504), problem(503), problem(429), Answer(429)]


def test_read_outlasts_each_passing_fault(client, server):
    server.script += FAULTS
    assert client.run("r1").status == "Succeeded" and len(server.seen) == len(FAULTS) + 1


def test_start_keeps_its_key_and_body_through_all_tries_and_the_next_has_another_key(client, server):
    server.script += FAULTS
    client.start("greet", "Test", start_at=timedelta(hours=1))
    assert len({(seen.headers["Idempotency-Key"], seen.body) for seen in server.seen}) == 1
    client.start("greet", "Test")
    assert len({seen.headers["Idempotency-Key"] for seen in server.seen}) == 2


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_change_that_may_have_arrived_is_never_repeated(client, server, method):
    for fault in FAULTS:
        server.seen.clear()
        server.script += [PASS, fault]
        client.run("r1")  # aiohttp is most inclined to repeat a request on a connection that it has used before
        with pytest.raises((Unreachable, Refused)) as caught:
            client.request(method, "counters/visits", {}, idempotency_key="which the route ignores")
        assert [seen.method for seen in server.seen] == ["GET", method], fault
        assert getattr(caught.value, "may_have_arrived", True)


def test_change_is_repeated_while_it_cannot_have_arrived(unused, monkeypatch):
    port = unused.getsockname()[1]
    with ExitStack() as stack:

        def listen_after_the_first_failure():
            unused.close()
            stack.enter_context(http_proxy(lambda seen: Answer(body={"value": 1}), port))
            yield from itertools.repeat(0.002)

        monkeypatch.setattr("spider_client.transport.pauses", listen_after_the_first_failure)
        client = stack.enter_context(Client(f"http://127.0.0.1:{port}", "token"))
        assert client.request("POST", "counters/visits/increase") == {"value": 1}


@pytest.mark.parametrize("answer", [problem(404), problem(422), problem(500), Answer(500), Answer(200, b"<html>")])
def test_lasting_refusal_is_not_repeated(client, server, answer):
    server.script += [answer]
    with pytest.raises(SpiderError) as caught:
        client.run("r1")
    assert len(server.seen) == 1 and not isinstance(caught.value, Unreachable)


def test_tries_end_with_the_time_and_say_whether_the_request_may_have_arrived(server, unused):
    server.behind = lambda seen: Answer(502)
    with Client(server.url, "token", retry_seconds=0.05) as client, pytest.raises(Unreachable, match="502") as caught:
        client.start("greet", "Test")
    assert caught.value.may_have_arrived and len(server.seen) > 1
    nowhere = Client(f"http://127.0.0.1:{unused.getsockname()[1]}", "token", retry_seconds=0)
    with nowhere, pytest.raises(Unreachable, match="nothing listens on port") as caught:
        nowhere.start("greet", "Test")
    assert not caught.value.may_have_arrived


def test_start_that_may_have_arrived_is_not_reported_as_refused(server):
    server.behind, server.script = lambda seen: problem(503, "It stored nothing."), [DROP_ANSWER]
    with Client(server.url, "token", retry_seconds=0.05) as client, pytest.raises(Unreachable) as caught:
        client.start("greet", "Test")
    assert str(caught.value) == "It stored nothing. The request may have taken effect."


def test_answer_that_never_ends_counts_as_lost(server, monkeypatch):
    monkeypatch.setattr("spider_client.async_client._SILENCE_SECONDS", 0.2)
    server.script += [STALL_ANSWER]
    with Client(server.url, "token") as client:
        assert client.start("greet", "Test").id == "r1" and len(server.seen) > 1


def test_retry_after_is_waited_for_unless_it_is_too_long(client, server, caplog):
    server.script += [problem(429, "Too many.", Retry_After="1"), problem(429, "Far too many.", Retry_After="31")]
    began = time.monotonic()
    with pytest.raises(Refused, match="Far too many") as caught:
        client.run("r1")
    assert time.monotonic() - began > 0.9 and (caught.value.status, len(server.seen)) == (429, 2)
    assert caplog.messages == ["Too many. Trying again for up to 30 s."]


def test_retry_after_has_seconds_or_a_date():
    assert 50 < seconds_asked_for(format_datetime(datetime.now(UTC) + timedelta(minutes=1), usegmt=True)) <= 60
    texts = ("7", "", "-1", "soon", "Sun, 06 Nov 1994 08:49:37 GMT", "Sun Nov  6 08:49:37 1994")
    assert list(map(seconds_asked_for, texts)) == [7, 0, 0, 0, 0, 0]


def test_pauses_grow_to_a_bound():
    lengths = list(itertools.islice(pauses(), 100))
    assert lengths[0] <= 0.2 and all(4 <= length <= 8 for length in lengths[20:])


@given(st.builds(Unreachable, st.just(""), st.just(True)) | st.builds(Refused, st.just(""), st.integers(400, 599)))
def test_no_answer_makes_an_unsafe_request_repeatable(error):
    patience = Patience(9, 9, 9, 9)
    assert patience.seconds_for(Repeat.UNSAFE, error, isinstance(error, Unreachable)) == 0


def test_wait_outlasts_faults_whatever_the_time_for_retries(client, server, caplog):
    with Client(server.url, "token", retry_seconds=0) as impatient:
        server.script += [Answer(body=RUNNING), *FAULTS, Answer(body=RUNNING)]
        run = impatient.run("r1")
        assert run.wait() is run and run.outputs == {"greeting": "Hello"}
    assert len(caplog.messages) == 1 and caplog.messages[0].endswith("Trying again until it answers.")


def test_wait_ends_at_its_timeout_while_the_coordinator_is_away_and_on_a_refusal(client, server):
    server.script += [Answer(body=RUNNING)]
    run = client.run("r1")
    server.behind = lambda seen: Answer(502)
    with pytest.raises(WaitTimeout, match=r"has not ended in 0\.05 s\. It was last seen as Running"):
        run.wait(0.05)
    server.behind = lambda seen: problem(404)
    with pytest.raises(NotFound):
        run.wait()


def test_fields_and_statuses_of_a_later_coordinator_are_tolerated(client, server):
    later = {"status": "Paused", "colour": "red"}
    server.script += [Answer(body=RUNNING | later), Answer(body=RUNNING | later), Answer(body=RUN | {"status": "Lost"})]
    run = client.run("r1")
    assert run.status == "Paused"
    with pytest.raises(RunFailed, match="Run r1 of 'greet' is Lost"):
        run.wait()


def test_json_of_another_server_is_an_error_of_the_clients(client, server):
    server.behind = lambda seen: Answer(body={"hello": 1})
    with pytest.raises(SpiderError, match="not as a Spider coordinator gives it: id: Field required"):
        client.run("r1")
    with pytest.raises(SpiderError, match="not a list with pages"):
        next(client.runs())
