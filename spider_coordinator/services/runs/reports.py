"""Records what agents report."""

from spider_coordinator.dispatch.roster import AgentConnection
from spider_coordinator.model.statuses import AttemptEvent, AttemptState
from spider_coordinator.services.fleet.maintenance import suspect
from spider_coordinator.services.runs import flow
from spider_coordinator.services.runs.handover import offer_of
from spider_coordinator.services.triggers.launching import launch
from spider_coordinator.services.unit_of_work import Task, UnitOfWork
from spider_sdk.contracts import wire
from spider_sdk.contracts.values import BadValue, cut, encode_values
from spider_sdk.contracts.work import Cause, Event, Failure, Level, Outcome

_LABEL_CHARACTERS = 200


def record(unit: UnitOfWork, seat: AgentConnection, report: wire.Report) -> None:
    """A report may come twice, or late, or name an attempt that is not this agent's. It is still acknowledged."""
    if unit.roster.seats.get(seat.agent_id) is not seat:
        return
    unit.send(seat, wire.Acknowledgement(attempt=report.attempt, finished=report.outcome is not None))
    if report.outcome and report.attempt in seat.attempts:
        seat.has(unit.transaction, seat.attempts - {report.attempt})
        unit.freed.append(seat)
    task = unit.task(report.attempt)
    if task is None or task.attempt.agent_id != seat.agent_id or task.attempt.state is AttemptState.ENDED:
        return
    attempt = task.attempt
    attempt.advance(AttemptEvent.CONFIRMED)
    if report.outcome is None:
        seat.has(unit.transaction, seat.attempts | {attempt.id})
    for event in report.events[max(attempt.event_count - report.first_event, 0) :]:
        _record_event(unit, task, event)
    attempt.event_count = max(attempt.event_count, report.first_event + len(report.events))
    if report.outcome:
        attempt.advance(AttemptEvent.ENDED)
        unit.observe_step(attempt)
        _check_agent(unit, task, report.outcome.failure)
        _record_outcome(unit, task, report.outcome)


def label(text: str) -> str:
    """A run's name or milestone: one short line."""
    line = " ".join(text.split())
    return line if len(line) <= _LABEL_CHARACTERS else f"{line[: _LABEL_CHARACTERS - 1]}…"


def _record_event(unit: UnitOfWork, task: Task, event: Event) -> None:
    run, node, attempt = task
    time = min(unit.now, (attempt.handed_at or unit.now) + event.after_seconds)
    if event.kind == "log":
        text = cut(event.text, unit.limits.log_line_bytes)
        run.log(node, event.level, text, attempt=attempt.number, time=time, file_id=event.file)
    elif attempt.counts and (text := label(event.text)):
        what = "Milestone" if event.kind == "milestone" else "Run name"
        run.log(node, Level.VERBOSE, f"{what}: {text}", time=time)
        if event.kind == "milestone":
            run.set_milestone(text)
        else:
            run.row.name = text


def _check_agent(unit: UnitOfWork, task: Task, failure: Failure | None) -> None:
    run, node, attempt = task
    if failure and failure.cause is Cause.AGENT:
        how = "failed by itself"
    elif failure and failure.cause is Cause.UNKNOWN and attempt.counts:  # else its loss has been dealt with
        how = "stopped while running an activity"
    else:
        return
    details = f"'{run.title(node)}' in run {run.row.id}: {cut(failure.message, 4000, 'of an issue')}"
    suspect(unit, task, how, details)


def _record_outcome(unit: UnitOfWork, task: Task, outcome: Outcome) -> None:
    run, node, attempt = task
    if not attempt.counts:
        result = (
            f"failed: {cut(outcome.failure.message, unit.limits.log_line_bytes)}" if outcome.failure else "succeeded"
        )
        text = f"A late result from agent {attempt.agent_name} is ignored. Attempt #{attempt.number} {result}"
        run.log(node, Level.WARNING, text, attempt=attempt.number)
        return
    if outcome.failure:
        flow.fail(unit, run, node, outcome.failure)
        return
    try:
        outputs = encode_values(outcome.outputs, unit.limits.values)
        problems = offer_of(unit, task).outputs.problems(outcome.outputs, "output")
    except BadValue as error:
        problems = [str(error)]
    if problems:
        flow.fail(unit, run, node, flow.final("\n".join(["Activity output is not valid", *problems[:100]])))
    elif run.row.is_trigger_run:
        launch(unit, run, node, [{"item": item} for item in outcome.outputs["items"]], outputs["state"])
    else:
        flow.succeed(unit, run, node, outputs)
