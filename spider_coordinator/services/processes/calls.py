"""Which processes start which, by `call` and `start_run`, and whether their versions in an environment fit."""

from collections.abc import Iterator
from typing import NamedTuple

from spider_coordinator.language.checker import CheckContext, Checker
from spider_coordinator.language.nodes.start_run import check_parameters
from spider_coordinator.language.plan import CallStep, Node, Plan, StartRunStep
from spider_coordinator.language.reader import Findings
from spider_coordinator.services.unit_of_work import UnitsOfWork
from spider_coordinator.store import Connection, deployments
from spider_coordinator.store.processes import ProcessRow


class Caller(NamedTuple):
    environment: str
    plan: Plan
    node: Node
    step: StartRunStep


def calls_in(plan: Plan) -> Iterator[tuple[Node, StartRunStep]]:
    """Yield the nodes that start another process."""
    for node in plan.nodes.values():
        if isinstance(node.step, StartRunStep) and node.step.process.text != plan.name:
            yield node, node.step


def callers_of(connection: Connection, units: UnitsOfWork, process: ProcessRow) -> Iterator[Caller]:
    """Yield the nodes that start it, in the versions that are in force."""
    for each in deployments.mentioning(connection, process.organization_id, process.name):
        plan = units.plans.get(connection, each.version_id or "").plan
        for node, step in calls_in(plan):
            if step.process.text == process.name:
                yield Caller(each.environment, plan, node, step)


def misfit(units: UnitsOfWork, plan: Plan, node: Node, step: StartRunStep, called: Plan) -> str | None:
    """Return the first reason why the node could not start that plan, or read its outputs."""
    context, findings = CheckContext(units.catalogue.committed, plan_of=lambda _: called), Findings()
    checker = Checker(plan, context, findings, units.limits, [])
    check_parameters(checker, step)
    if isinstance(step, CallStep):
        checker.outputs(node, list(called.outputs))
    return next((each.message for each in findings.problems if each.severity == "error"), None)
