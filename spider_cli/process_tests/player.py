"""Plays one case: it starts the run, and moves the clock to whatever is due next."""

import asyncio
import itertools
import math
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from spider_cli.process_tests import sandbox
from spider_cli.process_tests.agenda import Agenda, Rank
from spider_cli.process_tests.agents import add_agents, has_free_agent
from spider_cli.process_tests.answers import Answers
from spider_cli.process_tests.cases import Abort, Case, Difference, Sending
from spider_cli.process_tests.outcome import ProcessRun, read_outcome
from spider_cli.process_tests.subject import Subject
from spider_cli.process_tests.unused_messages import UnusedMessages
from spider_coordinator.engine import recovery
from spider_coordinator.model.errors import Refused
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.statuses import AT_REST, FINAL
from spider_coordinator.services.runs.operations import StartRun
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import runs

_YEAR_9000 = 221_845_392_000  # Dates end soon after.


class Player:
    _sandbox: sandbox.Sandbox

    def __init__(self, subject: Subject, case: Case, limits: Limits) -> None:
        self._process, self._case, self._limits = subject.main.plan.name, case, limits
        self._start = math.floor(time.time()) if case.now is None else case.now
        self._agenda, self._thread = Agenda(self._start), ThreadPoolExecutor(1, "spider-activity")
        self._answers = Answers(subject, case, self._agenda, self._thread)
        self._problems, self._unused = self._answers.problems, UnusedMessages()

    async def play(self, prepared: Path) -> tuple[ProcessRun, list[Difference]]:
        """Return how the run stands at the end, and why the case could not be played that far, if so."""
        try:
            async with sandbox.copy_of(prepared, self._limits, self._agenda, self._answers) as self._sandbox:
                run_id = await self._begin()
                await self._go_on(run_id)
                await self._look_at_messages()
                visits, sent = self._answers.trace.visits, self._answers.sent
                read = partial(read_outcome, self._sandbox, run_id, visits, sent, self._unused.fates)
                return await self._sandbox.coordinator.database.read(read), self._problems
        finally:
            self._thread.shutdown(wait=False)

    async def _begin(self) -> str:
        case, opened = self._case, self._sandbox
        await opened.transact(self._set_up)
        await opened.transact(partial(add_agents, receive=self._answers.receive))
        for sending in case.messages:
            if sending.after_seconds or sending.message.all:
                self._agenda.plan(sending.after_seconds, partial(self._send, sending))
            else:
                await self._send(sending)
        request = StartRun(process=self._process, environment=case.environment, parameters=case.parameters)
        run_id = (await opened.coordinator.runs.start(opened.organization, request, None, case.started_by)).id
        if case.abort:
            self._agenda.plan(case.abort.after_seconds, partial(self._abort, run_id, case.abort), Rank.ABORT)
        return run_id

    def _set_up(self, unit: UnitOfWork) -> None:
        self._answers.join(unit, self._sandbox)
        sandbox.fill(unit, self._sandbox.organization, self._case)

    async def _go_on(self, run_id: str) -> None:
        """What the coordinator has due, such as a timeout, goes before a stand-in that is due at the same moment."""
        coordinator, stop = self._sandbox.coordinator, self._case.stop_after_seconds
        while not self._problems:
            if len(self._answers.trace.visits) > self._limits.case_nodes:
                self._stop(f"after the limit case_nodes, {self._limits.case_nodes:,} nodes")
            elif not has_free_agent(coordinator.roster.connections):
                await self._sandbox.transact(partial(add_agents, receive=self._answers.receive))
            elif evaluations := list(coordinator.evaluations.under_way.values()):
                await asyncio.gather(*evaluations)
            elif (found := await coordinator.scheduler.find_due())[0]:
                for due in itertools.chain(*found[0].values()):
                    await due.carry_out()
            elif self._agenda.next_at <= self._agenda.time:
                await self._agenda.pop()()
            else:
                following = min(found[1], self._agenda.next_at)
                run = await coordinator.database.read_cached(partial(runs.get_run, run_id=run_id))
                is_over = run is None or run.status in (FINAL if self._case.abort else AT_REST)
                if is_over or following == math.inf:
                    return
                if stop is not None and following > self._start + stop:
                    self._agenda.time = self._start + stop
                    return
                if following > _YEAR_9000:
                    self._stop("before the year 9000")
                    return
                await self._look_at_messages()
                self._agenda.time = following

    async def _look_at_messages(self) -> None:
        if self._unused.open_ids:
            await self._sandbox.coordinator.database.read(partial(self._unused.look, self._sandbox.organization.id))

    def _stop(self, when: str) -> None:
        last = ", ".join(dict.fromkeys(visit.name for visit in self._answers.trace.visits[-10:]))
        text = f"The run was stopped {when}. It was going through {last}. If it is meant to go on, give 'stop_after'."
        self._problems.append(Difference(self._case.line, text))

    async def _send(self, sending: Sending) -> None:
        try:
            receipt = await self._sandbox.coordinator.messages.send(self._sandbox.organization, sending.message)
            self._unused.open_ids.append(receipt.id)
        except Refused as error:
            self._problems.append(Difference(sending.line, f"The message was refused. {error}"))

    async def _abort(self, run_id: str, abort: Abort) -> None:
        def carry_out(unit: UnitOfWork) -> None:
            if (run := unit.run(run_id)) and run.status not in FINAL:
                recovery.abort(run, stop=False, undo=abort.undo)

        await self._sandbox.transact(carry_out)
