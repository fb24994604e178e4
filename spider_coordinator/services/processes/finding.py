"""Finds a process, one of its versions, or the version that an environment runs, and says why if there is none."""

from typing import NamedTuple

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.advice import Advice
from spider_coordinator.model.errors import Conflict, NotFound
from spider_coordinator.store import Connection, deployments, processes
from spider_coordinator.store.deployments import Deployment, Startable
from spider_coordinator.store.processes import ProcessRow
from spider_sdk.contracts.suggestions import hint


class Version(NamedTuple):
    id: str
    number: int


def find(connection: Connection, organization: Organization, name: str) -> ProcessRow:
    process = processes.get(connection, organization.id, name)
    if process is None:
        raise _not_found(connection, organization, name)
    return process


def find_version(connection: Connection, process: ProcessRow, number: int | None) -> str:
    """Return the version's id. Without a number it is the latest."""
    number = number or process.version or 1
    if not (found := processes.list_versions(connection, process.id, number - 1, 1)):
        latest = f"The latest is {process.version}." if process.version else "It has only a draft."
        raise NotFound(f"Process '{process.name}' has no version {number}. {latest}")
    return found[0][1]


def find_deployment(connection: Connection, process: ProcessRow, environment: str) -> Deployment:
    found = deployments.get(connection, process.id, environment)
    if found is None or found.version_id is None:
        raise Conflict(_no_version(process.name, process.version, environment))
    return found


def find_startable(connection: Connection, organization: Organization, name: str, environment: str) -> Startable:
    found = deployments.startable(connection, organization.id, name, environment)
    if found is None:
        raise _not_found(connection, organization, name)
    if found.archived:
        raise Conflict(why_not_startable(name, found, environment))
    return found


def why_not_startable(name: str, process: Startable, environment: str) -> str:
    return _is_archived(name) if process.archived else _no_version(name, process.latest, environment)


def require_not_archived(process: ProcessRow | None) -> None:
    if process and process.archived:
        raise Conflict(_is_archived(process.name))


def _not_found(connection: Connection, organization: Organization, name: str) -> NotFound:
    names = [each.name for each in processes.list_all(connection, organization.id, limit=1000)]
    return NotFound(f"There is no process '{name[:100]}'.{hint(name, names)}")


def _is_archived(name: str) -> str:
    return f"Process '{name}' is archived. {Advice.UNARCHIVE(process=name)}"


def _no_version(name: str, latest: int | None, environment: str) -> str:
    if latest is None:
        return f"Process '{name}' has only a draft. Publish it, or ask to run the draft."
    return f"Process '{name}' has no version in {environment}. Promote one there first."
