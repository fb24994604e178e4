"""Changes what an environment runs. All of this needs the global lock, and checks no permission."""

from collections.abc import Iterable

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.language.plan import Plan
from spider_coordinator.services.processes.finding import Version
from spider_coordinator.services.triggers import publishing as triggers
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, accounts, bindings, deployments
from spider_coordinator.store.bindings import Binding
from spider_coordinator.store.deployments import LATER, Deployment
from spider_coordinator.store.plans import Plans
from spider_coordinator.store.processes import ProcessRow
from spider_sdk.contracts.demands import Demands


def put_in_force(
    unit: UnitOfWork, process: ProcessRow, environment: str, version: Version, plan: Plan, demands: Demands
) -> Deployment | None:
    """Return what the environment had before."""
    before, text = deployments.get(unit.connection, process.id, environment), DEMANDS.dump_json(demands).decode()
    save(unit, before, Deployment(process.id, environment, process.organization_id, *version, plan.title, text))
    triggers.put_in_force(unit, process, environment, version.id, plan)
    return before


def take_out(unit: UnitOfWork, process: ProcessRow, environment: str) -> None:
    """Nothing starts there any more. Runs go on, and triggers keep their addresses, pauses and states."""
    if before := deployments.get(unit.connection, process.id, environment):
        save(unit, before, before._replace(version_id=None, version=None))
    triggers.switch_off(unit, process_id=process.id, environment=environment)


def save(unit: UnitOfWork, before: Deployment | None, after: Deployment) -> None:
    if before != after:
        deployments.save(unit.connection, after)
    if before and before.demands != after.demands and after.environment != LATER:
        # Every coordinator matches waiting work against these.
        unit.peers.tell_of_change(unit.transaction)
        unit.rematch()


def mend_bindings(connection: Connection, process: ProcessRow, fresh: Iterable[Binding], within: str | None) -> None:
    """Let these stand in for deleted resources in all versions, but for those of other protected environments."""
    spared = [each for each in accounts.protected_environments(connection, process.organization_id) if each != within]
    for binding in {(each.kind, each.key): each for each in fresh}.values():
        bindings.mend(connection, process.id, binding, spared)


def load_plans(connection: Connection, plans: Plans, process: ProcessRow) -> None:
    """Load those that are in force beforehand, since the writer must not have to parse them for their triggers."""
    for version_id in {each.version_id for each in deployments.of_processes(connection, [process.id])}:
        plans.get(connection, version_id or "")
