"""A version of each process for each environment, protected environments, and archived processes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("environments", sa.Column("protected", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("processes", sa.Column("archived", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("process_versions", sa.Column("edited_demands", _TEXT))
    op.execute(
        "UPDATE process_versions SET edited_demands = (SELECT demands FROM processes p WHERE p.id = process_id) "
        "WHERE id IN (SELECT version_id FROM processes)"
    )
    _add_deployments()
    _add_given_versions()


def _add_deployments() -> None:
    op.create_table(
        "deployments",
        sa.Column("process_id", _TEXT, nullable=False),
        sa.Column("environment", _TEXT, nullable=False),
        sa.Column("organization_id", _TEXT, nullable=False),
        sa.Column("version_id", _TEXT),
        sa.Column("version", sa.Integer()),
        sa.Column("title", _TEXT, nullable=False),
        sa.Column("demands", _TEXT, nullable=False),
        sa.ForeignKeyConstraint(["process_id"], ["processes.id"], name=op.f("fk_deployments_process_id")),
        sa.ForeignKeyConstraint(["organization_id"], ["organizations.id"], name=op.f("fk_deployments_organization_id")),
        sa.ForeignKeyConstraint(["version_id"], ["process_versions.id"], name=op.f("fk_deployments_version_id")),
        sa.PrimaryKeyConstraint("process_id", "environment", name=op.f("pk_deployments")),
    )
    op.create_index("deployments_by_environment", "deployments", ["organization_id", "environment"])
    # The empty name stands for the environments that are made later.
    op.execute(
        "INSERT INTO deployments SELECT p.id, e.name, p.organization_id, p.version_id, p.version, p.title, p.demands "
        "FROM processes p JOIN (SELECT organization_id, name FROM environments UNION ALL "
        "SELECT id, '' FROM organizations) e ON e.organization_id = p.organization_id WHERE p.version_id IS NOT NULL"
    )


def _add_given_versions() -> None:
    op.create_table(
        "given_versions",
        sa.Column("version_id", _TEXT, nullable=False),
        sa.Column("environment", _TEXT, nullable=False),
        sa.ForeignKeyConstraint(["version_id"], ["process_versions.id"], name=op.f("fk_given_versions_version_id")),
        sa.PrimaryKeyConstraint("version_id", "environment", name=op.f("pk_given_versions")),
    )
    op.execute(
        "INSERT INTO given_versions SELECT v.id, e.name FROM process_versions v "
        "JOIN processes p ON p.id = v.process_id JOIN environments e ON e.organization_id = p.organization_id "
        "WHERE v.number IS NOT NULL"
    )
