"""Answers a case's activities, forms, messages and calls, as its stand-ins say."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from pydantic_core import from_json

from spider_cli.process_tests import sandbox
from spider_cli.process_tests.agenda import Agenda, Rank
from spider_cli.process_tests.built_in import run_built_in
from spider_cli.process_tests.cases import Case, Difference, StandIn
from spider_cli.process_tests.stand_ins import original_of
from spider_cli.process_tests.subject import Subject
from spider_cli.process_tests.trace import Trace, Visit
from spider_coordinator.engine import effects, flow
from spider_coordinator.engine.cancellation import as_json
from spider_coordinator.engine.nodes.activity import step_of
from spider_coordinator.engine.run import Effect, Run
from spider_coordinator.language.plan import CallStep
from spider_coordinator.model.releases import BUILT_IN
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.services.runs import reports
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import runs
from spider_sdk.contracts import wire
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.work import Cause, Outcome


class Answers:
    """Its `begins` and `causes` are called on the writer's thread, while the event loop waits for that."""

    _sandbox: sandbox.Sandbox
    _stub_version: str

    def __init__(self, subject: Subject, case: Case, agenda: Agenda, thread: ThreadPoolExecutor) -> None:
        """The thread is for the activities that run for real."""
        self.trace = Trace(subject)
        self.sent: list[dict[str, Any]] = []
        self.problems: list[Difference] = []  # With one of these, the case cannot be played any further.
        self._subject, self._case, self._agenda, self._thread = subject, case, agenda, thread
        self._stubs: dict[str, tuple[Visit, StandIn | None]] = {}  # These are by the id of the stub's run.
        self._ready: dict[str, tuple[Visit, StandIn | None]] = {}  # These are by the id of the activity's attempt.

    def join(self, unit: UnitOfWork, opened: sandbox.Sandbox) -> None:
        self._sandbox, self._stub_version = opened, sandbox.stub_version(unit, opened.organization)

    def begins(self, run: Run, node: NodeRow) -> None:
        self.trace.note(run, node)

    def causes(self, effect: Effect) -> None:
        match effect:
            case effects.ActivityReady((run, node, attempt), _, inputs):
                visit, stand_in = self._ready[attempt.id] = self._meet(run, node, inputs)
                if stand_in is None and step_of(run, node).reference.module != BUILT_IN:
                    self._lacks_stand_in(visit, f"runs {step_of(run, node).reference}")
            case effects.FormOpened((run, node, attempt), audience, _, content):
                inputs = from_json(content) | {"users": list(audience.users), "roles": list(audience.roles)}
                self._plan_answer(attempt.id, *self._meet(run, node, inputs), Rank.USUAL)
            case effects.MessageAwaited((run, node, attempt), _) if run.row.id in self._stubs:
                self._plan_answer(attempt.id, *self._stubs[run.row.id], Rank.USUAL)
            case effects.MessageAwaited((run, node, attempt), address):
                inputs = {"message": address.name, "key": address.key}
                self._plan_answer(attempt.id, *self._meet(run, node, inputs), Rank.MESSAGE)
            case effects.SendMessage(run, node, message):
                sent = {"message": message.address.name, "key": message.address.key, "value": from_json(message.value)}
                self._meet(run, node, sent)
                self.sent.append(sent)
            case effects.StartRun(by=(run, node)):
                self._start_run(effect, run, node)

    def _meet(self, run: Run, node: NodeRow, inputs: dict[str, Any]) -> tuple[Visit, StandIn | None]:
        visit = self.trace.latest(node)
        assert visit, "the node has begun"
        visit.inputs, given = inputs, self._case.given.get(visit.name)
        return visit, given.at(self.trace.turn_of(visit, run)) if given else None

    def _lacks_stand_in(self, visit: Visit, does: str) -> None:
        if given := self._case.given.get(visit.name):
            text = f"Node '{visit.name}' runs more often than the {len(given.stand_ins)} time(s) that its list covers."
        else:
            text = f"Node '{visit.name}' {does}, and has no stand-in. Add one under 'given'."
        self.problems.append(Difference(given.line if given else self._case.line, text))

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
            self.problems.append(Difference(stand_in.line, text))
        return outputs

    def _plan_answer(self, attempt_id: str, visit: Visit, stand_in: StandIn | None, rank: Rank) -> None:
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
            self._agenda.plan(stand_in.after_seconds, partial(self._sandbox.transact, answer), rank)

    def receive(self, agent_id: str, message: Contract) -> None:
        if isinstance(message, wire.Stop):
            stopped = Outcome.failed("The activity was stopped.", Cause.CANCELLED)
            self._agenda.plan(0, partial(self._report, agent_id, wire.Report(attempt=message.attempt, outcome=stopped)))
        elif isinstance(message, wire.Work):
            visit, stand_in = self._ready.pop(message.job.attempt)
            seconds, timeout = stand_in.after_seconds if stand_in else 0, message.timeout_seconds
            if timeout and seconds >= timeout:
                late = Outcome.failed(f"The activity timed out after {timeout:g} s.", Cause.TIMEOUT, "timeout")
                self._agenda.plan(
                    timeout, partial(self._report, agent_id, wire.Report(attempt=message.job.attempt, outcome=late))
                )
            else:
                self._agenda.plan(seconds, partial(self._work, agent_id, message, visit, stand_in))

    async def _work(self, agent_id: str, work: wire.Work, visit: Visit, stand_in: StandIn | None) -> None:
        coordinator, attempt_id = self._sandbox.coordinator, work.job.attempt
        if attempt_id not in coordinator.roster.connections[agent_id].attempts:  # It was stopped.
            return
        if stand_in and stand_in.failure:
            report = wire.Report(attempt=attempt_id, outcome=Outcome(failure=stand_in.failure))
        elif stand_in and (stand_in.outputs is not None or work.release.module != BUILT_IN):
            attempt = await coordinator.database.read_cached(partial(runs.get_bare_attempt, attempt_id=attempt_id))
            outputs = self._outputs(visit, stand_in) if attempt and attempt.counts else stand_in.outputs or {}
            report = wire.Report(attempt=attempt_id, outcome=Outcome(outputs=outputs))
        else:
            answer = partial(coordinator.resource_calls.answer, agent_id, attempt_id)
            report = await run_built_in(work.job, self._sandbox.coordinator.settings.data, answer, self._thread)
        if not self.problems:
            await self._report(agent_id, report)

    async def _report(self, agent_id: str, report: wire.Report) -> None:
        await self._sandbox.transact(lambda unit: reports.record(unit, unit.roster.connections[agent_id], report))
