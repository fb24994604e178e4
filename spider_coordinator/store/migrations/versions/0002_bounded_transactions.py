"""What narrow locks and bounded transactions need."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _index_where_set(name: str, table: str, column: str) -> None:
    condition = sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, ["organization_id", column], sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    op.add_column("runs", sa.Column("backlog", _TEXT))
    op.add_column("nodes", sa.Column("organization_id", _TEXT))
    op.execute(
        "UPDATE nodes SET organization_id = (SELECT organization_id FROM runs WHERE runs.id = nodes.run_id) "
        "WHERE wake_at IS NOT NULL"
    )
    _index_where_set("runs_due_by_organization", "runs", "due_at")
    _index_where_set("nodes_due_by_organization", "nodes", "wake_at")
    _index_where_set("triggers_due_by_organization", "triggers", "next_at")
    op.create_table(
        "staged",
        sa.Column("run_id", _TEXT, nullable=False),
        sa.Column("node_key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("stage", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("first", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("text", _TEXT, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_staged_run_id")),
        sa.PrimaryKeyConstraint("run_id", "node_key", "stage", "first", name=op.f("pk_staged")),
    )
    op.drop_column("coordinators", "batch")
    op.create_table(
        "writers",
        sa.Column("coordinator_id", _TEXT, autoincrement=False, nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("changed_agents", _TEXT, nullable=False),
        sa.PrimaryKeyConstraint("coordinator_id", name=op.f("pk_writers")),
    )
