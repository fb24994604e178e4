"""What moving a run and skipping a node need."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("runs", sa.Column("former_versions", _TEXT))
    op.add_column("nodes", sa.Column("skipped_by", _TEXT))
