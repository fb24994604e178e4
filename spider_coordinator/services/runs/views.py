"""Runs, nodes and logs as the API shows them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from pydantic_core import from_json

from spider_coordinator.engine import guards, timeouts
from spider_coordinator.engine.scopes import OUTPUTS_SCOPE, RUN_SCOPE
from spider_coordinator.engine.variable_edits import schema_of
from spider_coordinator.language import plan
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import NotFound
from spider_coordinator.model.filters import LineFilter, NodeFilter, RunFilter
from spider_coordinator.model.paging import Page, page
from spider_coordinator.model.preconditions import revision_of
from spider_coordinator.model.runs import AttemptRow, NodeRow, RunRow
from spider_coordinator.model.statuses import FINAL, Status
from spider_coordinator.model.times import as_datetime, moment
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.runs.rounds import Rounds, RoundView
from spider_coordinator.services.runs.started_runs import StartedRuns, started_by
from spider_coordinator.services.runs.undo_views import UndoneNode, undo_keys, undone_by
from spider_coordinator.store import Connection, history, variables
from spider_coordinator.store.plans import Plans
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.work import Level

ExcusedBy = Literal[guards.Excuse, "timeout"]


class RunView(Contract):
    id: str
    process: str
    process_version: int | None = Field(description="Null for a run of the draft")
    environment: str
    name: str
    milestone: str | None
    status: Status
    message: str | None
    variables: dict[str, Any]
    outputs: dict[str, Any] = Field(
        default={}, description="The process's `outputs`, once the run has succeeded. Left empty where `variables` are"
    )
    withheld: list[str] = Field(default=[], description="The variables of a trigger run that the user may not read")
    created_at: datetime
    start_at: datetime | None
    started_at: datetime | None
    finished_at: datetime | None
    started_by_run: str | None = Field(description="The run or trigger run that started it")
    started_by: str | None = Field(description="The user who started it, or the first of the runs that led to it")
    called_by_node: str | None = Field(description="The key of the `call` node of `started_by_run` that waits for it")
    code: str | None = Field(description="That of the `fail` node that has aborted it")
    is_undoing: bool = Field(description="It is being undone, and will then be aborted")
    trigger: str | None = Field(description="The id of the trigger that fired")
    is_trigger_run: bool
    started_runs: StartedRuns | None = Field(default=None, description="Only of a trigger run")


class AttemptView(Contract):
    number: int
    agent: str | None
    release: str | None
    error: str | None
    started_at: datetime
    finished_at: datetime | None


class NodeView(Contract):
    key: str
    node_id: str
    name: str
    kind: str = Field(
        description="event, activity, exclusive, parallel, race, subprocess, wait, message, send, start_run, call, "
        "set, fail, form, trigger or loop; or, of an undoing, undoing, undo, undo_call or await_undoing"
    )
    activity: str | None
    version: str | None = Field(description="Such as 1.*, or the pinned release")
    parent: str | None = Field(description="The key of the loop, sub-process, gateway or undoing around it")
    branch: int
    round: int | None
    rounds: list[RoundView] = Field(description="Those that it is inside, outermost first, and then its own")
    round_count: int | None = Field(description="Of a loop that has begun: how many items it has")
    attempt: int = Field(description="The number of its present attempt")
    status: Status
    message: str | None
    code: str | None = Field(description="Of its failure")
    skipped: bool = Field(description="It has succeeded without doing anything, since its `when` was false")
    replaced: bool
    excused: bool = Field(description="It has not succeeded, but does not count")
    excused_by: ExcusedBy | None = Field(
        description="Why it, or a node around it, does not count: its round was dropped, on_error took its failure, "
        "it lost a race, the run was aborted with `undo`, or a sub-process timed out"
    )
    winner: int | None = Field(description="Of a race: the branch that has won")
    called_run: str | None = Field(description="Of a call: the id of the run that it has last started")
    undoes: UndoneNode | None = Field(description="Of an `undo` list, and of the undoing for an on_error")
    undone_by: str | None = Field(description="The key of the node that undoes it, once that has begun")
    undone: bool = Field(description="That node has succeeded")
    times_out_at: datetime | None = Field(description="Of a form, message, call or sub-process whose time runs")
    started_at: datetime
    finished_at: datetime | None
    attempts: list[AttemptView]


class LineView(Contract):
    number: int = Field(description="As `cursor`, it asks for the lines after this one")
    key: str | None = Field(description="The node's; null for a line about the whole run")
    node_id: str | None
    node: str | None = Field(description="The node's display name")
    round: int | None
    within: list[str] = Field(description="The rounds of loops that the node is inside, outermost first")
    attempt: int | None
    time: datetime
    level: Level
    text: str
    file: str | None = Field(description="The id of a screenshot")


class VariableView(Contract):
    name: str
    value: Any
    is_set: bool = Field(description="If not, nothing has given it a value yet")
    revision: str = Field(description="It changes with the value")
    json_schema: dict[str, Any] = Field(description="What an edit must fit. It is empty if any value will do")


class MilestoneView(Contract):
    number: int
    name: str
    time: datetime


def find_run(connection: Connection, organization: Organization, run_id: str) -> tuple[RunRow, str]:
    found = history.get_run(connection, organization.id, run_id)
    if found is None or found[0].is_being_purged:
        raise NotFound(f"There is no run '{run_id[:100]}'.")
    return found


def with_environment(connection: Connection, organization: Organization, wanted: RunFilter) -> RunFilter:
    """Spell the filter's environment as the organization does, or refuse it."""
    environment = wanted.environment and environment_named(connection, organization, wanted.environment)
    return wanted._replace(environment=environment)


