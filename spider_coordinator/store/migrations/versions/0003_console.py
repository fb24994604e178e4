"""What keeps people's work in the console and the designer from being lost or repeated."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_sent_forms()
    _add_answers_and_parents()
    _add_entry_change()
    _add_draft_history()
    _add_tokens_of_agents()


def _add_entry_change() -> None:
    op.add_column("runs", sa.Column("entry_change", _TEXT))


def _add_tokens_of_agents() -> None:
    op.add_column("agents", sa.Column("token_id", _TEXT))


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


def _add_draft_history() -> None:
    op.create_table(
        "draft_states",
        sa.Column("process_id", _TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("saved_at", sa.Double()),
        sa.Column("saved_by", _TEXT),
        sa.Column("cause", _TEXT, nullable=False),
        sa.Column("restored_from", sa.Integer()),
        sa.Column("is_kept", sa.Boolean(), nullable=False),
        sa.Column("format", _TEXT, nullable=False),
        sa.Column("source", _TEXT, nullable=False),
        sa.ForeignKeyConstraint(["process_id"], ["processes.id"], name=op.f("fk_draft_states_process_id")),
        sa.PrimaryKeyConstraint("process_id", "revision", name=op.f("pk_draft_states")),
    )
    op.create_index("draft_states_by_kept", "draft_states", ["process_id", "is_kept", "revision"])
    op.execute(
        "INSERT INTO draft_states (process_id, revision, cause, is_kept, format, source) "
        "SELECT id, draft_revision, 'edit', true, draft_format, draft FROM processes"
    )
    op.create_table(
        "draft_bindings",
        sa.Column("process_id", _TEXT, nullable=False),
        sa.Column("node_id", _TEXT, nullable=False),
        sa.Column("input", _TEXT, nullable=False),
        sa.Column("kind", _TEXT, nullable=False),
        sa.Column("key", _TEXT, nullable=False),
        sa.Column("resource_id", _TEXT),
        sa.ForeignKeyConstraint(["process_id"], ["processes.id"], name=op.f("fk_draft_bindings_process_id")),
        sa.PrimaryKeyConstraint("process_id", "node_id", "input", name=op.f("pk_draft_bindings")),
    )
    # Until it is saved again, a draft follows the names that its latest version uses.
    op.execute(
        'INSERT INTO draft_bindings SELECT p.id, b.node_id, b.input, b.kind, b."key", b.resource_id '
        "FROM processes p JOIN bindings b ON b.version_id = p.version_id"
    )


def _add_answers_and_parents() -> None:
    op.add_column("tasks", sa.Column("answers", _TEXT))
    condition = sa.text("parent_id IS NOT NULL")
    columns = ["parent_id", "status", "id"]
    op.create_index("runs_by_parent", "runs", columns, sqlite_where=condition, postgresql_where=condition)
