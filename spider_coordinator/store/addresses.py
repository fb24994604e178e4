"""The address of a database: how it is read, and how it is shown."""

import re
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, make_url

from spider_coordinator.model.errors import CannotStart

# SQLAlchemy reads all of an address but a list of servers, so that is cut out first.
_POSTGRES = re.compile(
    r"(?:postgres|postgresql|postgresql\+psycopg)://(?P<login>[^:/]*(?::[^@]*)?@)?(?P<servers>[^/?]*)(?P<rest>.*)"
)
_SERVER = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:\[\]]*))(?::(?P<port>[^:]*))?")
_FORMS = (
    "The database must be given as sqlite:///PATH or postgresql://USER:PASSWORD@HOST:PORT/NAME. "
    "Put commas between several servers, brackets around an IPv6 address, and %40 for an @ in the password."
)


def locate(database: str | None, data: Path) -> URL:
    """PostgreSQL's servers are always in the query, as the lists `host` and `port` of equal length."""
    if database is None:
        return URL.create("sqlite", database=str(data / "spider.db"))
    scheme, _, path = database.partition(":///")
    if scheme == "sqlite" and path not in ("", ":memory:"):
        return URL.create("sqlite", database=path)
    parts = _POSTGRES.fullmatch(database.strip())
    if parts is None or "@" in parts["servers"]:
        raise CannotStart(_FORMS)
    url = make_url(f"postgresql+psycopg://{parts['login'] or ''}{parts['rest']}")
    written = [_server(each) for each in parts["servers"].split(",")]
    # As in libpq, the query overrides what stands before it.
    named = [_server(each) if each.count(":") == 1 or "[" in each else (each, "") for each in _listed(url, "host")]
    hosts = [host for host, _ in named] or [unquote(host) for host, _ in written]
    ports = _listed(url, "port") or [port for _, port in (named if any(port for _, port in named) else written)]
    if hosts == [""]:
        hosts *= len(_listed(url, "hostaddr")) or 1
    if len(ports) == 1:
        ports *= len(hosts)
    if len(ports) != len(hosts):
        raise CannotStart(f"The database's address has {len(hosts)} host(s) and {len(ports)} ports. Give one for each.")
    if not all(re.fullmatch("[0-9]{0,5}", port) and 0 < int(port or 1) < 65536 for port in ports):
        raise CannotStart(f"A port in the database's address is not a number from 1 to 65535. {_FORMS}")
    given = {"host": ",".join(hosts), "port": ",".join(ports)}
    return url.difference_update_query(given).update_query_dict({name: text for name, text in given.items() if text})


def _server(text: str) -> tuple[str, str]:
    if (parts := _SERVER.fullmatch(text.strip())) is None:
        raise CannotStart(_FORMS)
    return parts["ipv6"] or parts["name"], parts["port"] or ""


def _listed(url: URL, name: str) -> list[str]:
    return [each.strip() for text in url.normalized_query.get(name, ()) for each in text.split(",")]


def servers(url: URL) -> list[str]:
    """Return each server as HOST:PORT."""
    hosts = [f"[{host}]" if ":" in host else host for host in _listed(url, "host") or [""]]
    ports = _listed(url, "port") or [""] * len(hosts)
    return [f"{host}:{port}" if port else host for host, port in zip(hosts, ports, strict=True)]


def sqlite_file(url: URL) -> Path | None:
    return Path(url.database or "") if url.drivername == "sqlite" else None


def shown(url: URL) -> str:
    """Return the address without its password."""
    if path := sqlite_file(url):
        return str(path)
    login = f"{url.username}{':***' if url.password else ''}@" if url.username else ""
    return f"postgresql://{login}{','.join(servers(url))}/{url.database or ''}"
