"""Plays one case: it answers for the stand-ins, and moves the clock to whatever is due next."""

import asyncio
import heapq
import itertools
import math
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from spider_cli.process_tests import sandbox
from spider_cli.process_tests.agents import add_agents, has_free_agent
from spider_cli.process_tests.built_in import run_built_in
from spider_cli.process_tests.cases import Abort, Case, Difference, Sending, StandIn
from spider_cli.process_tests.outcome import ProcessRun, read_outcome
from spider_cli.process_tests.stand_ins import original_of
from spider_cli.process_tests.subject import Subject
from spider_cli.process_tests.trace import Trace, Visit
from spider_coordinator.engine import effects, flow, recovery
from spider_coordinator.engine.cancellation import as_json
from spider_coordinator.engine.nodes.activity import step_of
from spider_coordinator.engine.run import Effect, Run
from spider_coordinator.language.plan import CallStep
from spider_coordinator.model.errors import Refused
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.releases import BUILT_IN
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import AT_REST, FINAL
from spider_coordinator.services.runs import reports
from spider_coordinator.services.runs.operations import StartRun
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import runs
from spider_sdk.contracts import wire
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.work import Cause, Outcome

Act = Callable[[], Awaitable[object]]
_YEAR_9000 = 221_845_392_000  # Dates end soon after.
# Of what is due at one moment, a stand-in for a message comes after the nodes that may send that message themselves.
_USUAL, _MESSAGE, _ABORT = range(3)


