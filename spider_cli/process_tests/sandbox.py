"""A coordinator's services on a throwaway database, with no socket or background job, and a clock that stands."""

import json
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from spider_cli.process_tests.cases import Case
from spider_cli.process_tests.subject import Subject
from spider_coordinator.language.plan import CallStep, StartRunStep
from spider_coordinator.language.source import Source
from spider_coordinator.language.value_edits import Editor
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.settings import CoordinatorSettings
from spider_coordinator.services.accounts import organizations
from spider_coordinator.services.coordinator import Coordinator
from spider_coordinator.services.resources import contents, queue_entries
from spider_coordinator.services.resources.operations import part_of
from spider_coordinator.services.unit_of_work import Observer, UnitOfWork
from spider_coordinator.store import accounts, bindings, files, items, processes, releases, resources
from spider_coordinator.store.addresses import locate
from spider_coordinator.store.database import Database
from spider_coordinator.store.locks import EVERYTHING
from spider_coordinator.store.resources import Resource
from spider_coordinator.store.steady_clock import SteadyClock
from spider_sdk.contracts.resources import ResourceKind

T = TypeVar("T")
# A run of this process takes the place of a called run that has a stand-in, and of every run that is only started.
STUB = "spider.stand-in"
_ORGANIZATION = "default"


class Sandbox:
    organization: Organization

    def __init__(self, coordinator: Coordinator) -> None:
        self.coordinator = coordinator

    async def transact(self, work: Callable[[UnitOfWork], T]) -> T:
        return await self.coordinator.units.run(work, [EVERYTHING])


@asynccontextmanager
async def _opened(
    folder: Path, limits: Limits, clock: SteadyClock | None = None, observer: Observer | None = None
) -> AsyncIterator[Sandbox]:
    # The limits may come from variables, but nothing must lead to a lasting coordinator's files.
    settings = CoordinatorSettings.model_construct(data=folder, fire_triggers=False, **limits.model_dump())
    database = Database(locate(None, folder), clock, is_throwaway=True)
    database.writer.hurry(True)
    coordinator = Coordinator(settings, database, observer)
    try:
        yield Sandbox(coordinator)
    finally:
        coordinator.evaluations.stop()
        await database.close()


async def prepare(folder: Path, subject: Subject, environments: Iterable[str], limits: Limits) -> None:
    """Leave a database in the folder in which all is published. Each case gets a copy."""

    def set_up(unit: UnitOfWork) -> Organization:
        organization = organizations.create(unit.connection, unit.ids, _ORGANIZATION)
        for name in environments:
            if name.lower() not in map(str.lower, accounts.list_environments(unit.connection, organization.id)):
                accounts.add_environment(unit.connection, organization.id, name)
        for release, described in subject.releases.items():
            releases.add(unit.connection, release, described.manifest.model_dump_json())
            releases.set_active(unit.connection, organization.id, release.module, True)
        for kind, name in subject.resources:
            _resource(unit, organization, kind, name)
        unit.reload_catalogue()
        return organization

    async with _opened(folder, limits) as sandbox:
        organization = await sandbox.transact(set_up)
        for source in (*_without_triggers(subject), *_placeholders(subject)):
            await sandbox.coordinator.processes.publish(organization, source)


@asynccontextmanager
async def copy_of(prepared: Path, limits: Limits, clock: SteadyClock, observer: Observer) -> AsyncIterator[Sandbox]:
    with tempfile.TemporaryDirectory(dir=prepared.parent, ignore_cleanup_errors=True) as folder:
        shutil.copytree(prepared, folder, dirs_exist_ok=True)
        async with _opened(Path(folder), limits, clock, observer) as sandbox:
            await sandbox.coordinator.database.write(sandbox.coordinator.catalogue.load, [EVERYTHING])
            organization = await sandbox.transact(
                lambda unit: accounts.get_organization(unit.connection, _ORGANIZATION)
            )
            assert organization
            sandbox.organization = organization
            yield sandbox


def stub_version(unit: UnitOfWork, organization: Organization) -> str:
    stub = processes.get(unit.connection, organization.id, STUB)
    return (stub and stub.version_id) or ""


def fill(unit: UnitOfWork, organization: Organization, case: Case) -> None:
    """Make the case's files known, and give its counters, collections and queues their contents."""
    for file in case.files.values():
        files.add(unit.connection, files.FileRow(file["id"], organization.id, file["name"], file["size"], "", unit.now))

    for (kind, name), content in case.contents.items():
        resource = _resource(unit, organization, kind, name)
        part = part_of(unit.connection, organization, resource, case.environment)
        if kind is ResourceKind.COUNTER:
            items.set_counter(unit.connection, part, content)
        elif kind is ResourceKind.QUEUE:
            encoded = queue_entries.encode(unit.limits, resource, part.environment, content)
            queue_entries.add(unit, resource, part, encoded, 0)
        else:
            for key, value in content.items():
                contents.put_item(unit.connection, part, key, contents.encode_item(unit.limits, value))


def _resource(unit: UnitOfWork, organization: Organization, kind: ResourceKind, name: str) -> Resource:
    resource = resources.named(unit.connection, organization.id, kind, name)
    if resource is None:
        resources.save(unit.connection, resource := Resource(unit.ids.new(), organization.id, kind, name, {}))
        bindings.bind_loose(unit.connection, resource)
    return resource


def _without_triggers(subject: Subject) -> Iterable[Source]:
    """None fires in a test, and they would need their environments, secrets and addresses."""
    for source, plan in subject.processes.values():
        text = source.text
        if plan.triggers:
            editor = Editor(text, source.format)
            editor.remove(("triggers",))
            text = editor.text()
        yield Source(source.format, text)


def _placeholders(subject: Subject) -> Iterable[Source]:
    """Yield the stub, and for each process that is not at hand one that takes and gives whatever its callers say."""
    nodes = [{"id": "answer", "wait": {"message": STUB}, "outputs": {"given": "value"}}]
    made: dict[str, dict[str, Any]] = {}
    for node in subject.nodes.values():
        if isinstance(node.step, StartRunStep):
            read = [each.source.text for each in node.outputs] if isinstance(node.step, CallStep) else []
            for name in {STUB, node.step.process.text} - subject.processes.keys():
                file = made.setdefault(name, {"process": name, "parameters": {}, "outputs": {}, "nodes": nodes})
                file["outputs"] |= {each: f"${{given.get({each!r})}}" for each in read}
                if name != STUB:
                    file["parameters"] |= {each: {"default": None} for each in node.step.parameters}
    return [Source("json", json.dumps(file)) for file in made.values()]
