"""Values and files, on their way to and from a coordinator."""

import enum
import io
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field, SecretStr

from spider_client import Client, Refused, SpiderError, Unreachable
from spider_client.downloads import places_for
from spider_client.values import as_json
from tests.client.samples import CONTENT, DOWNLOAD, FILE
from tests.harness.http_proxy import CUT_ANSWER, DAMAGE_ANSWER, DROP_ANSWER, Answer


class Colour(enum.Enum):
    RED = "red"


class Order(BaseModel):
    total: Decimal = Field(alias="Total")


@dataclass
class Line:
    day: date


def test_values_are_sent_as_modules_write_them():
    values = [Decimal("2000.10"), datetime(2030, 1, 31, 9, tzinfo=UTC), time(9), timedelta(hours=2), Colour.RED, 1.5]
    assert as_json("it", values) == ["2000.10", "2030-01-31T09:00:00Z", "09:00:00", "PT2H", "red", 1.5]
    nested = {uuid.UUID(int=1): (Order(Total=Decimal(1)), Line(date(2030, 1, 31)), {True})}
    assert as_json("it", nested) == {str(uuid.UUID(int=1)): [{"Total": "1"}, {"day": "2030-01-31"}, [True]]}


@pytest.mark.parametrize(
    ("value", "kind", "message"),
    [
        (float("nan"), ValueError, "nan is not a number that JSON can hold"),
        (Decimal("Infinity"), ValueError, "Infinity is not a number"),
        (b"\xff", ValueError, "the bytes are not UTF-8 text"),
        (object(), TypeError, "a value of type object cannot be sent"),
        (SecretStr("x"), TypeError, "a value of type SecretStr cannot be sent"),
        (iter([Path(__file__)]), TypeError, "a value of type list_iterator cannot be sent"),
        (io.StringIO("text"), TypeError, "the file is open as text.* Open it with 'rb'"),
        (Path("missing.pdf"), FileNotFoundError, "there is no such file: 'missing.pdf'"),
        (Path(__file__).parent, FileNotFoundError, "there is no such file"),
    ],
)
def test_bad_value_is_named_before_anything_is_sent(client, server, value, kind, message):
    with pytest.raises(kind, match=rf"parameters\.rows\[1\]: {message}"):
        client.start("greet", "Test", {"rows": [Path(__file__), value]})
    assert server.seen == []


def test_stream_is_sent_whole_on_each_try_and_stays_open(client, server):
    class Stream(io.BytesIO):
        def seekable(self):
            return False

    server.script += [DROP_ANSWER, Answer(201, FILE)]
    client.start("greet", "Test", {"a": (stream := Stream(CONTENT)), "b": stream})
    assert [seen.body for seen in server.seen[:-1]] == [CONTENT, CONTENT] and not stream.closed
    assert json.loads(server.seen[-1].body)["parameters"] == {"a": FILE, "b": FILE}


def test_download_that_breaks_off_is_made_again(client, server, tmp_path):
    server.behind, server.script = lambda seen: DOWNLOAD, [CUT_ANSWER]
    saved = client.download(FILE, tmp_path / "new")
    assert list(saved.parent.iterdir()) == [tmp_path / "new/letter.txt"] and saved.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "kind", "message"), [(CUT_ANSWER, Unreachable, "broke"), (DAMAGE_ANSWER, SpiderError, "it is damaged")]
)
def test_download_that_fails_leaves_nothing(server, tmp_path, fault, kind, message):
    server.behind, server.script = lambda seen: DOWNLOAD, [fault]
    with Client(server.url, "token", retry_seconds=0) as client, pytest.raises(kind, match=message):
        client.download(FILE, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_downloads_of_one_name_replace_neither_each_other_nor_what_is_there(client, server, tmp_path):
    server.behind = lambda seen: DOWNLOAD
    (tmp_path / "letter.txt").write_text("mine")
    with ThreadPoolExecutor(3) as pool:
        saved = list(pool.map(client.download, [FILE] * 3, [tmp_path] * 3))
    assert sorted(path.name for path in saved) == ["letter-2.txt", "letter-3.txt", "letter-4.txt"]
    assert (tmp_path / "letter.txt").read_text() == "mine"


def test_name_with_a_path_is_saved_in_the_folder(client, server, tmp_path):
    server.behind = lambda seen: DOWNLOAD
    assert client.download(FILE | {"name": "../up.txt"}, tmp_path / "in") == tmp_path / "in/.._up.txt"
    with pytest.raises(TypeError, match="That is not a file"):
        client.download({"name": "up.txt"}, tmp_path)


@given(st.text("./\\: aC\0~", max_size=8))
def test_no_name_leads_outside_the_folder(name):
    places = places_for(folder := Path("folder").resolve(), name)
    assert [next(places).resolve().parent for _ in range(2)] == [folder, folder]


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"url": "localhost:8470"}, ValueError, "is not a coordinator's address. Write it as http://HOST:PORT"),
        ({"url": "http://me:secret@127.0.0.1"}, ValueError, "it has a login. Pass a token as token="),
        ({"url": "spider_" + "x" * 43}, ValueError, "^That is a token, where the coordinator's address belongs.$"),
        ({"token": None}, TypeError, "Give the token as text"),
        ({"ca_file": __file__}, ValueError, "it holds no certificate in PEM format"),
        ({"token": "two\nlines"}, Refused, "it holds characters that no token has"),
    ],
)
def test_bad_setting_is_named(server, arguments, kind, message):
    with pytest.raises(kind, match=message):
        Client(**{"url": server.url, "token": "token"} | arguments)


def test_organization_and_token_are_read_as_commands_read_them_and_no_proxy_is_used(server, unused, monkeypatch):
    monkeypatch.setenv("SPIDER_ORG", "shop")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{unused.getsockname()[1]}")
    monkeypatch.setenv("no_proxy", "")
    for organization in (None, "a/b"):
        with Client(f"{server.url}/", "secret\r\n", organization=organization, retry_seconds=0) as client:
            client.run("../x")
            assert "secret" not in repr(client)
    paths = ["/api/v1/orgs/shop/runs/%2E%2E%2Fx", "/api/v1/orgs/a%2Fb/runs/%2E%2E%2Fx"]
    assert [(seen.path, seen.headers["Authorization"]) for seen in server.seen] == [(p, "Bearer secret") for p in paths]