class Player:
    """Its `begins` and `causes` are called on the writer's thread, while the event loop waits for that."""

    _sandbox: sandbox.Sandbox

    def __init__(self, subject: Subject, case: Case, limits: Limits) -> None:
        self._subject, self._case, self._limits = subject, case, limits
        self._start = math.floor(time.time()) if case.now is None else case.now
        self._clock, self._trace = sandbox.StoppedClock(self._start), Trace(subject)
        self._agenda: list[tuple[float, int, int, Act]] = []
        self._numbers = itertools.count()
        self._stub_version = ""
        self._stubs: dict[str, tuple[Visit, StandIn | None]] = {}  # These are by the id of the stub's run.
        self._ready: dict[str, tuple[Visit, StandIn | None]] = {}  # These are by the id of the activity's attempt.
        self._sent: list[dict[str, Any]] = []
        self._problems: list[Difference] = []
        self._thread = ThreadPoolExecutor(1, "spider-activity")

    async def play(self, prepared: Path) -> tuple[ProcessRun, list[Difference]]:
        """Return how the run stands at the end, and why the case could not be played that far, if so."""
        case, self._folder = self._case, prepared.parent
        try:
            async with sandbox.copy_of(prepared, self._limits, self._clock, self) as self._sandbox:
                organization, coordinator = self._sandbox.organization, self._sandbox.coordinator
                await self._sandbox.transact(self._set_up)
                for sending in case.messages:
                    if sending.after_seconds or sending.message.all:
                        self._plan(sending.after_seconds, partial(self._send, sending))
                    else:
                        await self._send(sending)
                process = self._subject.main.plan.name
                request = StartRun(process=process, environment=case.environment, parameters=case.parameters)
                run_id = (await coordinator.runs.start(organization, request, None, case.started_by)).id
                if case.abort:
                    self._plan(case.abort.after_seconds, partial(self._abort, run_id, case.abort), _ABORT)
                await self._go_on(run_id)
                read = partial(read_outcome, self._sandbox, run_id, self._trace.visits, self._sent)
                return await coordinator.database.read(read), self._problems
        finally:
            self._thread.shutdown(wait=False)

    def begins(self, run: Run, node: NodeRow) -> None:
        self._trace.note(run, node)

    def causes(self, effect: Effect) -> None:
        match effect:
            case effects.ActivityReady((run, node, attempt), _, inputs):
                visit, stand_in = self._ready[attempt.id] = self._meet(run, node, inputs)
                if stand_in is None and step_of(run, node).reference.module != BUILT_IN:
                    self._lacks_stand_in(visit, f"runs {step_of(run, node).reference}")
            case effects.FormOpened((run, node, attempt), audience, _, content):
                inputs = from_json(content) | {"users": list(audience.users), "roles": list(audience.roles)}
                self._plan_answer(attempt.id, *self._meet(run, node, inputs), _USUAL)
            case effects.MessageAwaited((run, node, attempt), _) if run.row.id in self._stubs:
                self._plan_answer(attempt.id, *self._stubs[run.row.id], _USUAL)
            case effects.MessageAwaited((run, node, attempt), address):
                inputs = {"message": address.name, "key": address.key}
                self._plan_answer(attempt.id, *self._meet(run, node, inputs), _MESSAGE)
            case effects.SendMessage(run, node, message):
                sent = {"message": message.address.name, "key": message.address.key, "value": from_json(message.value)}
                self._meet(run, node, sent)
                self._sent.append(sent)
            case effects.StartRun(by=(run, node)):
                self._start_run(effect, run, node)

    def _set_up(self, unit: UnitOfWork) -> None:
        self._stub_version = sandbox.stub_version(unit, self._sandbox.organization)
        sandbox.fill(unit, self._sandbox.organization, self._case)
        add_agents(unit, self._receive)

    async def _go_on(self, run_id: str) -> None:
        """What the coordinator has due, such as a timeout, goes before a stand-in that is due at the same moment."""
        coordinator, stop = self._sandbox.coordinator, self._case.stop_after_seconds
        while not self._problems:
            if len(self._trace.visits) > self._limits.case_nodes:
                self._stop(f"after the limit case_nodes, {self._limits.case_nodes:,} nodes")
            elif not has_free_agent(coordinator.roster.connections):
                await self._sandbox.transact(partial(add_agents, receive=self._receive))
            elif evaluations := list(coordinator.evaluations.under_way.values()):
                await asyncio.gather(*evaluations)
            elif (found := await coordinator.scheduler.find_due())[0]:
                for due in itertools.chain(*found[0].values()):
                    await due.carry_out()
            elif self._agenda and self._agenda[0][0] <= self._clock.time:
                await heapq.heappop(self._agenda)[-1]()
            else:
                following = min(found[1], self._agenda[0][0] if self._agenda else math.inf)
                run = await coordinator.database.read(partial(runs.get_run, run_id=run_id))
                is_over = run is None or run.status in (FINAL if self._case.abort else AT_REST)
                if is_over or following == math.inf:
                    return
                if stop is not None and following > self._start + stop:
                    self._clock.time = self._start + stop
                    return
                if following > _YEAR_9000:
                    self._stop("before the year 9000")
                    return
                self._clock.time = following

    def _stop(self, when: str) -> None:
        last = ", ".join(dict.fromkeys(visit.name for visit in self._trace.visits[-10:]))
        text = f"The run was stopped {when}. It was going through {last}. If it is meant to go on, give 'stop_after'."
        self._problems.append(Difference(self._case.line, text))

    def _plan(self, after_seconds: float, act: Act, rank: int = _USUAL) -> None:
        if after_seconds < math.inf:
            heapq.heappush(self._agenda, (self._clock.time + after_seconds, rank, next(self._numbers), act))

    def _meet(self, run: Run, node: NodeRow, inputs: dict[str, Any]) -> tuple[Visit, StandIn | None]:
        visit = self._trace.latest(node)
        assert visit, "the node has begun"
        visit.inputs, given = inputs, self._case.given.get(visit.name)
        return visit, given.at(self._trace.turn_of(visit, run)) if given else None

    def _lacks_stand_in(self, visit: Visit, does: str) -> None:
        if given := self._case.given.get(visit.name):
            text = f"Node '{visit.name}' runs more often than the {len(given.stand_ins)} time(s) that its list covers."
        else:
            text = f"Node '{visit.name}' {does}, and has no stand-in. Add one under 'given'."
        self._problems.append(Difference(given.line if given else self._case.line, text))

    def _start_run(self, effect: effects.StartRun, run: Run, node: NodeRow) -> None:
        visit, stand_in = self._meet(run, node, from_json(effect.parameters.as_json()))
        step = run.planned(node).step
        if isinstance(step, CallStep) and stand_in is None:
            if step.process.text in self._subject.processes and visit.name not in self._case.given:
                return
            self._lacks_stand_in(visit, f"calls '{step.process.text}', whose file is not at hand")
        effect.row.version_id = self._stub_version
        self._stubs[effect.row.id] = visit, stand_in

    def _outputs(self, visit: Visit, stand_in: StandIn) -> dict[str, Any]:
        """Return the stand-in's outputs with their defaults. It must give those that its node reads."""
        node = self._subject.nodes[visit.name]
        original = original_of(self._subject, node)
        outputs = (original.defaults if original else {}) | (stand_in.outputs or {})
        for name in dict.fromkeys(each.source.text for each in node.outputs if each.source.text not in outputs):
            text = f"Node '{visit.name}' reads the output '{name}', which its stand-in does not give."
            self._problems.append(Difference(stand_in.line, text))
        return outputs

    def _plan_answer(self, attempt_id: str, visit: Visit, stand_in: StandIn | None, rank: int) -> None:
        def answer(unit: UnitOfWork) -> None:
            loaded = unit.attempt(attempt_id)
            if loaded is None or loaded.attempt.finished_at is not None:
                return
            assert stand_in
            if stand_in.failure:
                flow.fail(loaded.run, loaded.node, stand_in.failure)
            else:
                outputs, is_call = self._outputs(visit, stand_in), loaded.run.row.id in self._stubs
                flow.succeed(loaded.run, loaded.node, as_json({"value": outputs} if is_call else outputs))

        if stand_in:
            self._plan(stand_in.after_seconds, partial(self._sandbox.transact, answer), rank)

    def _receive(self, agent_id: str, message: Contract) -> None:
        if isinstance(message, wire.Stop):
            stopped = Outcome.failed("The activity was stopped.", Cause.CANCELLED)
            self._plan(0, partial(self._report, agent_id, wire.Report(attempt=message.attempt, outcome=stopped)))
        elif isinstance(message, wire.Work):
            visit, stand_in = self._ready.pop(message.job.attempt)
            seconds, timeout = stand_in.after_seconds if stand_in else 0, message.timeout_seconds
            if timeout and seconds >= timeout:
                late = Outcome.failed(f"The activity timed out after {timeout:g} s.", Cause.TIMEOUT, "timeout")
                self._plan(
                    timeout, partial(self._report, agent_id, wire.Report(attempt=message.job.attempt, outcome=late))
                )
            else:
                self._plan(seconds, partial(self._work, agent_id, message, visit, stand_in))

    async def _work(self, agent_id: str, work: wire.Work, visit: Visit, stand_in: StandIn | None) -> None:
        coordinator, attempt_id = self._sandbox.coordinator, work.job.attempt
        if attempt_id not in coordinator.roster.connections[agent_id].attempts:  # It was stopped.
            return
        if stand_in and stand_in.failure:
            report = wire.Report(attempt=attempt_id, outcome=Outcome(failure=stand_in.failure))
        elif stand_in and (stand_in.outputs is not None or work.release.module != BUILT_IN):
            attempt = await coordinator.database.read(partial(runs.get_bare_attempt, attempt_id=attempt_id))
            outputs = self._outputs(visit, stand_in) if attempt and attempt.counts else stand_in.outputs or {}
            report = wire.Report(attempt=attempt_id, outcome=Outcome(outputs=outputs))
        else:
            answer = partial(coordinator.resource_calls.answer, agent_id, attempt_id)
            report = await run_built_in(work.job, self._folder, answer, self._thread)
        if not self._problems:
            await self._report(agent_id, report)

    async def _report(self, agent_id: str, report: wire.Report) -> None:
        await self._sandbox.transact(lambda unit: reports.record(unit, unit.roster.connections[agent_id], report))

    async def _send(self, sending: Sending) -> None:
        try:
            await self._sandbox.coordinator.messages.send(self._sandbox.organization, sending.message)
        except Refused as error:
            self._problems.append(Difference(sending.line, f"The message was refused. {error}"))

    async def _abort(self, run_id: str, abort: Abort) -> None:
        def carry_out(unit: UnitOfWork) -> None:
            if (run := unit.run(run_id)) and run.status not in FINAL:
                recovery.abort(run, stop=False, undo=abort.undo)

        await self._sandbox.transact(carry_out)
