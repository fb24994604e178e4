"""Says why a run does not go on."""

import time
from datetime import datetime
from functools import cache, partial

from pydantic import Field

from spider_coordinator.engine.requirements import Requirements, resolve_requirements
from spider_coordinator.model.agents import Agent
from spider_coordinator.model.catalogue import Catalogue, Unusable
from spider_coordinator.model.filters import NodeFilter
from spider_coordinator.model.runs import NodeRow, RunRow
from spider_coordinator.model.statuses import AgentStatus, Awaits, Status
from spider_coordinator.model.times import moment
from spider_coordinator.services.accounts import form_users
from spider_coordinator.services.runs.rounds import Rounds, RoundView
from spider_coordinator.store import Connection, agents, history, processes, tasks
from spider_coordinator.store.plans import Plans
from spider_sdk.contracts.demands import Demand, Source, unmet
from spider_sdk.contracts.model import Contract

NO_AGENT, IN_MAINTENANCE = "no agent meets the demands", "in maintenance"
_MOST_NODES = 100
_MOST_AGENTS = 5


class DemandView(Contract):
    key: str
    demand: str
    set_by: Source


class UnmetView(DemandView):
    has: str | None = Field(description="The agent's value for the key")
    near_miss: str | None


class NearAgent(Contract):
    id: str
    name: str
    status: AgentStatus
    connected: bool
    maintenance: bool
    shared: bool = Field(description="If not, it is the organization's own")
    unmet: list[UnmetView]


class Hold(Contract):
    """Why one node waits, or why it failed."""

    key: str
    node_id: str
    name: str
    round: int | None
    within: list[str] = Field(default=[], description="The rounds of loops that it is inside, outermost first")
    rounds: list[RoundView] = Field(default=[], description="Those, and then its own, each with its key and item")
    status: Status
    reason: str = Field(description=f"For an agent: `{NO_AGENT}`, `offline`, `in maintenance` or `busy`")
    until: datetime | None = None
    finished_at: datetime | None = Field(default=None, description="When it failed")
    agents: list[NearAgent] = Field(default=[], description="The nearest to being able to take it")
    demands: list[DemandView] = Field(default=[], description="Only when there is no agent to compare them with")


class Explanation(Contract):
    status: Status
    message: str | None
    start_at: datetime | None
    nodes: list[Hold] = Field(description=f"The first {_MOST_NODES} that wait or have failed")


def explain(connection: Connection, catalogue: Catalogue, plans: Plans, run: RunRow) -> Explanation:
    planned = plans.of(connection, run).plan.nodes
    fleet = cache(partial(agents.list_all, connection, run.organization_id))

    @cache
    def about_agents(need_text: str) -> dict[str, object]:
        requirements = Requirements.model_validate_json(need_text)
        try:
            demands = resolve_requirements(requirements, catalogue, partial(processes.get_demands, connection)).demands
        except Unusable as error:
            return {"reason": str(error)}
        return _about_agents(demands, [each for each in fleet() if requirements.block in (None, each.block)])

    rounds = Rounds(connection, run.id, plans.of(connection, run).plan)
    nodes = _held_up(connection, run)
    attempts = history.list_attempts(connection, run.id, [node.key for node in nodes if node.awaits is Awaits.AGENT])
    needs = {attempt.node_key: attempt.need for attempt in attempts if attempt.need}
    holds = []
    for node in nodes:
        about = (
            about_agents(needs[node.key])
            if node.key in needs
            else {"reason": _reason(connection, run, node), "until": moment(node.wake_at)}
        )
        place = {"key": str(node.key), "node_id": node.node_id, "round": node.round, "status": node.shown_status}
        names = {"name": planned[node.node_id].name, "within": rounds.around(node.node_id, node.parent_key)}
        more = {"rounds": rounds.of(node), "finished_at": moment(node.finished_at)}
        holds.append(Hold.model_validate(place | about | names | more))
    return Explanation(
        status=run.status,
        message=run.message,
        start_at=moment(run.due_at) if run.status is Status.SCHEDULED else None,
        nodes=holds,
    )


def _held_up(connection: Connection, run: RunRow) -> list[NodeRow]:
    statuses = (Status.WAITING_FOR_AGENT, Status.WAITING_FOR_FORM, Status.WAITING, Status.FAILED)
    found: list[NodeRow] = []
    ignored: set[int | None] = set()
    after = 0
    while len(found) < _MOST_NODES and (
        nodes := history.list_nodes(connection, run.id, after, 500, NodeFilter(statuses))
    ):
        for node in nodes:
            if node.replaced or node.excused or node.parent_key in ignored:
                ignored.add(node.key)
            elif not node.delegating:
                found.append(node)
        after = nodes[-1].key
    return found[:_MOST_NODES]


def _reason(connection: Connection, run: RunRow, node: NodeRow) -> str:
    if node.failure:
        return node.failure.message
    if node.awaits is Awaits.FORM:
        task = tasks.get(connection, run.organization_id, node.attempt_id or "")
        why = task and form_users.why_nobody_can(connection, task)
        waits = f"nobody has submitted task {node.attempt_id}"
        if task and task.assignee:
            return f"{waits}, which is assigned to {task.assignee}"
        return f"{waits}, and none of its users can. {why}" if why else waits
    if node.awaits is Awaits.RECOVERY:
        return "its form was withdrawn, and is handed out again when no failure counts"
    if node.awaits is Awaits.TURN:
        return "its loop is running as many rounds as it may"
    return "the delay before its next attempt" if node.awaits is Awaits.BEGIN else "its time has not come"


def _about_agents(demands: list[Demand], fleet: list[Agent]) -> dict[str, object]:
    def lacking(agent: Agent) -> int:
        return sum(not demand.met_by(agent.capabilities) for demand in demands)

    now, fitting = time.time(), [each for each in fleet if not lacking(each)]
    nearest = sorted(
        fitting or fleet, key=lambda each: (lacking(each), not each.connected, each.maintenance is not None)
    )
    views = [
        NearAgent(
            id=agent.id,
            name=agent.name,
            status=agent.status(now),
            connected=agent.connected,
            maintenance=agent.maintenance is not None,
            shared=agent.organization_id is None,
            unmet=[
                UnmetView(**dict(_view(each.demand)), has=each.has, near_miss=each.near_miss)
                for each in unmet(demands, agent.capabilities)
            ],
        )
        for agent in nearest[:_MOST_AGENTS]
    ]
    reason = wait_reason([(agent.status(now), agent.maintenance is not None) for agent in fitting])
    return {"reason": reason, "agents": views, "demands": [] if fleet else [_view(demand) for demand in demands]}


def wait_reason(fitting: list[tuple[AgentStatus, bool]]) -> str:
    """Say why the best agent cannot take the work. `fitting` has each able agent's status and maintenance flag."""
    if not fitting:
        return NO_AGENT
    if any(status not in (AgentStatus.OFFLINE, AgentStatus.UPDATE) and not flag for status, flag in fitting):
        return "busy"
    if any(flag or status is AgentStatus.UPDATE for status, flag in fitting):
        return IN_MAINTENANCE
    return "offline"


def _view(demand: Demand) -> DemandView:
    return DemandView(key=demand.key, demand=str(demand), set_by=demand.source)
