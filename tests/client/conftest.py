"""Here no coordinator runs: `server` gives the answers that a test has written."""

import itertools
import socket

import pytest

from spider_client import Client
from tests.client.samples import RUN
from tests.harness.http_proxy import Answer, http_proxy


@pytest.fixture
def server():
    """It answers with a run that has succeeded, unless its script says otherwise."""
    with http_proxy(lambda seen: Answer(body=RUN)) as server:
        yield server


@pytest.fixture
def client(server, monkeypatch):
    for module in ("transport", "waiting"):
        monkeypatch.setattr(f"spider_client.{module}.pauses", lambda: itertools.repeat(0.002))
    with Client(server.url, "token") as client:
        yield client


@pytest.fixture
def unused():
    """A socket that keeps its port from others, and does not listen."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused
