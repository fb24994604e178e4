"""PostgreSQL with a standby that takes over, and behind PgBouncer."""

from contextlib import ExitStack, closing

import psycopg
import pytest

from spider_coordinator.model.errors import CannotStart
from spider_coordinator.store.addresses import locate
from spider_coordinator.store.engines import open_engine
from tests.harness.commands import spider
from tests.harness.postgres import PgBouncer, Postgres
from tests.harness.sources import process
from tests.harness.waiting import until

pytestmark = pytest.mark.full
SESSIONS = "SELECT query FROM pg_stat_activity WHERE datname = 'test_0' AND backend_type = 'client backend'"


def health(fleet):
    return [fleet.request("GET", f"/health/{name}").status for name in ("live", "ready")]


def test_every_connection_follows_the_primary_and_readiness_tells_when_there_is_none(new_fleet, stage, tmp_path):
    with closing(Postgres()) as old, ExitStack() as stack:
        old.new_database()
        new = stack.enter_context(closing(Postgres(standby_of=old)))
        old.configure("synchronous_standby_names", "*")
        address = f"postgresql://spider:secret@127.0.0.1:{old.port},127.0.0.1:{new.port}/test_0"
        fleet = new_fleet(database=address)
        fleet.add_agent()
        stage.hold("a")
        run = fleet.run(process(stage.step("a"), stage.step("b")))
        run.logs_line("At a")
        spider("coordinator", "backup", tmp_path / "standby.zip", "--data", fleet.data, "--database", new.url("test_0"))

        # Fencing breaks no connection, so each has to find out for itself.
        old.configure("default_transaction_read_only", "on")
        until(lambda: health(fleet) == [200, 503])
        stage.release("a")
        until(lambda: not old.query(SESSIONS), lambda: old.query(SESSIONS))
        refusal = fleet.refused(503, "GET", run.path)
        assert f"port {old.port}: session is read-only" in refusal and f"port {new.port}: " in refusal
        new.query("SELECT pg_promote()")
        until(lambda: health(fleet) == [200, 200])
        assert run.succeeds() and stage.ran == ["a", "b"] and fleet.issues() == []

        # The old primary comes back as a standby, and is still the first in the address.
        old.crash()
        old.start(as_standby=True)
        new.crash()
        until(lambda: health(fleet) == [200, 503])
        new.start()
        until(lambda: health(fleet) == [200, 200])
        assert fleet.run(process(stage.step("c"))).succeeds()
        until(lambda: not old.query(SESSIONS), lambda: old.query(SESSIONS))
        backup = spider(
            "coordinator", "backup", tmp_path / "b.zip", "--data", fleet.data, "--database", address, "--json"
        )
        assert backup.json["rows"]["runs"] == 2
        assert "secret" not in fleet.coordinator.output()


@pytest.mark.parametrize("mode", ["transaction", "statement"])
@pytest.mark.parametrize(("sessions", "rotates"), [(1, 0), (1, 1), (2, 1), (3, 1), (5, 0)])
def test_pooler_that_shares_sessions_is_refused_however_it_picks_them(postgres, mode, sessions, rotates):
    settings = {"pool_mode": mode, "default_pool_size": sessions, "server_round_robin": rotates}
    with closing(PgBouncer(postgres, **settings)) as pooler:
        with ExitStack() as clients:  # their overlapping queries fill the pool
            for _ in range(sessions):
                client = clients.enter_context(closing(psycopg.connect(pooler.url(), autocommit=True))).pgconn
                client.send_query(b"SELECT pg_sleep(0.1)")
                clients.callback(list, iter(client.get_result, None))
        with pytest.raises(CannotStart, match=r"PgBouncer, in transaction or statement mode.*pool_mode = session"):
            open_engine(locate(pooler.url(), None))
        assert pooler.query("SHOW enable_seqscan") == [("on",)]


def test_coordinator_works_behind_a_pooler_in_session_mode_only(postgres, new_fleet, tmp_path):
    name = postgres.new_database().rpartition("/")[2]
    with closing(PgBouncer(postgres, pool_mode="transaction")) as pooler:
        address = pooler.url(name).replace("spider@", "spider:secret@")
        refusal = spider(
            "coordinator", "serve", "--data", tmp_path / "data", "--port", 0, "--database", address, status=1
        )
        assert "pool_mode = session" in refusal.stderr and "secret" not in refusal.stderr
    with closing(PgBouncer(postgres, pool_mode="session")) as pooler:
        fleet = new_fleet(database=pooler.url(name))
        assert fleet.run(process("{id: w, wait: 10ms}")).succeeds()
        fleet.coordinator.kill()
