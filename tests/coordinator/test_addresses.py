import pytest
from sqlalchemy import create_engine

from spider_coordinator.model.errors import CannotStart
from spider_coordinator.store.addresses import locate
from spider_coordinator.store.engines import shown


@pytest.mark.parametrize(
    ("servers", "query", "host", "port", "shown_as"),
    [
        ("a", "", "a", None, "a"),
        ("a:1", "", "a", "1", "a:1"),
        ("a:1,b:2", "", "a,b", "1,2", "a:1,b:2"),
        ("a:1, b:2", "", "a,b", "1,2", "a:1,b:2"),
        ("a,b", "", "a,b", ",", "a,b"),
        ("a,b:2", "", "a,b", ",2", "a,b:2"),
        ("a,b", "port=1", "a,b", "1,1", "a:1,b:1"),
        ("[::1]", "", "::1", None, "[::1]"),
        ("[::1]:1,[2001:db8::2],c:3", "", "::1,2001:db8::2,c", "1,,3", "[::1]:1,[2001:db8::2],c:3"),
        ("%2Frun%2Fpg:1,b:2", "", "/run/pg,b", "1,2", "/run/pg:1,b:2"),
        ("", "host=a,b&port=1,2", "a,b", "1,2", "a:1,b:2"),
        ("", "host=a,b&port=1", "a,b", "1,1", "a:1,b:1"),
        (":1", "host=a,b", "a,b", "1,1", "a:1,b:1"),
        ("", "host=::1,::2&port=1,2", "::1,::2", "1,2", "[::1]:1,[::2]:2"),
        ("", "host=a:1&host=[::1]:2", "a,::1", "1,2", "a:1,[::1]:2"),
        ("", "host=/run/pg", "/run/pg", None, "/run/pg"),
        ("", "hostaddr=127.0.0.1,127.0.0.2&port=1,2", ",", "1,2", ":1,:2"),
        ("", "", None, None, ""),
    ],
)
def test_servers_reach_the_driver_and_are_shown_without_the_password(servers, query, host, port, shown_as):
    url = locate(f"postgres://me:s/e?c,r:e%40t@{servers}/db?sslpassword=hidden&{query}", None)
    given = create_engine(url).dialect.create_connect_args(url)[1]
    assert (given.get("host"), given.get("port")) == (host, port)
    assert (given["user"], given["password"], given["dbname"]) == ("me", "s/e?c,r:e@t", "db")
    assert shown(url) == f"postgresql://me:***@{shown_as}/db"


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://me:secret@a:1,b:x/db", "not a number"),
        ("postgresql://me:secret@a:70000/db", "not a number"),
        ("postgresql://me:secret/db", "not a number"),
        ("postgresql://me:secret@/db?host=a,b,c&port=1,2", "3 host.* 2 ports"),
        ("postgresql://me:secret@::1:5432/db", "brackets"),
        ("postgresql://me:top@secret@a/db", "%40"),
        ("mysql://me:secret@a/db", "must be given as"),
    ],
)
def test_wrong_address_is_refused_with_its_cause_and_without_the_password(address, cause):
    with pytest.raises(CannotStart, match=cause) as refusal:
        locate(address, None)
    assert "secret" not in str(refusal.value)
