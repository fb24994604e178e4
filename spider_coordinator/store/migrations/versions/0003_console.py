"""What keeps people's work in the console and the designer from being lost or repeated."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_sent_forms()
    _add_entry_change()


def _add_entry_change() -> None:
    op.add_column("runs", sa.Column("entry_change", _TEXT))


def _add_sent_forms() -> None:
    op.create_table(
        "sent_forms",
        sa.Column("id", _TEXT, nullable=False),
        sa.Column("sent_at", sa.Double(), nullable=False),
        sa.Column("values_digest", _TEXT, nullable=False),
        sa.Column("answer", _TEXT),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sent_forms")),
    )
    op.create_index("sent_forms_by_sent_at", "sent_forms", ["sent_at"])
