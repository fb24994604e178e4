"""Maintenance keeps new work away from an agent, until an administrator ends it."""

import logging
from functools import partial

from spider_coordinator.engine.run import LoadedAttempt
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import agents, issues, locks
from spider_coordinator.store.issues import IssueRow

log = logging.getLogger("spider.coordinator")


def set_maintenance(unit: UnitOfWork, agent_id: str, reason: str | None) -> None:
    """Start the agent's maintenance with a reason, or end it with None."""
    agents.set_maintenance(unit.connection, agent_id, reason)
    if reason is None:
        issues.resolve(unit.connection, agent_id, unit.now)
    if connected := unit.reach_agent(agent_id):
        unit.transaction.assign(connected, "maintenance", reason is not None)
        unit.freed.append(connected)


def suspect(unit: UnitOfWork, loaded: LoadedAttempt, how: str, details: str) -> None:
    """Put the agent into maintenance. Every organization that shares it sees `how`; only the issue has `details`."""
    agent_id, organization_id = loaded.attempt.agent_id or "", loaded.run.row.organization_id
    unit.transaction.lock(locks.agent(agent_id))
    if agent := agents.get(unit.connection, agent_id):
        set_maintenance(unit, agent_id, agent.maintenance or f"It {how}.")
        title = f"Agent {agent.name} is in maintenance: it {how}"
        issue = IssueRow(unit.ids.new(), "maintenance", agent_id, organization_id, title, details, unit.now)
        issues.open_issue(unit.connection, issue)
        unit.transaction.after_commit(partial(log.warning, "%s", title))
