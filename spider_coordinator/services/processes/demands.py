"""Sets a definition's demands, in one environment or in all that are not protected. It needs the global lock."""

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.accounts.organizations import find_environment
from spider_coordinator.services.processes import changes, deploying, views
from spider_coordinator.services.processes.finding import find, find_deployment
from spider_coordinator.services.processes.publishing import Reach
from spider_coordinator.services.processes.rights import Rights
from spider_coordinator.services.processes.views import ChangedProcess
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import processes
from spider_sdk.contracts.demands import Demands


def set_demands(
    unit: UnitOfWork,
    organization: Organization,
    name: str,
    demands: Demands,
    expected: Demands | None,
    environment: str | None,
    rights: Rights,
) -> ChangedProcess:
    connection = unit.connection
    process = find(connection, organization, name)
    if environment is None:
        reach, present = Reach.of_all(connection, organization, rights), process.demands
        processes.change(connection, process.id, demands=DEMANDS.dump_json(demands).decode())
    else:
        rights.require_change(found := find_environment(connection, organization, environment))
        reach, present = Reach.of_one(found.name), find_deployment(connection, process, found.name).demands
    if expected is not None and expected != DEMANDS.validate_json(present):
        raise Conflict("Somebody has changed the definition's demands meanwhile. Try again.")
    changed = changes.of_demands_in(deploying.set_demands(unit, process, reach.environments, demands), demands)
    view = views.of_process(connection, process, reach.only)
    passed_over = [each.environment for each in view.environments if each.environment in reach.passed_over]
    notes = [f"{changes.passed_over(each, reach.passed_over[each])} It keeps its demands." for each in passed_over]
    return ChangedProcess(**dict(view), changes=changed + notes, passed_over=passed_over)
