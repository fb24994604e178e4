import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.harness.waiting import until


class Server:
    """A program with a folder and a free loopback port of its own. Neither of these programs runs as root."""

    def __init__(self, parent=None):
        self._folder = Path(tempfile.mkdtemp(prefix="spider-postgres-", dir=parent))
        self._as_user = {"cwd": self._folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})
        if "user" in self._as_user:
            shutil.chown(self._folder, "nobody")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def url(self, name="postgres"):
        return f"postgresql://spider@127.0.0.1:{self.port}/{name}"

    def query(self, statement, name="postgres"):
        with psycopg.connect(self.url(name), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _launch(self, arguments, env=None):
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                arguments, stdout=log, stderr=log, env=os.environ | (env or {}), **self._as_user
            )
        until(self._answers, (self._folder / "log").read_text)

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)


class Postgres(Server):
    """Debian's PostgreSQL. Its text sorts as English does, as on most servers."""

    def __init__(self, sync=False, parent=None, standby_of=None, env=None):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
        assert found[-1], "These tests need PostgreSQL's server programs. On Debian: apt-get install postgresql"
        super().__init__(parent)
        self._programs, self._numbers, self._sync, self._env = Path(found[-1]).parent, itertools.count(), sync, env
        if standby_of:
            command = [self._programs / "pg_basebackup", "--write-recovery-conf", "--checkpoint=fast"]
            command += ["--dbname", standby_of.url()]
        else:
            command = [self._programs / "initdb", "--auth=trust", "--username=spider", "--encoding=UTF8"]
            command += ["--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run([*command, "--no-sync", "--pgdata=data"], check=True, capture_output=True, **self._as_user)
        self.start()

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        self.query(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self, as_standby=False):
        if as_standby:
            (self._folder / "data/standby.signal").touch()
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "300"]
        self._launch([self._programs / "postgres", *options, *["-F"] * (not self._sync)], self._env)

    def configure(self, name, value):
        self.query(f"ALTER SYSTEM SET {name} = '{value}'")
        self.query("SELECT pg_reload_conf()")
        until(lambda: self.query(f"SHOW {name}") == [(value,)])


class PgBouncer(Server):
    """In front of every database of a server. Keywords are its settings."""

    def __init__(self, server, **settings):
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        assert program, "These tests need PgBouncer. On Debian: apt-get install pgbouncer"
        super().__init__()
        settings |= {"listen_addr": "127.0.0.1", "listen_port": self.port, "unix_socket_dir": "", "auth_type": "any"}
        lines = ["[databases]", f"* = host=127.0.0.1 port={server.port} user=spider", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (self._folder / "pgbouncer.ini").write_text("\n".join(lines))
        self._launch([program, "pgbouncer.ini"])
