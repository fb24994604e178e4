import asyncio
import itertools
import math
import shutil
from functools import partial

from spider_coordinator.language.source import Source
from spider_coordinator.model.settings import CoordinatorSettings
from spider_coordinator.services.accounts.first_start import set_up
from spider_coordinator.services.accounts.tokens import digest
from spider_coordinator.services.coordinator import Coordinator
from spider_coordinator.services.fleet import operations as fleet_operations
from spider_coordinator.services.fleet import presence
from spider_coordinator.services.runs import engine, operations, reports, views
from spider_coordinator.store import accounts, agents, history, runs
from spider_coordinator.store.addresses import locate
from spider_coordinator.store.database import Database
from spider_coordinator.store.history import NodeFilter
from spider_sdk.contracts import wire


class Bench:
    """The engine on a real database, with the test in the place of the agents and of the clock."""

    def __init__(self, data, url=None):
        self._url = locate(url, data)
        self.data, self.seconds_ahead, self.sent, self.seats = data, 0, [], {}
        engine._MOST_SECONDS = math.inf  # turns then end by their count of nodes alone, the same in every run
        self._loop = asyncio.new_event_loop()
        self._numbers = itertools.count()
        self.wait(self._open())

    async def _open(self):
        self.database = Database(self._url)
        self.coordinator = coordinator = Coordinator(CoordinatorSettings(data=self.data), self.database)
        write = self.database.write

        def in_the_future(work, transaction):
            transaction.now += self.seconds_ahead
            return work(transaction)

        self.database.write = lambda work, *more, **named: write(partial(in_the_future, work), *more, **named)
        await write(partial(set_up, data=self.data, ids=coordinator.ids))
        coordinator.peers.me = None  # it is the only one, and needs no lease
        await write(coordinator.recover)
        await coordinator.modules.publish_built_in()
        self.organization = await self.database.read(lambda each: accounts.get_organization(each, "default"))

    def close(self, remove=False):
        self.wait(self.database.close())
        self._loop.run_until_complete(self._loop.shutdown_default_executor())
        self._loop.close()
        if remove:
            shutil.rmtree(self.data)

    def restart(self):
        self.wait(self.database.close())
        self.wait(self._open())

    def wait(self, awaitable):
        return self._loop.run_until_complete(awaitable)

    def read(self, work):
        with self.database.reading() as connection:
            return work(connection)

    def transact(self, work, **arguments):
        return self.wait(self.coordinator.units.run(partial(work, **arguments)))

    def connect(self, name, holding=()):
        if name not in self.seats:
            token = (self.data / "agent-token").read_text().strip()
            pool_token = self.read(lambda each: accounts.get_credential(each, digest(token)))
            registration = wire.Registration(name=name, credential=name.ljust(32, "x"))
            self.transact(fleet_operations.register, pool_token=pool_token, registration=registration)
        (agent,) = [agent for agent in self.read(agents.list_all) if agent.name == name]
        hello = wire.Hello(name=name, capabilities={"sdk.version": "1.0.0"}, instance="one", holding=list(holding))
        send = lambda message: self.sent.append((name, message))  # noqa: E731
        self.seats[name] = self.transact(presence.arrive, agent_id=agent.id, hello=hello, send=send)

    def take_work(self):
        """The hand-overs since the last call, each with its agent's name."""
        sent, self.sent[:] = list(self.sent), []
        return [(name, message) for name, message in sent if isinstance(message, wire.Work)]

    def report(self, name, attempt, outcome=None, events=()):
        report = wire.Report(attempt=attempt, outcome=outcome, events=list(events))
        self.transact(reports.record, seat=self.seats[name], report=report)

    def start(self, source):
        name = f"p{next(self._numbers)}"
        self.wait(self.coordinator.processes.publish(self.organization, Source("yaml", f"process: {name}\n{source}")))
        request = operations.StartRun(process=name, environment="Test")
        return self.wait(operations.start(self.coordinator, self.organization, request, None)).id

    def command(self, run_id, act):
        return self.wait(operations.command(self.coordinator, self.organization, run_id, act))

    def wake_what_is_due(self):
        """Once, as the clock would. Return whether anything was."""
        now = self.wait(self.database.write(lambda transaction: transaction.now))
        due = [(run_id, key) for at, run_id, key in self.read(runs.next_nodes_to_wake) if at <= now]
        for run_id, key in due:
            self.transact(engine.wake_nodes, run_id=run_id, keys=[key])
        return bool(due)

    def run(self, run_id):
        return self.read(lambda each: views.show_run(each, self.organization, run_id))

    def node_rows(self, run_id):
        """By key, as in `nodes`."""
        rows = self.read(lambda each: history.list_nodes(each, run_id, 0, 30_000, NodeFilter()))
        return {str(row.key): row for row in rows}

    def nodes(self, run_id):
        plans = self.coordinator.plans
        return self.read(
            lambda each: views.list_nodes(each, plans, runs.get_run(each, run_id), 0, 30_000, NodeFilter())
        ).items
