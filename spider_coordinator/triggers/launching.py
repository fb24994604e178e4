"""The end of a trigger run: it starts its runs, saves its trigger's state and succeeds, all or none."""

from typing import Any

from pydantic_core import to_json

from spider_coordinator.errors import Invalid
from spider_coordinator.expressions import ExpressionError
from spider_coordinator.processes.plan import GIVEN, POLL, WEBHOOK, Plan, Trigger
from spider_coordinator.resources import queueing
from spider_coordinator.runs import flow
from spider_coordinator.runs.live_run import LiveRun
from spider_coordinator.runs.scopes import RUN_SCOPE
from spider_coordinator.runs.starting import completed_parameters, create_run
from spider_coordinator.runs.turn import Turn
from spider_coordinator.store import files, resources, triggers
from spider_coordinator.store.rows import NodeRow, RunRow
from spider_coordinator.times import as_datetime
from spider_sdk.contracts.values import looks_like_file
from spider_sdk.contracts.work import Level

STARTED = "runs"  # the variable of a trigger run that lists them


def launch(turn: Turn, run: LiveRun, node: NodeRow, firings: list[dict[str, Any]], state: str | None = None) -> None:
    """Each firing has what the trigger's mapping can read, for one run."""
    row, trigger, plan = run.row, run.plan.trigger, turn.plans.get(turn.connection, run.row.version_id).plan
    assert trigger and row.trigger_id
    if trigger.skips_overlap and (going := triggers.still_going(turn.connection, row.trigger_id, is_trigger_run=False)):
        run.log(node, Level.INFORMATION, f"No run is started, since run {going} is still going and overlap is skip")
        row.name, firings = f"{row.name}: skipped", []
    try:
        if row.entry_id and not queueing.held_by(turn, run):
            raise Invalid("Its queue entry was queued again or removed. Abort this trigger run.")
        if len(firings) > turn.limits.run_family:
            raise Invalid(
                f"The poll has {len(firings):,} items, and the limit run_family is {turn.limits.run_family:,}."
            )
        batch = [_parameters(turn, row, plan, trigger, given, number) for number, given in enumerate(firings)]
    except Invalid as error:
        flow.fail(turn, run, node, flow.final(str(error)))
        return
    started = [create_run(turn, _started_by(turn, row), parameters).row.id for parameters in batch]
    for run_id in started:
        run.log(node, Level.INFORMATION, f"Run {run_id} of process {plan.name} was created")
    if row.entry_id:
        _hand_on(turn, run, started[0])
    if state is not None:
        triggers.change(turn.connection, row.trigger_id, state=state)
    run.journal(RUN_SCOPE, STARTED, to_json(started).decode(), node)
    flow.succeed(turn, run, node)


def _parameters(
    turn: Turn, row: RunRow, plan: Plan, trigger: Trigger, given: dict[str, Any], number: int
) -> dict[str, Any]:
    """One that is not mapped takes the field of its name in what the trigger has fired on, or else all of that."""
    main, schema, budget = given[GIVEN[trigger.kind][0]], plan.parameters.schema, turn.limits.budget()
    # A body that has arrived as a file has no fields: its id, name and size are not what the sender gave.
    is_file = (
        trigger.kind == WEBHOOK
        and looks_like_file(main)
        and files.get(turn.connection, row.organization_id, main["id"])
    )
    by_name = given | (main if isinstance(main, dict) and not is_file else {})
    values = {name: by_name[name] for name in plan.parameters.names if name in by_name}
    which = f"Item {number + 1}: " * (trigger.kind == POLL)
    for name, formula in trigger.parameters.items():
        try:
            values[name] = formula.evaluate(given, budget, as_datetime(turn.now), schema["properties"][name], schema)
        except ExpressionError as error:
            raise Invalid(f"{which}Parameter '{name}': {error}") from None
    try:
        completed_parameters(turn, row.organization_id, plan, values)
    except Invalid as error:
        raise Invalid(f"{which}{error}") from None
    return values


def _started_by(turn: Turn, row: RunRow) -> RunRow:
    same = ("organization_id", "process_id", "version_id", "version", "environment", "screenshots")
    shared = {name: getattr(row, name) for name in (*same, "trigger", "trigger_id", "entry_id")}
    return RunRow(id=turn.ids.new(), name="", parent_id=row.id, **shared)


def _hand_on(turn: Turn, run: LiveRun, run_id: str) -> None:
    entry = queueing.held_by(turn, run)
    queue = resources.get(turn.connection, entry.resource_id) if entry else None
    assert entry and queue
    queueing.take(turn, queue, entry, run_id)
