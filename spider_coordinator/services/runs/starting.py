"""Making a run."""

from typing import Any

from spider_coordinator.language.parameters import with_defaults
from spider_coordinator.language.plan import START, Plan
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.runs import RunRow
from spider_coordinator.model.schemas import Fields, declared_files
from spider_coordinator.model.statuses import Status
from spider_coordinator.model.times import shown_moment
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.runs.scheduling import add_node
from spider_coordinator.services.runs.scopes import RUN_SCOPE
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import files
from spider_sdk.contracts.values import BadValue, encode_values, file_ids
from spider_sdk.contracts.work import Level


def completed(
    unit: UnitOfWork, organization_id: str, fields: Fields, given: dict[str, Any], noun: str, heading: str
) -> tuple[dict[str, Any], dict[str, str]]:
    """Parameters, or the answers to a form, with their defaults; and the same as JSON. Raises Invalid."""
    try:
        encoded = encode_values(given, unit.limits.values)
        values, problems = with_defaults(fields, given, noun)
        encoded |= encode_values({name: values[name] for name in values.keys() - given.keys()}, unit.limits.values)
    except BadValue as error:
        values, problems = {}, [str(error)]
    for name, file_id in () if problems else declared_files(values, fields.schema):
        if files.get(unit.connection, organization_id, file_id) is None:
            problems.append(f"{name}: there is no file with the id '{file_id[:70]}'. Upload it first.")
    if problems:
        raise Invalid("\n".join([heading, *problems[:100]]))
    return values, encoded


def completed_parameters(
    unit: UnitOfWork, organization_id: str, plan: Plan, given: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    heading = f"The parameters of process '{plan.name}' are not valid"
    return completed(unit, organization_id, plan.parameters, given, "parameter", heading)


def create_run(unit: UnitOfWork, row: RunRow, given: dict[str, Any]) -> LiveRun:
    """Raises Invalid, having changed nothing, if the parameters do not fit."""
    plan = unit.plans.of(unit.connection, row).plan
    values, encoded = completed_parameters(unit, row.organization_id, plan, given)
    row.name, row.created_at, row.root_id = row.name or plan.title, unit.now, row.root_id or row.id
    run = unit.adopt(row, is_new=True)
    for name in plan.parameters.names:
        run.journal(RUN_SCOPE, name, encoded[name], None)
    link_files(run, values)
    if row.start_at is None:
        start_now(unit, run)
    else:
        schedule(unit, run, row.start_at)
    return run


def link_files(run: LiveRun, values: dict[str, Any]) -> None:
    if found := set(file_ids(list(values.values()))):
        run.save()
        files.link(run.connection, run.row.organization_id, run.row.id, found)


def schedule(unit: UnitOfWork, run: LiveRun, start_at: float) -> None:
    run.row.status, run.row.start_at, run.row.due_at = Status.SCHEDULED, start_at, start_at
    run.log(None, Level.INFORMATION, f"Scheduled for {shown_moment(start_at)}")
    unit.wake_clock(start_at)


def start_now(unit: UnitOfWork, run: LiveRun) -> None:
    run.row.status, run.row.due_at, run.row.started_at = Status.RUNNING, None, unit.now
    add_node(unit, run, run.plan.trigger.node if run.plan.trigger else run.plan.nodes[START], None, streak=0)
