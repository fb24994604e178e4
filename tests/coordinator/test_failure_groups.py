"""Failed runs fall into groups by node and cause, and the list finds a group's runs and those that stand at a node."""

import random
import uuid

import pytest

from spider_coordinator.engine import recovery
from spider_coordinator.model.causes import cause_of
from spider_coordinator.model.filters import RunFilter
from spider_coordinator.store.locks import EVERYTHING
from spider_coordinator.store.upgrade import migrate
from tests.harness.bulk import FAILING, Night, groups
from tests.harness.sources import parallel, process, subprocess

MESSAGES = (
    "Order {} was not found",
    "Invoice {} was not found",
    "POST https://erp.example/orders/{}/lines answered with an error.",
    "POST https://erp.example/invoices/{}/lines answered with an error.",
    "These are missing: ['{}', '{}'] (of {})",
    "KeyError: 'total' in {}",
    "KeyError: 'amount' in {}",
)


def test_messages_have_one_cause_exactly_if_they_differ_only_in_ids_and_numbers():
    chance = random.Random(7)
    ids = (
        lambda: chance.randrange(-5, 10**9),
        lambda: f"{chance.uniform(0, 1e6):,.2f}",
        lambda: f"INV-{chance.randrange(999)}",
        lambda: uuid.UUID(int=chance.getrandbits(128), version=4),
        lambda: f"2030-01-{chance.randrange(1, 29):02}T09:00:00+01:00",
        lambda: f"{chance.choice(['ann', 'bo.b'])}@shop.example",
    )

    def causes(message):
        return {cause_of(message.format(*(chance.choice(ids)() for _ in range(3))), None) for _ in range(100)}

    found = [causes(message) for message in MESSAGES]
    assert all(len(each) == 1 for each in found) and len(set.union(*found)) == len(MESSAGES)
    assert cause_of("Missing: [1]", None) == cause_of("Missing: [1, 22, 333]", None)
    assert cause_of("It answered 404", "not_found") != cause_of("It answered 500", "server_error")


def listed(bench, **wanted):
    page = bench.wait(bench.coordinator.history.list_runs(bench.organization, RunFilter(**wanted), "", 100, False))
    return sorted(run.id for run in page.items)


@pytest.mark.both_databases
def test_groups_follow_their_runs(bench):
    night = Night(bench, FAILING)
    first, second, third = (night.start(why=f"Order {number} is locked") for number in (7, 812, 9000))
    other, elsewhere = night.start(why="No stock"), night.start("Production", why="No stock")
    night.start(why="")
    assert [(each.runs, each.environment, each.node, each.message) for each in groups(bench)] == [
        (3, "Test", "book", "Order 9000 is locked"),
        (1, "Production", "book", "No stock"),
        (1, "Test", "book", "No stock"),
    ]
    locked, no_stock, _ = (each.cause for each in groups(bench))
    assert listed(bench, node="book", cause=locked) == [first, second, third]
    assert listed(bench, cause=no_stock) == [other, elsewhere] and listed(bench, node="other", cause=locked) == []
    assert [each.runs for each in groups(bench, within=["Production"])] == [1] and not groups(bench, process="none")

    for run_id, why in ((first, "No stock"), (second, "")):
        bench.edit(run_id, why=why)
        bench.command(run_id, recovery.retry)
    bench.command(third, recovery.abort, False)
    assert [(each.runs, each.cause) for each in groups(bench, environment="test")] == [(2, no_stock)]


@pytest.mark.both_databases
def test_run_stands_only_at_nodes_that_still_count(bench):
    broken = '{id: inner, wait: "${1 / 0}"}'
    handled = bench.start(process(subprocess("around", broken, on_error="{}"), "{id: later, wait: 1h}"))
    failed = bench.start(process("{id: later, wait: 0s}", subprocess("around", broken)))
    aborted = bench.start(process(subprocess("around", broken)))
    bench.command(aborted, recovery.abort, False)
    bench.settle()
    assert listed(bench, node="inner") == listed(bench, node="around") == [failed]
    assert listed(bench, node="later") == listed(bench, node="later", version=1) == [handled]
    assert listed(bench, version=2) == [] and len(listed(bench, version=1)) == 3


@pytest.mark.both_databases
def test_migration_finds_the_groups_of_runs_that_had_failed_before(bench):
    broken = '{id: %s, wait: "${1 / 0}"}'
    looped = '{id: each, fail: {message: "Item ${item} is bad"}, loop: {over: [1, 2]}}'
    bench.start(process(parallel("both", [broken % "left"], [looped])))
    bench.start(process(subprocess("around", broken % "handled", on_error="{}"), broken % "after"))
    bench.settle()
    before = groups(bench)
    assert sorted(each.node for each in before) == ["after", "each", "left"]

    def migrate_again(transaction):
        for table in ("run_failures", "bulk_outcomes", "bulk_targets", "bulk_actions"):
            transaction.connection.exec_driver_sql(f"DROP TABLE {table}")
        transaction.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0007'")
        migrate(transaction.connection, "0008")

    bench.wait(bench.database.write(migrate_again, [EVERYTHING]))
    assert groups(bench) == before
