"""Tells plugins of issues, apart from the runs, and again if that fails."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from spider_coordinator.dispatch.peers import Peers
from spider_coordinator.services.issues.operations import issue_view
from spider_coordinator.store import accounts, issues, locks
from spider_coordinator.store.database import Database
from spider_coordinator.store.issues import Notice
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts.plugins import Plugins, answer_after
from spider_sdk.hooks import Issue

log = logging.getLogger("spider.coordinator")
# With the pause doubling from a second, the last try comes after about nine hours.
_MOST_TRIES = 16
_HOOK_SECONDS = 30


class Notifier:
    def __init__(self, database: Database, plugins: Plugins) -> None:
        self._database, self._plugins = database, plugins

    async def tell_what_is_due(self, peers: Peers) -> None:
        while peers.is_oldest and (
            due := await self._database.read(partial(issues.due_notices, now=self._database.now()))
        ):
            organizations = await self._database.read(accounts.organizations_by_id)
            for notice in due:
                issue = issue_view(
                    notice.issue if notice.resolved else replace(notice.issue, resolved_at=None), organizations
                )
                told, complete = await self._tell(issue, notice)
                record = partial(_record, notice=notice, told=told, complete=complete)
                await self._database.write(record, [locks.named("notice", notice.id)], notice.issue.organization_id)

    async def _tell(self, issue: Issue, notice: Notice) -> tuple[list[str], bool]:
        calls = self._plugins.start("spider_issue_changed", notice.told, issue=issue)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*map(asyncio.wrap_future, calls.values())), _HOOK_SECONDS)
        told, complete = list(notice.told), True
        for plugin, call in calls.items():
            if (error := answer_after(call, _HOOK_SECONDS).error) is None:
                told.append(plugin)
                continue
            complete = False
            then = "It is tried again later" if notice.tries + 1 < _MOST_TRIES else "That was the last try"
            log.warning(
                "Plugin '%s' failed in spider_issue_changed for issue %s: %r. %s.", plugin, issue.id, error, then
            )
        return told, complete


def _record(transaction: Transaction, notice: Notice, told: list[str], complete: bool) -> None:
    if complete or notice.tries + 1 >= _MOST_TRIES:
        issues.remove_notice(transaction.connection, notice)
    else:
        issues.postpone_notice(transaction.connection, notice, told, transaction.now + 2**notice.tries)
