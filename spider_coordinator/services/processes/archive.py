"""Archiving a process: nothing starts it any more, and all that it has stays."""

from dataclasses import dataclass

from spider_coordinator.model.accounts import Environment, Organization
from spider_coordinator.services.catalogue.gate.wording import listed
from spider_coordinator.services.processes import calls, changes, deploying, views
from spider_coordinator.services.processes.finding import find
from spider_coordinator.services.processes.rights import Rights
from spider_coordinator.services.processes.views import ChangedProcess
from spider_coordinator.services.triggers.publishing import put_in_force, switch_off
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import Connection, deployments, locks, processes, triggers


@dataclass(frozen=True)
class Archive:
    units: UnitsOfWork

    async def set_archived(
        self, organization: Organization, name: str, archived: bool, rights: Rights
    ) -> ChangedProcess:
        """Setting what is so already changes nothing."""

        def look(connection: Connection) -> list[str]:
            process = find(connection, organization, name)
            if not archived:
                deploying.load_plans(connection, self.units.plans, process)
                return []
            callers = {
                f"{each.plan.name} ({each.environment})" for each in calls.callers_of(connection, self.units, process)
            }
            return (
                [f"These processes start it, and their nodes will fail: {listed(sorted(callers), 20)}."]
                if callers
                else []
            )

        def store(unit: UnitOfWork) -> ChangedProcess:
            connection = unit.connection
            process = find(connection, organization, name)
            for each in views.of_process(connection, process).environments:
                rights.require_change(Environment(each.environment, each.protected))
            before = triggers.in_force(connection, process_id=process.id)
            processes.change(connection, process.id, archived=archived)
            if archived:
                switch_off(unit, process_id=process.id)
            elif process.archived:
                for deployment in deployments.of_processes(connection, [process.id]):
                    version_id = deployment.version_id or ""
                    plan = unit.plans.get(connection, version_id).plan
                    put_in_force(unit, process, deployment.environment, version_id, plan)
            after = triggers.in_force(connection, process_id=process.id)
            changed = changes.of_triggers(before, after, "switched off", "switched on")
            return ChangedProcess(**dict(views.of_process(connection, process)), changes=changed + warnings)

        warnings = await self.units.database.read(look)
        return await self.units.run(store, [locks.EVERYTHING], organization.id)
