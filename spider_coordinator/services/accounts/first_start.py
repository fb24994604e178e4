"""What an empty database is given, and the way back in for whoever has the data folder."""

import json
from pathlib import Path

from spider_coordinator.model.accounts import CredentialKind
from spider_coordinator.model.agents import Arrangements, Pool
from spider_coordinator.model.errors import CannotStart
from spider_coordinator.model.ids import Ids
from spider_coordinator.model.permissions import ServerRole
from spider_coordinator.services.accounts import organizations, tokens
from spider_coordinator.store import accounts, agents, audit, users
from spider_coordinator.store.secret_files import write_owner_only
from spider_coordinator.store.transaction import Transaction

ADMIN_TOKEN_FILE, AGENT_TOKEN_FILE = "admin-token", "agent-token"
FORGET_AFTER_SECONDS = 30 * 86400


def require_unused(data: Path, lacking: str) -> None:
    """A fresh start in a folder that has served another database would replace that one's tokens."""
    if any(data.glob("releases/*")):
        raise CannotStart(
            f"{data} has served a coordinator before, but {lacking}. Name the database that it had, with --database or "
            "SPIDER_DATABASE. To move to another, back up and restore; to start afresh, take an empty folder."
        )


def set_up(transaction: Transaction, data: Path, ids: Ids) -> None:
    if accounts.organizations_by_id(transaction.connection):
        return
    require_unused(data, "this database is empty")
    organizations.create(transaction.connection, ids, "default")
    pool = Pool(ids.new(), "default", None, Arrangements(), FORGET_AFTER_SECONDS, {})
    agents.add_pool(transaction.connection, pool)
    token = tokens.issue(transaction, ids.new(), CredentialKind.POOL, AGENT_TOKEN_FILE, None, pool_id=pool.id)
    # The files come before the commit: after a crash in between, both are simply made again.
    write_owner_only(data / AGENT_TOKEN_FILE, token.token)
    renew_admin_token(transaction, data, ids)


def renew_admin_token(transaction: Transaction, data: Path, ids: Ids) -> None:
    """Make `admin` a server administrator, with a new token in place of the one that the file had."""
    connection = transaction.connection
    if (admin := users.get(connection, "admin")) is None:
        users.add(connection, admin := users.User(ids.new(), "admin"))
    users.change(connection, admin.id, server_role=ServerRole.ADMINISTRATOR, disabled=False)
    accounts.remove_credentials(connection, user_id=admin.id, name=ADMIN_TOKEN_FILE)
    token = tokens.issue(transaction, ids.new(), CredentialKind.USER, ADMIN_TOKEN_FILE, None, user_id=admin.id)
    subject = {"user": admin.name, "token": token.name}
    details = json.dumps({"subject": subject, "request": {}, "result": {"id": token.id}})
    audit.add(
        connection, audit.Entry(ids.new(), transaction.now, admin.name, None, None, "write_admin_token", "", details)
    )
    write_owner_only(data / ADMIN_TOKEN_FILE, token.token)
