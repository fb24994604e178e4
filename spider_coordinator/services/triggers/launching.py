"""The end of a trigger run: it starts its runs, saves its trigger's state and succeeds, all or none."""

from typing import Any

from pydantic_core import to_json

from spider_coordinator.language.expressions import Budget, ExpressionError
from spider_coordinator.language.plan import GIVEN, POLL, WEBHOOK, Plan, Trigger
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.runs import NodeRow, RunRow
from spider_coordinator.model.times import as_datetime
from spider_coordinator.services.resources import queue_entries
from spider_coordinator.services.runs import flow
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.runs.scopes import RUN_SCOPE
from spider_coordinator.services.runs.starting import completed_parameters, create_run
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import files, resources, triggers
from spider_sdk.contracts.values import looks_like_file
from spider_sdk.contracts.work import Level

STARTED = "runs"  # the variable of a trigger run that lists them


def launch(
    unit: UnitOfWork, run: LiveRun, node: NodeRow, firings: list[dict[str, Any]], state: str | None = None
) -> None:
    """Each firing has what the trigger's mapping can read, for one run."""
    row, trigger, plan = run.row, run.plan.trigger, unit.plans.get(unit.connection, run.row.version_id).plan
    assert trigger and row.trigger_id
    if trigger.skips_overlap and (going := triggers.still_going(unit.connection, row.trigger_id, is_trigger_run=False)):
        run.log(node, Level.INFORMATION, f"No run is started, since run {going} is still going and overlap is skip")
        row.name, firings = f"{row.name}: skipped", []
    try:
        if row.entry_id and not queue_entries.held_by(unit, run):
            raise Invalid("Its queue entry was queued again or removed. Abort this trigger run.")
        if len(firings) > unit.limits.run_family:
            raise Invalid(
                f"The poll has {len(firings):,} items, and the limit run_family is {unit.limits.run_family:,}."
            )
        batch = [_parameters(unit, row, plan, trigger, given, number) for number, given in enumerate(firings)]
    except Invalid as error:
        flow.fail(unit, run, node, flow.final(str(error)))
        return
    started = [create_run(unit, _started_by(unit, row), parameters).row.id for parameters in batch]
    for run_id in started:
        run.log(node, Level.INFORMATION, f"Run {run_id} of process {plan.name} was created")
    if row.entry_id:
        _hand_on(unit, run, started[0])
    if state is not None:
        triggers.change(unit.connection, row.trigger_id, state=state)
    run.journal(RUN_SCOPE, STARTED, to_json(started).decode(), node)
    flow.succeed(unit, run, node)


def _parameters(
    unit: UnitOfWork, row: RunRow, plan: Plan, trigger: Trigger, given: dict[str, Any], number: int
) -> dict[str, Any]:
    """One that is not mapped takes the field of its name in what the trigger has fired on, or else all of that."""
    main, schema, budget = given[GIVEN[trigger.kind][0]], plan.parameters.schema, Budget.within(unit.limits)
    # A body that has arrived as a file has no fields: its id, name and size are not what the sender gave.
    is_file = (
        trigger.kind == WEBHOOK
        and looks_like_file(main)
        and files.get(unit.connection, row.organization_id, main["id"])
    )
    by_name = given | (main if isinstance(main, dict) and not is_file else {})
    values = {name: by_name[name] for name in plan.parameters.names if name in by_name}
    which = f"Item {number + 1}: " * (trigger.kind == POLL)
    for name, formula in trigger.parameters.items():
        try:
            values[name] = formula.evaluate(given, budget, as_datetime(unit.now), schema["properties"][name], schema)
        except ExpressionError as error:
            raise Invalid(f"{which}Parameter '{name}': {error}") from None
    try:
        completed_parameters(unit, row.organization_id, plan, values)
    except Invalid as error:
        raise Invalid(f"{which}{error}") from None
    return values


def _started_by(unit: UnitOfWork, row: RunRow) -> RunRow:
    same = ("organization_id", "process_id", "version_id", "version", "environment", "screenshots")
    shared = {name: getattr(row, name) for name in (*same, "trigger", "trigger_id", "entry_id")}
    return RunRow(id=unit.ids.new(), name="", parent_id=row.id, **shared)


def _hand_on(unit: UnitOfWork, run: LiveRun, run_id: str) -> None:
    entry = queue_entries.held_by(unit, run)
    queue = resources.get(unit.connection, entry.resource_id) if entry else None
    assert entry and queue
    queue_entries.take(unit, queue, entry, run_id)
