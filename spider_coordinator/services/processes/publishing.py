"""Makes a checked file a version, and puts it in force. All of this needs the global lock."""

from typing import NamedTuple

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.language.plan import Plan
from spider_coordinator.language.source import Source
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.advice import Advice
from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.accounts.organizations import environment_named, find_environment
from spider_coordinator.services.processes import changes, deploying
from spider_coordinator.services.processes.finding import Version, find, require_not_archived
from spider_coordinator.services.processes.rights import UNLIMITED, Rights
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, accounts, bindings, deployments, processes, triggers
from spider_coordinator.store.bindings import Binding
from spider_coordinator.store.deployments import LATER
from spider_coordinator.store.processes import ProcessRow


class Reach(NamedTuple):
    """The environments that a change is for."""

    environments: list[str]
    passed_over: dict[str, str]  # Each of the others has its reason.
    only: str | None = None  # This is the one that the request has named.
    rights: Rights = UNLIMITED  # of whoever makes the change

    @classmethod
    def of_all(cls, connection: Connection, organization: Organization, rights: Rights) -> "Reach":
        reasons = {
            each.name: rights.why_passed_over(each) for each in accounts.environments_of(connection, organization.id)
        }
        reached = [name for name, reason in reasons.items() if reason is None]
        passed_over = {name: reason for name, reason in reasons.items() if reason}
        return cls([*reached, LATER] if rights.designs_everywhere else reached, passed_over, None, rights)

    @classmethod
    def of_one(cls, environment: str, rights: Rights = UNLIMITED) -> "Reach":
        return cls([environment], {}, environment, rights)

    @property
    def names(self) -> list[str]:
        return [each for each in self.environments if each != LATER]


class Published(NamedTuple):
    version: int
    is_new_version: bool
    changes: list[str]


def reach_of(connection: Connection, organization: Organization, environment: str | None, rights: Rights) -> Reach:
    if environment is None:
        return Reach.of_all(connection, organization, rights)
    found = find_environment(connection, organization, environment)
    if found.protected:
        raise Conflict(f"{found.name} is protected. Publish the file elsewhere, and then promote its version.")
    rights.require_change(found)
    return Reach.of_one(found.name, rights)


def publish(
    unit: UnitOfWork, organization: Organization, source: Source, plan: Plan, bound: set[Binding], reach: Reach
) -> Published:
    """The process must exist."""
    connection = unit.connection
    process = find(connection, organization, plan.name)
    require_not_archived(process)
    for word in (word for trigger in plan.triggers.values() for word in trigger.environments):
        environment_named(connection, organization, word.text)  # It may have been removed since the check.
    deploying.mend_bindings(connection, process, bound, reach.only, reach.rights)
    known = same_version(connection, process, source, bound, reach.only)
    version = version_for(unit, process, source, plan, bound, known)
    return Published(version.number, known is None, _put_in_force(unit, process, version, plan, reach))


def version_for(
    unit: UnitOfWork, process: ProcessRow, source: Source, plan: Plan, bound: set[Binding], known: Version | None
) -> Version:
    """Return the `known` version, with its file's demands again, or else make the next."""
    connection, number = unit.connection, (process.version or 0) + 1
    version = known or Version(add_version(unit, process.id, number, source, plan, bound), number)
    if known:
        processes.set_edited_demands(connection, known.id, None)
        unit.plans.keep(known.id, plan, source.text)  # Or else the writer would parse it for its triggers.
    if version.number >= (process.version or 0):
        latest = {"version": version.number, "version_id": version.id, "title": plan.title}
        processes.change(connection, process.id, **latest, demands=DEMANDS.dump_json(plan.demands).decode())
    return version


def same_version(
    connection: Connection, process: ProcessRow, source: Source, bound: set[Binding], environment: str | None
) -> Version | None:
    """Return the latest if it has this text and these bindings. For one environment, any that is in force will do."""
    in_force = deployments.of_processes(connection, [process.id]) if environment else []
    its_own = (each for each in in_force if each.environment == environment)
    candidates = [*((each.version_id, each.version) for each in its_own), (process.version_id, process.version)]
    for version_id, number in dict.fromkeys([*candidates, *((each.version_id, each.version) for each in in_force)]):
        has_text = version_id and processes.get_source(connection, version_id) == source
        if has_text and version_id and number and set(bindings.of_version(connection, version_id)) == bound:
            return Version(version_id, number)
    return None


def add_version(
    unit: UnitOfWork, process_id: str, number: int | None, source: Source, plan: Plan, bound: set[Binding]
) -> str:
    """A version without a number is the copy that a run of the draft uses."""
    version_id = unit.ids.new()
    processes.add_version(unit.connection, version_id, process_id, number, source, unit.now)
    bindings.add(unit.connection, version_id, bound)
    unit.plans.keep(version_id, plan, source.text)
    return version_id


def _put_in_force(unit: UnitOfWork, process: ProcessRow, version: Version, plan: Plan, reach: Reach) -> list[str]:
    """Return what has changed besides the version."""
    connection = unit.connection
    triggers_before = triggers.in_force(connection, process_id=process.id)
    before = deploying.put_in_force(unit, process, reach.environments, version, plan, plan.demands)
    if process.version:
        changed = changes.of_demands_in(before, plan.demands, "the file")
        changed += changes.of_triggers(triggers_before, triggers.in_force(connection, process_id=process.id))
    else:  # Until now the demands were those of the first draft, or were set by hand.
        changed = changes.of_demands(DEMANDS.validate_json(process.demands), plan.demands, "the file")
    for environment, reason in reach.passed_over.items():
        kept = deployments.get(connection, process.id, environment)
        has = f"It keeps version {kept.version}." if kept and kept.version else "It has no version."
        changed.append(f"{changes.passed_over(environment, reason)} {has}")
    if reach.passed_over:
        where = next(iter(reach.passed_over)) if len(reach.passed_over) == 1 else "NAME"
        changed.append(Advice.PROMOTE_PROCESS(process=process.name, version=str(version.number), environment=where))
    return changed
