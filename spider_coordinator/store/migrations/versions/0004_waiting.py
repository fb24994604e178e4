"""What messages, calls and undoing need."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_calls_and_undoing()


def _add_calls_and_undoing() -> None:
    op.add_column("runs", sa.Column("started_by", _TEXT))
    op.add_column("runs", sa.Column("caller_key", sa.Integer()))
    op.add_column("runs", sa.Column("code", _TEXT))
    op.add_column("runs", sa.Column("is_undoing", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("nodes", sa.Column("skipped", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("nodes", sa.Column("link", _TEXT))
    op.create_table(
        "undos",
        sa.Column("run_id", _TEXT, nullable=False),
        sa.Column("state", _TEXT, nullable=False),
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("node_key", sa.Integer(), nullable=False),
        sa.Column("path", _TEXT, nullable=False),
        sa.Column("detail", _TEXT, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_undos_run_id")),
        sa.PrimaryKeyConstraint("run_id", "state", "number", name=op.f("pk_undos")),
        sqlite_with_rowid=False,
    )
