"""A role can be given for some environments only. Those that are given already stay for all."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("memberships", sa.Column("environments", _TEXT))