def is_being_undone(run: RunRow) -> bool:
    return run.is_undoing and run.status not in FINAL


def run_view(run: RunRow, process: str, values: dict[str, str], parsed: dict[str, Any] | None = None) -> RunView:
    """`parsed` has those of the values that need not be read from their JSON."""
    parsed = parsed or {}
    return RunView(
        id=run.id,
        process=process,
        process_version=run.version,
        environment=run.environment,
        name=run.name,
        milestone=run.milestone,
        status=run.status,
        message=run.message,
        variables={name: parsed[name] if name in parsed else from_json(values[name]) for name in sorted(values)},
        created_at=as_datetime(run.created_at),
        start_at=moment(run.start_at),
        started_at=moment(run.started_at),
        finished_at=moment(run.finished_at),
        started_by_run=run.parent_id,
        started_by=run.started_by,
        called_by_node=None if run.caller_key is None else str(run.caller_key),
        code=run.code or None,
        is_undoing=is_being_undone(run),
        trigger=run.trigger,
        is_trigger_run=run.is_trigger_run,
    )


def read_view(
    connection: Connection, run: RunRow, process: str, values: dict[str, str], outputs: dict[str, str] | None = None
) -> RunView:
    """Show a run that may be a trigger run, with what that has started."""
    view, started = run_view(run, process, values), started_by(connection, run)
    if outputs:
        view = view.model_copy(update={"outputs": {name: from_json(text) for name, text in outputs.items()}})
    return view.model_copy(update={"started_runs": started}) if started else view


def with_variables(connection: Connection, run: RunRow, process: str) -> RunView:
    return read_view(connection, run, process, *variables_and_outputs(connection, run))


def variables_and_outputs(connection: Connection, run: RunRow) -> tuple[dict[str, str], dict[str, str]]:
    return variables.read_two_scopes(connection, run.id, RUN_SCOPE, OUTPUTS_SCOPE)


def show_run(connection: Connection, organization: Organization, run_id: str) -> RunView:
    return with_variables(connection, *find_run(connection, organization, run_id))


def show_variable(connection: Connection, plans: Plans, run: RunRow, name: str) -> VariableView:
    process, text = plans.of(connection, run).plan, variables.read(connection, run.id, RUN_SCOPE, name)
    if text is None and name not in process.variable_names:
        raise NotFound(f"The run has no variable '{name[:100]}'.{hint(name, process.variable_names)}")
    return VariableView(
        name=name,
        value=from_json(text or "null"),
        is_set=text is not None,
        revision=revision_of(text),
        json_schema=schema_of(process, name),
    )


