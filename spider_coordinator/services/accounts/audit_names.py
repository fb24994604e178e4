"""Finds the names behind the ids in a request, for its audit entry.

They are read before the request does its work, which may delete what they name.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from types import MappingProxyType

from spider_coordinator.model.times import shown_moment
from spider_coordinator.services.accounts.tokens import SESSION
from spider_coordinator.store import Connection, accounts, agents, bulk_actions, entries, messages, runs, tasks, users
from spider_coordinator.store.plans import Plans

# What a request is about, outermost first, such as {"run": "Ship order 7", "node": "Book"}.
Subject = dict[str, str]


@dataclass(frozen=True)
class Names:
    """Each method gives nothing for an unknown id. Such a request is refused, and has no entry."""

    connection: Connection
    plans: Plans
    organization_id: str | None
    given: Subject

    def of_all(self) -> Subject:
        named: Subject = {}
        for kind, value in self.given.items():
            named |= BY_ID[kind](self, value) if kind in BY_ID else {kind: value}
        return named

    def run(self, run_id: str) -> Subject:
        if (run := runs.get_run(self.connection, run_id)) is None:
            return {}
        process = self.plans.of(self.connection, run).plan.name
        return {"process": process, "trigger run" if run.is_trigger_run else "run": run.name}

    def node(self, key: str) -> Subject:
        run = runs.get_run(self.connection, self.given["run"])
        is_number = key.isascii() and key.isdigit() and len(key) < 10
        if not (run and is_number and (node := runs.get_node(self.connection, run.id, int(key)))):
            return {}
        name = self.plans.of(self.connection, run).plan.nodes[node.node_id].name
        return {"node": name if node.round is None else f"{name} (round {node.round})"}

    def bulk_action(self, action_id: str) -> Subject:
        row = bulk_actions.find(self.connection, self.organization_id or "", id=action_id)
        return {"bulk action": row.name} if row else {}

    def task(self, task_id: str) -> Subject:
        if (task := tasks.get(self.connection, self.organization_id or "", task_id)) is None:
            return {}
        return self.run(task.run_id) | {"task": json.loads(tasks.content_of(self.connection, task_id))["title"]}

    def entry(self, entry_id: str) -> Subject:
        """An entry has no name, and its value stays out of the trail."""
        entry = entries.get(self.connection, entry_id)
        return {"environment": entry.environment, "entry": f"added {shown_moment(entry.created_at)}"} if entry else {}

    def message(self, message_id: str) -> Subject:
        message = messages.get(self.connection, self.organization_id or "", message_id)
        return {"environment": message.environment, "message": message.name, "key": message.key} if message else {}

    def agent(self, agent_id: str) -> Subject:
        return {"agent": agent.name} if (agent := agents.get(self.connection, agent_id)) else {}

    def pool(self, pool_id: str) -> Subject:
        return {"pool": pool.name} if (pool := agents.get_pool(self.connection, pool_id)) else {}

    def token(self, token_id: str) -> Subject:
        for token in accounts.list_credentials(self.connection, id=token_id):
            owner = {"user": users.name_of(self.connection, token.user_id)} if token.user_id else {}
            if owner and token.name == SESSION:
                return owner | {"session": f"begun {shown_moment(token.created_at)}"}
            return owner | {"token": token.name}
        return {}


BY_ID: MappingProxyType[str, Callable[[Names, str], Subject]] = MappingProxyType(
    {
        "run": Names.run,
        "node": Names.node,
        "bulk action": Names.bulk_action,
        "task": Names.task,
        "entry": Names.entry,
        "message": Names.message,
        "agent": Names.agent,
        "pool": Names.pool,
        "token": Names.token,
    }
)
