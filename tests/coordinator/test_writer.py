"""The order in which work is written: lanes, and locks that another session holds."""

import asyncio
import threading
import time
from contextlib import contextmanager

import pytest
from sqlalchemy import insert, text

from spider_coordinator.model.errors import NeverStored, StorageError
from spider_coordinator.store import locks, schema
from spider_coordinator.store.addresses import locate
from spider_coordinator.store.engines import begin_writing
from tests.coordinator.test_store import add, stored, with_database

A, B = locks.queue("a"), locks.queue("b")
ALONE = "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'ExclusiveLock' AND objid = 1768187250"


@pytest.fixture
def shared(postgres):
    return locate(postgres.new_database(), None)


@contextmanager
def holding(database, *held):
    with database.engine.connect() as connection:
        begin_writing(connection, alone=False)
        for lock in held:
            locks.take(connection, lock)
        yield connection
        connection.commit()


@contextmanager
def paused(database):
    """What is submitted within the block is all queued before any of it runs."""
    go = threading.Event()
    database.write(lambda transaction: go.wait(), locks=())
    try:
        yield
    finally:
        go.set()


def noting(order, name):
    return lambda transaction: transaction.after_commit(lambda: order.append(name))


def is_alone(transaction):
    return bool(transaction.connection.scalar(text(ALONE)))


def test_lanes_take_turns_and_each_keeps_its_order(tmp_path, monkeypatch):
    monkeypatch.setattr("spider_coordinator.store.write_queue._TURN_SECONDS", 0)
    order = []

    async def use(database):
        with paused(database):
            writes = [database.write(noting(order, number), locks=(), lane="large") for number in range(1000)]
            writes += [database.write(noting(order, name), locks=(), lane="small") for name in "ab"]
        await asyncio.gather(*writes)

    with_database(tmp_path / "spider.db", use)
    assert order == [0, "a", 1, "b", *range(2, 1000)]


def test_cached_read_is_forgotten_once_work_has_taken_a_lock_on_anything_but_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr("spider_coordinator.store.database.REMEMBER_SECONDS", 600)

    async def use(database):
        assert await database.read_cached(stored, "key") == set()
        await database.write(add("a"), locks=[locks.run("a")])
        assert await database.read_cached(stored, "key") == set()
        await database.write(lambda transaction: transaction.lock(A), locks=())
        assert await database.read_cached(stored, "key") == {"a"}

    with_database(tmp_path / "spider.db", use)


@pytest.mark.full
def test_work_that_meets_a_held_lock_is_overtaken_but_not_by_work_that_names_the_same_lock(shared):
    order, messages = [], locks.messages("agent")

    def finds_its_lock_inside(transaction):
        noting(order, "held")(transaction)
        transaction.lock(A)
        return is_alone(transaction)

    async def use(database):
        with holding(database, A):
            with paused(database):
                before = database.write(noting(order, "before"), locks=())
                held = database.write(finds_its_lock_inside, locks=[messages])
                behind = database.write(noting(order, "behind"), locks=[messages])
                other = database.write(noting(order, "other"), locks=[B])
            await asyncio.gather(before, other)
            assert order == ["before", "other"]
        assert await asyncio.gather(held, behind) == [False, None]

    with_database(shared, use)
    assert order == ["before", "other", "held", "behind"]


@pytest.mark.full
def test_work_that_waits_for_the_global_lock_holds_up_no_other(shared):
    async def use(database):
        with holding(database):
            everything = database.write(is_alone, locks=[locks.EVERYTHING])
            await database.write(add("a"), locks=[A])
            assert not everything.done()
        assert await everything

    with_database(shared, use)


@pytest.mark.full
def test_neither_a_failure_nor_work_that_needs_everything_gives_the_global_lock_to_its_batch(shared):
    def needs_everything(transaction):
        transaction.lock(locks.EVERYTHING)
        return is_alone(transaction)

    async def use(database):
        works = [is_alone, add("a", fail=True), is_alone, needs_everything, is_alone]
        with paused(database):
            writes = [database.write(work, locks=()) for work in works]
        return await asyncio.gather(*writes, return_exceptions=True)

    first, failure, *others = with_database(shared, use)
    assert isinstance(failure, ValueError) and [first, *others] == [False, False, True, False]


@pytest.mark.full
def test_deadlock_is_settled_by_repeating_the_work(shared):
    has_first = threading.Event()

    def takes_both(transaction):
        transaction.lock(A)
        has_first.set()
        transaction.lock(B)
        add("done")(transaction)

    async def use(database):
        with holding(database, B) as other:
            write = database.write(takes_both, locks=())
            has_first.wait()
            locks.take(other, A)
        await write
        return await database.read(stored)

    assert with_database(shared, use) == {"done"}


@pytest.mark.full
def test_work_that_another_session_beat_to_a_key_is_repeated_and_sees_that_row(shared):
    async def use(database):
        def add_unless_there(transaction):
            if "a" in stored(transaction.connection):
                return "there"
            with holding(database) as other:
                other.execute(insert(schema.families).values(root_id="a", size=1))
            return add("a")(transaction)

        return await database.write(add_unless_there, locks=())

    assert with_database(shared, use) == "there"


@pytest.mark.full
def test_closing_fails_work_that_still_waits_for_a_lock(shared):
    async def use(database):
        with holding(database, A):
            held = database.write(add("a"), locks=[A])
            await database.writer.close()
        with pytest.raises(StorageError, match="stopping"):
            await held

    with_database(shared, use)


@pytest.mark.full
def test_work_that_outlasts_its_session_twice_fails_for_good_and_alone(shared, monkeypatch):
    monkeypatch.setattr("spider_coordinator.store.writer.LEASE_SECONDS", 0.01)

    async def use(database):
        def slow(transaction):
            session = transaction.connection.scalar(text("SELECT pg_backend_pid()"))
            transaction.connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 20"))
            while True:
                with database.reading() as other:
                    if not other.scalar(text(f"SELECT count(*) FROM pg_stat_activity WHERE pid = {session}")):
                        break
                time.sleep(0.01)
            add("slow")(transaction)

        with paused(database):
            writes = [database.write(work, locks=()) for work in (add("a"), slow, add("b"))]
        return await asyncio.gather(*writes, return_exceptions=True), await database.read(stored)

    results, names = with_database(shared, use)
    assert [type(result) for result in results] == [type(None), NeverStored, type(None)] and names == {"a", "b"}
