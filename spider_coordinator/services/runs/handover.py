"""Brings activities and agents together."""

from dataclasses import replace
from typing import Any

from packaging.version import Version
from pydantic_core import from_json, to_json

from spider_coordinator.dispatch.peers import WORK
from spider_coordinator.dispatch.requirements import Part, Requirements, Resolved
from spider_coordinator.dispatch.roster import AgentConnection, Group
from spider_coordinator.language.plan import ActivityStep, Node
from spider_coordinator.model.catalogue import Offer, Unusable
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import AttemptEvent, Awaits, Status
from spider_coordinator.services.resources import attempt_resources
from spider_coordinator.services.runs import flow
from spider_coordinator.services.runs.inputs import evaluate_fields
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.runs.scheduling import progress_of
from spider_coordinator.services.runs.withdrawal import release_agent
from spider_coordinator.services.unit_of_work import Task, UnitOfWork
from spider_coordinator.store import agents, runs, triggers
from spider_sdk.contracts import wire
from spider_sdk.contracts.work import Failure, Job, Level, Screenshots

_BLOCK_BROKEN = Failure(message="The agent that the same_agent block held is gone. The block must start over.")


def begin_activity(unit: UnitOfWork, run: LiveRun, node: NodeRow, step: ActivityStep) -> None:
    task = unit.new_attempt(run, node)
    if (block := run.block(node)) and progress_of(block).lost_agent:
        flow.fail(unit, run, node, _BLOCK_BROKEN)
        return
    need = _need(run, node, step)
    try:
        resolved = unit.roster.resolve(unit.transaction, need)
    except Unusable as error:
        flow.fail(unit, run, node, flow.final(str(error)))
        return
    offer = resolved.offers[0]
    inputs, problems = evaluate_fields(unit, run, node, step.inputs, offer.inputs.schema)
    if offer.inputs.by_name:
        problems |= attempt_resources.identify(unit, task, offer, inputs)
    if not _is_fit(unit, task, offer, inputs, problems):
        return
    task.attempt.inputs, task.attempt.release_id = to_json(inputs).decode(), offer.release.id
    run.change(node, streak=0)
    run.log(node, Level.VERBOSE, f"Reserving agent for activity {run.title(node)}")
    if seat := unit.roster.first_free(need, resolved, unit.now):
        _hand_over(unit, task, seat, need, resolved, inputs)
        return
    run.log(node, Level.VERBOSE, f"No agent available for activity {run.title(node)}")
    run.change(node, status=Status.WAITING_FOR_AGENT, awaits=Awaits.AGENT)
    task.attempt.work_group, task.attempt.need = need.group, need.text
    if need.group not in unit.roster.groups:
        unit.transaction.put(unit.roster.groups, need.group, Group(need.group, need, task.attempt.id))
    unit.peers.tell(unit.transaction, WORK, need.group)


def serve(unit: UnitOfWork, seat: AgentConnection) -> None:
    """Give a free agent the oldest work that it can do, that of trigger runs first."""
    roster = unit.roster
    while (
        seat.is_free(unit.now)
        and roster.seats.get(seat.agent_id) is seat
        and (group := roster.oldest_group_for(unit.transaction, seat))
    ):
        unit.save()
        waiting = runs.oldest_waiting(unit.connection, group.key)
        # The oldest that was remembered may have been withdrawn since; then another group may be first.
        task = unit.task(waiting.pop(0)) if waiting and waiting[0] <= group.oldest else None
        unit.transaction.put(roster.groups, group.key, replace(group, oldest=waiting[0]) if waiting else None)
        if task:
            if waiting:  # another coordinator may have passed over it, while this one had it locked
                unit.peers.tell(unit.transaction, WORK, group.key)
            resolved, inputs = roster.resolve(unit.transaction, group.need), _stored_inputs(unit, task)
            offer = resolved.offers[0]
            unchanged = task.attempt.release_id == offer.release.id and not task.attempt.resources
            if unchanged or _is_fit(unit, task, offer, inputs, {}):
                _hand_over(unit, task, seat, group.need, resolved, inputs)