def list_nodes(
    connection: Connection, plans: Plans, run: RunRow, after: int, limit: int, wanted: NodeFilter
) -> Page[NodeView]:
    nodes = history.list_nodes(connection, run.id, after, limit + 1, wanted)
    attempts: dict[int, list[AttemptRow]] = {}
    for attempt in history.list_attempts(connection, run.id, [node.key for node in nodes]):
        attempts.setdefault(attempt.node_key, []).append(attempt)
    process = plans.of(connection, run).plan
    rounds = Rounds(connection, run.id, process, nodes)
    undo = undo_keys(connection, process, nodes)
    views = [
        _node_view(run, node, process, attempts.get(node.key, []), rounds, rounds.find(undo.get(node.key)))
        for node in nodes
    ]
    return page(views, limit, lambda node: node.key)


def excused_by(run: RunRow, node: NodeRow, rounds: Rounds) -> ExcusedBy | None:
    """Return the innermost reason why a node that has not succeeded no longer counts."""
    for each in rounds.outwards(node.key) if node.status is not Status.SUCCEEDED else ():
        if each.key != node.key and each.progress and each.progress.timed_out:
            return "timeout"
        if each.excused:
            return guards.excuse_of(run, each, rounds.find(each.parent_key))
    return None


def times_out_at(node: NodeRow) -> float | None:
    return node.wake_at if timeouts.applies_to(node) else None


def _node_view(
    run: RunRow, node: NodeRow, process: plan.Plan, attempts: list[AttemptRow], rounds: Rounds, undo: NodeRow | None
) -> NodeView:
    planned, excuse = process.nodes[node.node_id], excused_by(run, node, rounds)
    if excuse in ("drop", "on_error") and node.status is not Status.FAILED:
        excuse = None  # These two are about a failure, and not about what was withdrawn beside it.
    reference = planned.step.reference if isinstance(planned.step, plan.ActivityStep) else None
    return NodeView(
        key=str(node.key),
        node_id=node.node_id,
        name=planned.name,
        kind="loop" if node.is_loop else planned.step.kind,
        activity=f"{reference.module}/{reference.activity}" if reference else None,
        version=reference.shown_version if reference else None,
        parent=None if node.parent_key is None else str(node.parent_key),
        branch=node.branch,
        round=node.round,
        rounds=rounds.of(node),
        round_count=node.progress.rounds if node.is_loop and node.progress else None,
        attempt=node.attempt,
        status=node.shown_status,
        message=node.failure.message if node.failure else None,
        code=node.failure.code if node.failure else None,
        skipped=node.skipped,
        replaced=node.replaced,
        excused=node.excused,
        excused_by=excuse,
        winner=node.progress.winner if node.progress else None,
        called_run=node.link.child_id if node.link else None,
        undoes=undone_by(node, process, rounds),
        undone_by=str(undo.key) if undo else None,
        undone=undo is not None and undo.status is Status.SUCCEEDED,
        times_out_at=moment(times_out_at(node)),
        started_at=as_datetime(node.started_at),
        finished_at=moment(node.finished_at),
        attempts=[
            AttemptView(
                number=attempt.number,
                agent=attempt.agent_name,
                release=attempt.release,
                error=attempt.error,
                started_at=as_datetime(attempt.created_at),
                finished_at=moment(attempt.finished_at),
            )
            for attempt in attempts
        ],
    )


def list_lines(connection: Connection, plans: Plans, run: RunRow, wanted: LineFilter, limit: int) -> Page[LineView]:
    process = plans.of(connection, run).plan
    planned, rounds = process.nodes, Rounds(connection, run.id, process)
    views = [
        LineView(
            number=line.number,
            key=None if line.node_key is None else str(line.node_key),
            node_id=line.node_id,
            node=planned[line.node_id].name if line.node_id else None,
            round=line.round,
            within=rounds.around(line.node_id, line.parent_key),
            attempt=line.attempt,
            time=as_datetime(line.time),
            level=line.level,
            text=line.text,
            file=line.file_id,
        )
        for line in history.list_lines(connection, run.id, wanted, limit + 1)
    ]
    return page(views, limit, lambda line: line.number)
