"""Agents coming and going, and what that means for the attempts that they have."""

from collections.abc import Callable

from spider_coordinator.errors import Conflict, NotFound
from spider_coordinator.fleet.maintenance import suspect
from spider_coordinator.fleet.members import Agent
from spider_coordinator.fleet.roster import Seat
from spider_coordinator.fleet.windows import next_window
from spider_coordinator.runs import flow, handover
from spider_coordinator.runs.turn import Task, Turn
from spider_coordinator.runs.withdrawal import end_block
from spider_coordinator.settings import CoordinatorSettings
from spider_coordinator.statuses import AttemptEvent, AttemptState
from spider_coordinator.store import agents, coordinators, issues, runs
from spider_coordinator.store.coordinators import Occupant
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts import wire
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.work import Cause, Failure

_REMOVED = "an administrator has removed it"


def arrive(turn: Turn, agent_id: str, hello: wire.Hello, send: Callable[[Contract], None]) -> Seat:
    """Seat the agent, and settle each attempt that either side believes it has."""
    earlier = turn.roster.seats.get(agent_id)
    anywhere = earlier or (coordinators.occupant(turn.connection, agent_id) if turn.peers.me else None)
    if anywhere and anywhere.instance != hello.instance:
        raise Conflict("another agent with this identity is connected; a copy needs an empty --data folder")
    if anywhere and not earlier:  # the coordinator that it comes from has not missed it, and may well be dead
        turn.peers.tell_of_change(turn.transaction)
    if earlier:
        turn.send(earlier, wire.Refusal(reason="this agent has connected anew", lasting=False))
        depart(turn, earlier, "reconnected while running an activity")
    connected = {"connected": True, "deadline": None, "seen_at": turn.now}
    agents.change(turn.connection, agent_id, name=hello.name, reported=hello.capabilities, **connected)
    agent = agents.get(turn.connection, agent_id)
    if agent is None:
        raise NotFound("this agent was removed")
    common = {key: value for key, value in hello.capabilities.items() if not key.startswith("instance.")}
    if common != agent.pool.last_reported:
        agents.change_pool(turn.connection, agent.pool.id, last_reported=common)
    seat = Seat(
        agent_id=agent_id,
        instance=hello.instance,
        name=hello.name,
        send=send,
        attempts=frozenset(hello.holding),
        block=agent.block,
        maintenance=agent.maintenance is not None,
        leaving=hello.leaving,
    )
    turn.roster.seat(turn.transaction, agent_id, seat)
    if turn.peers.me:
        coordinators.seat(turn.connection, agent_id, Occupant(turn.peers.me, hello.instance))
    refresh(turn, agent)
    turn.send(seat, wire.Welcome(block=agent.block))
    for attempt_id in dict.fromkeys([*runs.attempts_of_agent(turn.connection, agent_id), *hello.holding]):
        task = turn.task(attempt_id)
        if task and task.attempt.agent_id == agent_id and task.attempt.state is not AttemptState.ENDED:
            _settle(turn, task, seat)
    return seat


def refresh(turn: Turn, agent: Agent) -> None:
    """What is arranged for the agent, or for its pool, takes effect."""
    if seat := turn.seat_of(agent.id):
        turn.transaction.assign(seat, "organization_id", agent.organization_id)
        turn.transaction.assign(seat, "capabilities", agent.capabilities)
        turn.transaction.assign(seat, "verdicts", {})
        turn.roster.forget_abilities(turn.transaction)
        turn.transaction.assign(seat, "window", next_window(agent.windows, turn.now))
        turn.freed.append(seat)


def catch_up(turn: Turn, seated_here: set[str]) -> None:
    """With what other coordinators have done to the agents of this one."""
    known = {agent.id: agent for agent in agents.list_all(turn.connection)} if turn.roster.seats else {}
    for seat in turn.roster.seats.values():
        if (agent := known.get(seat.agent_id)) is None or agent.id not in seated_here:
            turn.send(
                seat, wire.Refusal(reason="this connection no longer counts" if agent else _REMOVED, lasting=not agent)
            )
            turn.roster.seat(turn.transaction, seat.agent_id, None)
            continue
        turn.transaction.assign(seat, "maintenance", agent.maintenance is not None)
        if seat.block and not agent.block:
            end_block(turn, seat)
        refresh(turn, agent)
    for attempt_id, agent_id in runs.asked_to_stop(turn.connection):
        if here := turn.roster.seats.get(agent_id):
            turn.send(here, wire.Stop(attempt=attempt_id))


def start_grace(transaction: Transaction, settings: CoordinatorSettings, anew: bool) -> None:
    """For the busy agents of a coordinator that is gone. With `anew` for all that are away: none could report."""
    cut_off = agents.disconnect_unseated(transaction.connection, transaction.now)
    for agent in agents.busy(transaction.connection):
        if agent.id in cut_off or (anew and not agent.connected):
            grace = max(settings.restart_grace_seconds, agent.reconnect_grace)
            agents.change(transaction.connection, agent.id, deadline=transaction.now + grace)


