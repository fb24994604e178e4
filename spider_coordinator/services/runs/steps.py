"""What each kind of node does when it begins."""

from collections.abc import Callable

from pydantic_core import to_json

from spider_coordinator.language import plan
from spider_coordinator.language.expressions import Budget, ExpressionError
from spider_coordinator.language.formulas import Formula
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.runs import NodeRow, Progress, RunRow
from spider_coordinator.model.schemas import described
from spider_coordinator.model.statuses import Awaits, Status
from spider_coordinator.model.times import parse_duration, parse_moment, shown_moment
from spider_coordinator.services.runs import flow, scopes
from spider_coordinator.services.runs.forms import begin_form
from spider_coordinator.services.runs.handover import begin_activity
from spider_coordinator.services.runs.inputs import evaluate_fields
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.runs.scheduling import add_node, sleep
from spider_coordinator.services.runs.starting import create_run
from spider_coordinator.services.triggers.launching import launch
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import processes, runs, variables
from spider_sdk.contracts.values import BadValue, check_value, encode_value
from spider_sdk.contracts.work import Cause, Failure, Level


class _CannotBegin(Exception):
    pass


def begin(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    run.change(node, status=Status.RUNNING, awaits=None, wake_at=None)
    run.log(node, Level.STARTED, f"Started {run.title(node)}")
    if node.streak > unit.limits.nodes_in_a_row:
        message = (
            f"The run passed the limit nodes_in_a_row: {unit.limits.nodes_in_a_row:,} nodes that neither wait nor "
            "need an agent. Does a 'next' lead in a circle that never ends?"
        )
        flow.fail(unit, run, node, Failure(message=message, cause=Cause.LIMIT))
        return
    try:
        _begin(unit, run, node, run.planned(node))
    except (ExpressionError, BadValue, Invalid, _CannotBegin) as error:
        flow.fail(unit, run, node, flow.final(str(error)))


def _begin(unit: UnitOfWork, run: LiveRun, node: NodeRow, planned: plan.Node) -> None:
    if node.progress:  # its children ran; only collecting their outputs failed
        flow.complete(unit, run, node)
        return
    if node.is_loop and planned.loop:
        _loop(unit, run, node, planned.loop)
        return
    match step := planned.step:
        case plan.ActivityStep():
            begin_activity(unit, run, node, step)
        case plan.ExclusiveStep():
            _choose(unit, run, node, step)
        case plan.ParallelStep():
            _enter(unit, run, node)
        case plan.SubprocessStep():
            _set_variables(unit, run, node, step.variables, node.key)
            _enter(unit, run, node)
        case plan.WaitStep():
            _wait(unit, run, node, step)
        case plan.StartRunStep():
            _start_run(unit, run, node, step)
        case plan.FormStep():
            begin_form(unit, run, node, step)
        case plan.LaunchStep():
            launch(unit, run, node, [scopes.read(run, node, run.plan.parameters.names)])
        case plan.EventStep():
            if planned.id == plan.START:
                _set_variables(unit, run, node, run.plan.variables, scopes.RUN_SCOPE)
            flow.succeed(unit, run, node)


def _set_variables(unit: UnitOfWork, run: LiveRun, node: NodeRow, formulas: dict[str, Formula], scope: int) -> None:
    budget = Budget.within(unit.limits)
    for name, formula in formulas.items():
        try:
            value = scopes.evaluate(run, node, formula, budget)
        except ExpressionError as error:
            raise _CannotBegin(f"Variable '{name}': {error}") from None
        run.journal(scope, name, encode_value(name, value, unit.limits.values), node)


def _enter(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    firsts = [nodes[0] for nodes in run.planned(node).lists]
    selected = ", ".join(first.name for first in firsts[:50]) + ", …" * (len(firsts) > 50)
    run.log(node, Level.VERBOSE, f"Selected next node(s): {selected}")
    run.change(node, delegating=True, progress=Progress())
    for branch, first in enumerate(firsts):
        add_node(unit, run, first, node, branch=branch, streak=node.streak + 1)


def _loop(unit: UnitOfWork, run: LiveRun, node: NodeRow, loop: plan.Loop) -> None:
    items, limits = scopes.evaluate(run, node, loop.over, Budget.within(unit.limits)), unit.limits
    if not isinstance(items, list):
        raise _CannotBegin(f"A loop needs a list, but 'over' gave {described(items)}.")
    if len(items) > limits.loop_rounds:
        raise _CannotBegin(f"The loop has {len(items):,} items, and the limit loop_rounds is {limits.loop_rounds:,}.")
    check_value("over", items, limits.values)
    run.save()
    variables.save_items(run.connection, run.row.id, node.key, (to_json(item).decode() for item in items))
    run.log(node, Level.VERBOSE, f"The loop has {len(items)} round(s)")
    run.change(node, delegating=True, progress=Progress(rounds=len(items)))
    flow.settle(unit, run, node, node.streak)


def _choose(unit: UnitOfWork, run: LiveRun, node: NodeRow, step: plan.ExclusiveStep) -> None:
    chosen, budget = None, Budget.within(unit.limits)
    for choice in step.choices:
        if choice.when is None:
            continue
        try:
            result = scopes.evaluate(run, node, choice.when, budget)
            if not isinstance(result, bool):
                raise _CannotBegin(
                    f"The condition {choice.text} must give true or false, but gave {described(result)}."
                )
        except (ExpressionError, _CannotBegin) as error:
            if chosen is None:
                raise
            # An earlier condition may be what guards this one.
            run.log(node, Level.VERBOSE, f"Condition {choice.text} has no result, and is not needed: {error}")
            continue
        run.log(node, Level.VERBOSE, f"Condition {choice.text} is {str(result).lower()}")
        chosen = chosen or (choice if result else None)
    chosen = chosen or next((choice for choice in step.choices if choice.when is None), None)
    if chosen is None:
        raise _CannotBegin("No condition of the gateway is true, and it has no fallback.")
    flow.succeed(unit, run, node, next_id=chosen.next.text)


def _time(unit: UnitOfWork, run: LiveRun, node: NodeRow, formula: Formula, read: Callable[[str], float]) -> float:
    value = scopes.evaluate(run, node, formula, Budget.within(unit.limits), {"type": "string"})
    try:
        return read(value if isinstance(value, str) else described(value))
    except ValueError as error:
        raise _CannotBegin(str(error)) from None


def _wait(unit: UnitOfWork, run: LiveRun, node: NodeRow, step: plan.WaitStep) -> None:
    if step.until:
        until = _time(unit, run, node, step.time, parse_moment)
    else:
        until = unit.now + _time(unit, run, node, step.time, parse_duration)
    if until <= unit.now:
        flow.succeed(unit, run, node)
    else:
        run.log(node, Level.INFORMATION, f"Waiting until {shown_moment(until)}")
        sleep(unit, run, node, Awaits.TIME, until)


def _start_run(unit: UnitOfWork, run: LiveRun, node: NodeRow, step: plan.StartRunStep) -> None:
    name, parent, limits = step.process.text, run.row, unit.limits
    process = processes.get(unit.connection, parent.organization_id, name)
    if process is None or process.version_id is None:
        raise _CannotBegin(f"No process '{name}' is published.")
    schema = unit.plans.get(unit.connection, process.version_id).plan.parameters.schema
    parameters, problems = evaluate_fields(unit, run, node, step.parameters, schema)
    if problems:
        raise _CannotBegin("\n".join([f"The parameters of process '{name}' are not valid", *problems.values()]))
    row = RunRow(
        id=unit.ids.new(),
        organization_id=parent.organization_id,
        process_id=process.id,
        version_id=process.version_id,
        version=process.version,
        environment=parent.environment,
        screenshots=parent.screenshots,
        name="",
        start_at=_time(unit, run, node, step.start_at, parse_moment) if step.start_at else None,
        parent_id=parent.id,
    )
    # A run that starts later begins a family of its own, so that a process can schedule its next run for ever.
    if row.start_at is None or row.start_at < unit.now + 1:
        row.root_id, row.depth = parent.root_id, parent.depth + 1
        if row.depth > limits.run_depth:
            raise _CannotBegin(f"Runs have started runs deeper than the limit run_depth, {limits.run_depth:,}.")
        if runs.grow_family(unit.connection, row.root_id) > limits.run_family:
            raise _CannotBegin(
                f"Run {row.root_id} has led to more runs than the limit run_family, {limits.run_family:,}."
            )
    create_run(unit, row, parameters)
    run.log(node, Level.INFORMATION, f"Run {row.id} of process {name} was created")
    flow.succeed(unit, run, node, {"id": f'"{row.id}"'})
