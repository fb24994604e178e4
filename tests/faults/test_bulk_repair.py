"""One fix and one command finish 200 failed runs, each paid once, although the coordinator is killed on the way."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import NullPool, create_engine

from spider_coordinator.store.addresses import locate
from tests.harness.api import Run
from tests.harness.sources import process
from tests.harness.waiting import until

pytestmark = [pytest.mark.full, pytest.mark.both_databases]
RUNS = 200
COMMAND = "runs retry --process night --status Failed --node book --to-version 2 --yes --json"


def night(stage, number):
    nodes = process(stage.step("pay ${order.number}", "pay"), stage.step(f"book ${{order.{number}}}", "book"))
    return f"process: night\nparameters: {{order: }}\n{nodes}"


@contextmanager
def held_up_at(fleet, run_id):
    """Meanwhile no transaction that takes this run's turn can commit, however quick the coordinator is."""
    engine = create_engine(locate(fleet.database, fleet.data), poolclass=NullPool)
    with engine.connect() as connection:
        if fleet.database:
            connection.exec_driver_sql(f"SELECT id FROM runs WHERE id = '{run_id}' FOR UPDATE")
            yield
        else:
            endless = "SELECT count(*) FROM log_lines a, log_lines b, log_lines c, log_lines d"
            when = f"BEFORE INSERT ON bulk_outcomes WHEN NEW.run = '{run_id}'"
            connection.exec_driver_sql(f"CREATE TRIGGER hold {when} BEGIN {endless}; END")
            yield
            connection.exec_driver_sql("DROP TRIGGER hold")


def test_one_fix_and_one_command_finish_200_runs_although_the_coordinator_is_killed(new_fleet, stage):
    fleet = new_fleet()
    second = fleet.add_coordinator() if fleet.database else None
    fleet.add_agent()
    fleet.publish(night(stage, "nubmer"))
    ids = [fleet.start("night", order={"number": number}).id for number in range(RUNS)]
    until(lambda: [group["runs"] for group in fleet.all("failure-groups")] == [RUNS], "all runs to fail")
    fleet.publish(night(stage, "number"))

    with ThreadPoolExecutor(1) as threads:
        with held_up_at(fleet, ids[150]):
            command = threads.submit(fleet.spider, *COMMAND.split())
            until(lambda: [action for action in fleet.all("bulk-actions") if action["done"] > 100], "some progress")
            fleet.coordinator.kill()
            ((status, done),) = fleet.query("SELECT status, done FROM bulk_actions")
            assert status == "Running" and 100 < done <= 150 and not command.done()
            assert fleet.query("SELECT count(*) FROM runs WHERE version = 2") == [(done,)]
        if second:
            until(lambda: second.all("bulk-actions")[0]["status"] == "Finished", "the other coordinator to take over")
        fleet.start_coordinator()
        action = command.result().json

    assert (action["status"], action["total"], action["done"], action["refusals"]) == ("Finished", RUNS, RUNS, [])
    until(lambda: len(fleet.all("runs", status="Succeeded", version=2, limit=RUNS)) == RUNS, "all runs to succeed")
    assert Counter(stage.ran) == {f"{step} {number}": 1 for step in ("pay", "book") for number in range(RUNS)}
    asked = fleet.query("SELECT run_id, text FROM log_lines WHERE substr(text, 1, 15) = 'admin has asked'")
    assert sorted(asked) == [(each, f"admin has asked for a retry, in bulk action {action['id']}") for each in ids]
    assert Run(fleet, ids[150]).node("book")["attempt"] == 2
    assert fleet.all("failure-groups") == [] and len(fleet.all("bulk-actions")) == 1