def report_capabilities(turn: Turn, seat: Seat, capabilities: dict[str, str]) -> None:
    if turn.roster.seats.get(seat.agent_id) is seat:
        agents.change(turn.connection, seat.agent_id, reported=capabilities)
        if agent := agents.get(turn.connection, seat.agent_id):
            refresh(turn, agent)


def _settle(turn: Turn, task: Task, seat: Seat) -> None:
    attempt = task.attempt
    if attempt.id in seat.attempts:
        attempt.advance(AttemptEvent.CONFIRMED)
        if attempt.stop_asked:
            turn.send(seat, wire.Stop(attempt=attempt.id))
    elif attempt.state is AttemptState.RUNNING:
        _lose(turn, task, "came back without the activity that it was running")
    # An agent records an id before it starts on it, so this hand-over never arrived.
    elif attempt.state is AttemptState.RESERVED and attempt.counts:
        handover.send_again(turn, task, seat)
    elif attempt.state is AttemptState.RESERVED:
        attempt.advance(AttemptEvent.ENDED)


def leave(turn: Turn, seat: Seat) -> None:
    """The agent takes no more work, but finishes what it has: its activity, and the block that holds it."""
    turn.transaction.assign(seat, "leaving", True)
    if seat.block is None:
        turn.send(seat, wire.Leaving())


def depart(turn: Turn, seat: Seat, how: str = "lost its connection while running an activity") -> None:
    if turn.roster.seats.get(seat.agent_id) is not seat:
        return
    turn.roster.seat(turn.transaction, seat.agent_id, None)
    coordinators.seat(turn.connection, seat.agent_id, None)
    agent = agents.get(turn.connection, seat.agent_id) if seat.attempts or seat.block else None
    grace = agent.reconnect_grace if agent else 0
    if seat.block and not seat.attempts:  # no outcome is at stake, and it may come back with all that it kept
        grace = max(grace, turn.limits.restart_grace_seconds)
    deadline = turn.now + grace if grace else None
    agents.change(turn.connection, seat.agent_id, connected=False, seen_at=turn.now, deadline=deadline)
    if deadline:
        turn.wake_clock(deadline)
    else:
        _lose_all(turn, seat.agent_id, how)


def expire(turn: Turn, agent_id: str) -> None:
    agent = agents.get(turn.connection, agent_id)
    if agent and agent.deadline is not None and agent.deadline <= turn.now:
        agents.change(turn.connection, agent_id, deadline=None)
        _lose_all(turn, agent_id, "did not come back in time while running an activity")
        if agent.block:
            handover.break_block(turn, agent.block)


def keep_time(turn: Turn, seat: Seat) -> None:
    """Its window may have ended, or its time to confirm a hand-over."""
    if turn.roster.seats.get(seat.agent_id) is not seat:
        return
    if seat.window[1] <= turn.now and (agent := agents.get(turn.connection, seat.agent_id)):
        refresh(turn, agent)
    if seat.confirm_by <= turn.now:
        for task in filter(None, map(turn.task, seat.attempts)):
            if task.attempt.state is not AttemptState.RESERVED:
                continue
            # Should the hand-over still arrive, the stop comes with it.
            _lose(turn, task, f"did not confirm a hand-over within {turn.limits.confirm_seconds:g} s")
            task.attempt.stop_asked = True
            turn.send(seat, wire.Stop(attempt=task.attempt.id))
        seat.has(turn.transaction, frozenset())


def move_times(turn: Turn, seconds: float) -> None:
    """The clock was set. The time to confirm a hand-over moves with it, and windows keep to the new time."""
    for agent in agents.list_all(turn.connection):
        if seat := turn.roster.seats.get(agent.id):
            turn.transaction.assign(seat, "confirm_by", seat.confirm_by + seconds)
            refresh(turn, agent)


def remove(turn: Turn, agent_id: str) -> None:
    """Forget the agent, and revoke its credential."""
    if seat := turn.seat_of(agent_id):
        turn.send(seat, wire.Refusal(reason=_REMOVED))
        turn.roster.seat(turn.transaction, agent_id, None)
    agent = agents.get(turn.connection, agent_id)
    agents.remove(turn.connection, agent_id)
    issues.resolve(turn.connection, agent_id, turn.now)
    _lose_all(turn, agent_id, "was removed while running an activity")
    if agent and agent.block:
        handover.break_block(turn, agent.block)


def _lose_all(turn: Turn, agent_id: str, how: str) -> None:
    for task in filter(None, map(turn.task, runs.attempts_of_agent(turn.connection, agent_id))):
        _lose(turn, task, how)
    turn.save()


def _lose(turn: Turn, task: Task, how: str) -> None:
    run, node, attempt = task
    attempt.advance(AttemptEvent.LOST)
    suspect(turn, task, how, f"The outcome of '{run.title(node)}' in run {run.row.id} is unknown.")
    if attempt.counts:
        message = (
            f"Agent {attempt.agent_name} {how}. The outcome is unknown: check what the activity did before a retry."
        )
        flow.fail(turn, run, node, Failure(message=message, cause=Cause.UNKNOWN))
