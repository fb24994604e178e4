"""A program's calls outlast a coordinator that is killed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from spider_client import Client
from tests.harness.waiting import until


@pytest.mark.full
def test_wait_and_message_go_on_when_the_coordinator_is_back(new_fleet, caplog):
    fleet = new_fleet()
    name = fleet.publish("nodes: [{id: a, wait: {message: go}, outputs: {got: value}}]\noutputs: {got: '${got}'}")
    with ThreadPoolExecutor(2) as pool, Client(fleet.url, fleet.token, retry_seconds=200) as client:
        waiting = pool.submit(client.start(name, "Test").wait)
        fleet.coordinator.kill()
        sending = pool.submit(client.send_message, "go", "Test", 7)
        until(lambda: len(caplog.messages) == 2, "both to say that they try again")
        fleet.start_coordinator()
        assert waiting.result().outputs == {"got": 7}
        assert [message["id"] for message in fleet.all("messages")] == [sending.result().id]
