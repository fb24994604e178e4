"""What narrow locks and bounded transactions need."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.drop_column("coordinators", "batch")
    op.create_table(
        "writers",
        sa.Column("coordinator_id", _TEXT, autoincrement=False, nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("changed_agents", _TEXT, nullable=False),
        sa.PrimaryKeyConstraint("coordinator_id", name=op.f("pk_writers")),
    )