def reconsider(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    """Fail a waiting node for which there is no release any more."""
    task = unit.task(node.attempt_id or "")
    assert task and task.attempt.need
    try:
        unit.roster.resolve(unit.transaction, Requirements.model_validate_json(task.attempt.need))
    except Unusable as error:
        flow.fail(unit, run, node, flow.final(str(error)))


def break_block(unit: UnitOfWork, name: str) -> None:
    """Its agent will not come back. No other can stand in, since it has not got what was kept there."""
    run_id, key, _ = name.split("-")
    run = unit.run(run_id)
    block = run.find(int(key)) if run else None
    if run and block and block.progress and block.progress.agent_id:
        block.progress.lost_agent = True
        release_agent(unit, run, block)
        for node in run.open_nodes(run.below(block)):
            if node.awaits is Awaits.AGENT:
                flow.fail(unit, run, node, _BLOCK_BROKEN)


def send_again(unit: UnitOfWork, task: Task, seat: AgentConnection) -> None:
    inputs = _stored_inputs(unit, task)
    if not task.attempt.resources or _is_fit(unit, task, offer_of(unit, task), inputs, {}):
        _send(unit, task, seat, inputs)
    else:
        task.attempt.advance(AttemptEvent.ENDED)


def offer_of(unit: UnitOfWork, task: Task) -> Offer:
    """What the attempt was handed over to run."""
    step, catalogue = task.run.planned(task.node).step, unit.roster.catalogue
    assert isinstance(step, ActivityStep) and task.attempt.release_id
    return catalogue.manifests.offer(catalogue.by_id[task.attempt.release_id], step.reference.activity)


def _send(unit: UnitOfWork, task: Task, seat: AgentConnection, inputs: dict[str, Any]) -> None:
    seat.has(unit.transaction, seat.attempts | {task.attempt.id}, unit.now + unit.limits.confirm_seconds)
    unit.send(seat, _work(unit, task, inputs))


def _stored_inputs(unit: UnitOfWork, task: Task) -> dict[str, Any]:
    inputs: dict[str, Any] = from_json(runs.get_inputs(unit.connection, task.attempt.id) or "{}")
    return inputs


def _is_fit(unit: UnitOfWork, task: Task, offer: Offer, inputs: dict[str, Any], problems: dict[str, str]) -> bool:
    """If the node and the release do not go together, fail the node before any agent is troubled."""
    lines = [*problems.values(), *offer.inputs.problems(inputs, "input", excused=problems)]
    if task.attempt.resources:
        lines += attempt_resources.supply(unit, task, offer, inputs).problems
    gone = [
        out.source.text for out in task.run.planned(task.node).outputs if out.source.text not in offer.outputs.names
    ]
    if lines:
        message = "\n".join(["Activity input is not valid", *lines])
    elif gone:
        message = f"In {offer.release.module} {offer.release.version} the activity has no output '{gone[0]}'."
    else:
        return True
    flow.fail(unit, task.run, task.node, flow.final(message))
    return False


def _block_name(block: NodeRow) -> str:
    return f"{block.run_id}-{block.key}-{block.attempt}"


def _need(run: LiveRun, node: NodeRow, step: ActivityStep) -> Requirements:
    planned, block, row = run.planned(node), run.block(node), run.row

    def need(parts: list[Part], held_by: str | None = None) -> Requirements:
        definition = run.plan.demands if row.version is None else row.process_id
        return Requirements(
            organization_id=row.organization_id,
            environment=row.environment,
            definition=definition,
            parts=parts,
            block=held_by,
            for_trigger=row.is_trigger_run,
        )

    if block and progress_of(block).agent_id:
        pinned = replace(step.reference, pinned=Version(progress_of(block).releases[str(step.reference)]))
        return need([Part.of(planned, str(pinned))], _block_name(block))
    key = (planned.id, row.environment)
    if key not in run.version.needs:
        within = run.planned(block).inwards() if block else ()
        parts = (Part.of(each) for each in (planned, *within) if isinstance(each.step, ActivityStep))
        run.version.needs[key] = need(list({part.model_dump_json(): part for part in parts}.values()))
    return run.version.needs[key]


def _hand_over(
    unit: UnitOfWork, task: Task, seat: AgentConnection, need: Requirements, resolved: Resolved, inputs: dict[str, Any]
) -> None:
    run, node, attempt = task
    release = resolved.offers[0].release
    attempt.agent_id, attempt.agent_name, attempt.handed_at = seat.agent_id, seat.name, unit.now
    attempt.release_id, attempt.release = release.id, release.version
    attempt.advance(AttemptEvent.HANDED_OVER)
    run.change(node, status=Status.RUNNING, awaits=None, wake_at=None)
    if need.block is None and (block := run.block(node)):
        progress = progress_of(block)
        progress.agent_id, progress.first_attempt_id = seat.agent_id, attempt.id
        progress.releases = {
            part.activity: offer.release.version for part, offer in zip(need.parts, resolved.offers, strict=True)
        }
        run.change(block)
        unit.transaction.assign(seat, "block", _block_name(block))
        agents.set_block(unit.connection, seat.agent_id, seat.block)
    screenshots, setting = _screenshots(run, run.planned(node))
    run.log(node, Level.VERBOSE, f"Reserved agent {seat.name}")
    run.log(node, Level.VERBOSE, f"Screenshots: {screenshots}, by the setting of the {setting}")
    queued = f"Queued activity {run.title(node)} to agent {seat.name} ({release.module} {release.version})"
    run.log(node, Level.VERBOSE, queued)
    _send(unit, task, seat, inputs)


def _screenshots(run: LiveRun, planned: Node) -> tuple[Screenshots, str]:
    for each in planned.outwards():
        if each.screenshots:
            return each.screenshots, f"node {each.name}"
    return (run.plan.screenshots, "process") if run.plan.screenshots else (run.row.screenshots, "organization")


def _work(unit: UnitOfWork, task: Task, inputs: dict[str, Any]) -> wire.Work:
    run, node, attempt = task
    planned, block, offer = run.planned(node), run.block(node), offer_of(unit, task)
    assert isinstance(planned.step, ActivityStep)
    release, secrets = offer.release, list[str]()
    if attempt.resources:
        inputs, secrets, _ = attempt_resources.supply(unit, task, offer, inputs)
    polled = run.row.is_trigger_run and run.row.trigger_id
    return wire.Work(
        job=Job(
            attempt=attempt.id,
            run_id=run.row.id,
            environment=run.row.environment,
            number=attempt.number,
            activity=planned.step.reference.activity,
            inputs=inputs,
            secrets=secrets,
            state=from_json(triggers.state_of(unit.connection, polled)) if polled else None,
            block=_block_name(block) if block else None,
            screenshots=_screenshots(run, planned)[0],
            limits=unit.limits.values,
        ),
        organization=run.row.organization_id,
        release=wire.ReleaseReference(
            module=release.module,
            version=release.version,
            sha256=release.sha256,
            code_digest=offer.manifest.code_digest,
        ),
        timeout_seconds=planned.timeout_seconds,
        continues_block=block is not None and progress_of(block).first_attempt_id != attempt.id,
    )
