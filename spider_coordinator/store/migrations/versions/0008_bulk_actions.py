"""What acting on many runs at once needs, and the groups of failed runs."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

from spider_coordinator.model.causes import MESSAGE_CHARACTERS, cause_of
from spider_sdk.contracts.values import storable

revision = "0008"
down_revision = "0007"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_RUNS_AT_A_TIME = 500
_FAILED_RUNS = sa.text("""
    SELECT id AS run_id, organization_id, environment, process_id, version,
        COALESCE(finished_at, created_at) AS failed_at
    FROM runs WHERE status = 'Failed' AND NOT is_trigger_run
""")
_COUNTING_FAILURES = sa.text("""
    WITH RECURSIVE tree AS (
        SELECT run_id, key, node_id, delegating, failure FROM nodes
        WHERE run_id IN :ids AND parent_key IS NULL AND status = 'Failed' AND NOT replaced AND NOT excused
        UNION ALL
        SELECT nodes.run_id, nodes.key, nodes.node_id, nodes.delegating, nodes.failure
        FROM tree JOIN nodes ON nodes.run_id = tree.run_id AND nodes.parent_key = tree.key
        WHERE tree.delegating AND nodes.status = 'Failed' AND NOT nodes.replaced AND NOT nodes.excused
    )
    SELECT run_id, node_id, failure FROM tree WHERE NOT delegating AND failure IS NOT NULL ORDER BY run_id, key
""").bindparams(sa.bindparam("ids", expanding=True))


def upgrade() -> None:
    _note_present_failures(_add_failures())
    _add_bulk_actions()


def _add_failures() -> sa.Table:
    table = op.create_table(
        "run_failures",
        sa.Column("run_id", _TEXT, nullable=False),
        sa.Column("node_id", _TEXT, nullable=False),
        sa.Column("cause", _TEXT, nullable=False),
        sa.Column("organization_id", _TEXT, nullable=False),
        sa.Column("environment", _TEXT, nullable=False),
        sa.Column("process_id", _TEXT, nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("failed_at", sa.Double(), nullable=False),
        sa.Column("code", _TEXT),
        sa.Column("message", _TEXT, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_run_failures_run_id")),
        sa.PrimaryKeyConstraint("run_id", "node_id", "cause", name=op.f("pk_run_failures")),
        sqlite_with_rowid=False,
    )
    columns = ["organization_id", "environment", "process_id", "node_id", "cause", "version", "failed_at", "run_id"]
    op.create_index("run_failures_by_group", "run_failures", columns)
    return table


def _note_present_failures(table: sa.Table) -> None:
    connection = op.get_bind()
    failed = connection.execute(_FAILED_RUNS).all()
    for first in range(0, len(failed), _RUNS_AT_A_TIME):
        runs = {run.run_id: run._asdict() for run in failed[first : first + _RUNS_AT_A_TIME]}
        rows: dict[tuple[str, str, str | None, str | None], dict[str, Any]] = {}
        for run_id, node_id, text in connection.execute(_COUNTING_FAILURES, {"ids": list(runs)}):
            failure = json.loads(text)
            message, code = storable(failure["message"]), failure.get("code") and storable(failure["code"])
            # As in a run that fails from now on, the first of the rounds that failed alike stands for them all.
            if (alike := (run_id, node_id, code, failure.get("cause"))) not in rows:
                own = {"node_id": node_id, "cause": cause_of(message, code), "code": code}
                rows[alike] = runs[run_id] | own | {"message": message[:MESSAGE_CHARACTERS]}
        op.bulk_insert(
            table, list({(row["run_id"], row["node_id"], row["cause"]): row for row in rows.values()}.values())
        )


def _add_bulk_actions() -> None:
    op.create_table(
        "bulk_actions",
        sa.Column("id", _TEXT, nullable=False),
        sa.Column("organization_id", _TEXT, nullable=False),
        sa.Column("name", _TEXT, nullable=False),
        sa.Column("requested_by", _TEXT, nullable=False),
        sa.Column("environments", _TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("idempotency_key", _TEXT),
        sa.Column("request_digest", _TEXT),
        sa.Column("status", _TEXT, nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("coordinator_id", _TEXT),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("refused", sa.Integer(), nullable=False),
        sa.Column("passed_over", sa.Integer(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.Column("cancelled_by", _TEXT),
        sa.Column("request", _TEXT, nullable=False),
        sa.Column("outputs", _TEXT),
        sa.ForeignKeyConstraint(
            ["organization_id"], ["organizations.id"], name=op.f("fk_bulk_actions_organization_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_bulk_actions")),
        sa.UniqueConstraint(
            "organization_id", "idempotency_key", name=op.f("uq_bulk_actions_organization_id_idempotency_key")
        ),
    )
    op.create_index("bulk_actions_by_status", "bulk_actions", ["organization_id", "status", "id"])
    op.create_index("bulk_actions_by_organization", "bulk_actions", ["organization_id", "id"])
    op.create_index("bulk_actions_by_due_at", "bulk_actions", ["due_at"])
    op.create_index("bulk_actions_due_by_organization", "bulk_actions", ["organization_id", "due_at"])
    op.create_table(
        "bulk_targets",
        sa.Column("action_id", _TEXT, nullable=False),
        sa.Column("first", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("lines", _TEXT, nullable=False),
        sa.ForeignKeyConstraint(["action_id"], ["bulk_actions.id"], name=op.f("fk_bulk_targets_action_id")),
        sa.PrimaryKeyConstraint("action_id", "first", name=op.f("pk_bulk_targets")),
    )
    op.create_table(
        "bulk_outcomes",
        sa.Column("action_id", _TEXT, nullable=False),
        sa.Column("run", _TEXT, nullable=False),
        sa.Column("outcome", _TEXT, nullable=False),
        sa.Column("reason", _TEXT),
        sa.ForeignKeyConstraint(["action_id"], ["bulk_actions.id"], name=op.f("fk_bulk_outcomes_action_id")),
        sa.PrimaryKeyConstraint("action_id", "run", name=op.f("pk_bulk_outcomes")),
        sqlite_with_rowid=False,
    )
    op.create_index("bulk_outcomes_by_outcome", "bulk_outcomes", ["action_id", "outcome", "run"])
