"""On PostgreSQL, a lock that another session holds stops only the work that needs it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from spider_coordinator.store import locks
from spider_coordinator.store.addresses import locate
from spider_coordinator.store.engines import begin_writing, open_engine
from tests.harness import queues
from tests.harness.fleet import Fleet
from tests.harness.sources import assign, process
from tests.harness.waiting import until

pytestmark = pytest.mark.full
STEP = assign("a", "out", 1)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, postgres):
    with closing(Fleet(tmp_path_factory.mktemp("held"), {"SPIDER_DATABASE": postgres.new_database()})) as fleet:
        fleet.add_agent("one")
        yield fleet


@contextmanager
def holding(fleet, lock):
    """Yields a function that waits until the coordinator has met the lock."""
    engine = open_engine(locate(fleet.database, None))
    with engine.connect() as connection:
        begin_writing(connection, alone=False)
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        locks.take(connection, lock)
        blocked = "SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        try:
            yield lambda: until(lambda: connection.exec_driver_sql(blocked).all(), "a wait for the lock")
        finally:
            connection.invalidate()
    engine.dispose()


def id_of(fleet, name):
    return fleet.query(f"SELECT id FROM resources WHERE name = '{name}'")[0][0]


def goes_on_beside(fleet, lock, held_work, other_work):
    with ThreadPoolExecutor(1) as pool, holding(fleet, lock) as await_meeting:
        held = pool.submit(held_work)
        await_meeting()
        other_work()
        assert fleet.request("GET", "/health/ready").status == 200 and not held.done()
    held.result()


def test_queue(fleet):
    held, other = fleet.make("queue"), fleet.make("queue")
    lock = locks.queue(id_of(fleet, held))
    goes_on_beside(fleet, lock, lambda: queues.add(fleet, held, 1), lambda: queues.add(fleet, other, 1, 2))
    assert [len(queues.entries(fleet, name)) for name in (held, other)] == [1, 2]


def test_counter(fleet):
    def increase(name, by):
        return fleet.post(f"counters/{name}/increase", {"environment": "Test", "by": by})

    held, other = fleet.make("counter"), fleet.make("counter")
    goes_on_beside(
        fleet, locks.named("counter", id_of(fleet, held)), lambda: increase(held, 1), lambda: increase(other, 2)
    )
    assert [fleet.get(f"counters/{name}")["values"]["Test"] for name in (held, other)] == [1, 2]


def test_run(fleet):
    name, waits = fleet.publish(process(STEP)), fleet.publish(process("{id: w, wait: 1h}"))
    held, other = fleet.start(waits), fleet.start(waits)

    def other_work():
        other.command("abort")
        fleet.start(name).succeeds()

    goes_on_beside(fleet, locks.run(held.id), lambda: held.command("abort"), other_work)
    assert held["status"] == other["status"] == "Aborted"


def test_run_whose_wait_ends_holds_up_no_other_wait(fleet):
    name = fleet.publish(process("{id: w, wait: 0.1s}"))
    held = fleet.run(process("{id: w, wait: 1h}"))
    with holding(fleet, locks.run(held.id)) as await_meeting:
        fleet.query(f"UPDATE nodes SET wake_at = 0 WHERE run_id = '{held.id}' AND wake_at IS NOT NULL RETURNING key")
        await_meeting()
        fleet.start(name).succeeds()
        assert held["status"] != "Succeeded"
    held.succeeds()


def test_run_that_is_first_in_line_for_an_agent_holds_up_no_other(fleet):
    name = fleet.publish(process(STEP))
    fleet.change_agent("one", maintenance=True)
    held, other = fleet.start(name), fleet.start(name)
    with holding(fleet, locks.run(held.id)):
        fleet.change_agent("one", maintenance=False)
        other.succeeds()
        assert held["status"] == "Waiting for an agent"
    held.succeeds()
