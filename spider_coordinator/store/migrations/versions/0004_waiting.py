"""What messages, calls and undoing need."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_calls_and_undoing()
    _add_messages()
    _add_assignments_and_mails()


def _add_assignments_and_mails() -> None:
    op.add_column("users", sa.Column("email", _TEXT))
    op.add_column("tasks", sa.Column("roles", _TEXT, nullable=False, server_default="[]"))
    op.add_column("tasks", sa.Column("due_at", sa.Double()))
    op.add_column("tasks", sa.Column("assignee", _TEXT))
    op.add_column("tasks", sa.Column("assigned_by", _TEXT))
    op.add_column("tasks", sa.Column("is_delegated", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index("tasks_by_due_at", "tasks", ["organization_id", "status", "due_at", "id"])
    op.create_table(
        "task_announcements",
        sa.Column("organization_id", _TEXT, nullable=False),
        sa.Column("id", _TEXT, nullable=False),
        sa.Column("task_id", _TEXT, nullable=False),
        sa.Column("actor", _TEXT),
        sa.PrimaryKeyConstraint("organization_id", "id", name=op.f("pk_task_announcements")),
    )
    op.create_table(
        "task_mails",
        sa.Column("id", _TEXT, nullable=False),
        sa.Column("organization_id", _TEXT, nullable=False),
        sa.Column("user_name", _TEXT, nullable=False),
        sa.Column("task_id", _TEXT),
        sa.Column("due_at", sa.Double()),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("sent_at", sa.Double()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_task_mails")),
    )
    op.create_index("task_mails_by_user", "task_mails", ["organization_id", "user_name"])
    is_due = sa.text("due_at IS NOT NULL")
    op.create_index(
        "task_mails_due_by_organization",
        "task_mails",
        ["organization_id", "due_at", "id"],
        sqlite_where=is_due,
        postgresql_where=is_due,
    )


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


def _add_messages() -> None:
    def required(kind: "sa.types.TypeEngine[Any]", *names: str) -> "list[sa.Column[Any]]":
        return [sa.Column(name, kind, nullable=False) for name in names]

    def optional(kind: "sa.types.TypeEngine[Any]", *names: str) -> "list[sa.Column[Any]]":
        return [sa.Column(name, kind) for name in names]

    def reference(table: str, column: str, other: str) -> sa.ForeignKeyConstraint:
        return sa.ForeignKeyConstraint([column], [f"{other}.id"], name=op.f(f"fk_{table}_{column}"))

    def index_where_set(name: str, column: str, columns: list[str], unique: bool = False) -> None:
        is_set = sa.text(f"{column} IS NOT NULL")
        op.create_index(name, "messages", columns, unique=unique, sqlite_where=is_set, postgresql_where=is_set)

    op.create_table(
        "message_waits",
        *required(_TEXT, "attempt_id", "run_id"),
        *required(sa.Integer(), "node_key"),
        *required(_TEXT, "organization_id", "environment", "name", "key", "address"),
        *required(sa.BigInteger(), "turn"),
        *required(sa.Double(), "since"),
        reference("message_waits", "organization_id", "organizations"),
        sa.PrimaryKeyConstraint("attempt_id", name=op.f("pk_message_waits")),
        sqlite_with_rowid=False,
    )
    op.create_index("message_waits_in_line", "message_waits", ["address", "turn"])
    op.create_index("message_waits_by_organization", "message_waits", ["organization_id", "attempt_id"])
    op.create_index("message_waits_by_run", "message_waits", ["run_id", "node_key"])
    op.create_table(
        "messages",
        *required(_TEXT, "id", "organization_id", "environment", "name", "key"),
        *required(sa.Boolean(), "to_all"),
        *required(sa.BigInteger(), "size"),
        *required(sa.Double(), "sent_at", "kept_until"),
        *optional(_TEXT, "sent_by", "sent_from", "idempotency_key", "request_digest"),
        *optional(sa.BigInteger(), "after_turn", "last_turn"),
        *required(_TEXT, "status"),
        *optional(_TEXT, "open_address"),
        *required(sa.Double(), "due_at"),
        *required(sa.Integer(), "receivers"),
        *optional(_TEXT, "used_by"),
        *optional(sa.Double(), "finished_at"),
        *optional(_TEXT, "value"),
        reference("messages", "organization_id", "organizations"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_messages")),
    )
    index_where_set("messages_in_line", "open_address", ["open_address", "status", "id"])
    index_where_set("messages_by_idempotency_key", "idempotency_key", ["organization_id", "idempotency_key"], True)
    op.create_index("messages_by_status", "messages", ["organization_id", "status", "id"])
    op.create_index("messages_by_key", "messages", ["organization_id", "key", "status", "id"])
    op.create_index("messages_by_due_at", "messages", ["due_at"])
    op.create_index("messages_due_by_organization", "messages", ["organization_id", "due_at"])
    op.create_table(
        "message_files",
        *required(_TEXT, "message_id", "file_id"),
        reference("message_files", "message_id", "messages"),
        reference("message_files", "file_id", "files"),
        sa.PrimaryKeyConstraint("message_id", "file_id", name=op.f("pk_message_files")),
    )
    op.create_index("message_files_by_file", "message_files", ["file_id"])
    op.create_table(
        "message_totals",
        *required(_TEXT, "organization_id"),
        *required(sa.BigInteger(), "kept", "kept_bytes"),
        reference("message_totals", "organization_id", "organizations"),
        sa.PrimaryKeyConstraint("organization_id", name=op.f("pk_message_totals")),
    )
