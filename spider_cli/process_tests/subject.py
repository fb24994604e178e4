"""What a test file is about: its process, the processes that this starts, and their modules."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from spider_cli.errors import Failure
from spider_cli.neighbours import files_of, started_by
from spider_cli.process_files import ProcessSource, about, read_process_file
from spider_cli.process_tests.manifests import Described, Modules
from spider_coordinator.language.check import CheckContext, check, outline
from spider_coordinator.language.plan import END, START, ActivityStep, Node, Plan
from spider_coordinator.model.catalogue import Catalogue, Manifests
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.releases import Release
from spider_sdk.contracts.resources import ResourceKind


class Process(NamedTuple):
    source: ProcessSource
    plan: Plan

    @property
    def nodes(self) -> list[Node]:
        """These are the nodes that its file lists."""
        return [node for node in self.plan.nodes.values() if node.id not in (START, END) and "/" not in node.id]


@dataclass
class Subject:
    main: Process
    processes: dict[str, Process]  # These are all whose files are at hand, by name.
    releases: dict[Release, Described]
    resources: list[tuple[ResourceKind, str]]  # These are the counters, collections and queues that the files name.

    @cached_property
    def catalogue(self) -> Catalogue:
        return _catalogue_of(self.releases)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """By the name that a case gives each."""
        return {self.name_of(name, node.id): node for name, each in self.processes.items() for node in each.nodes}

    @property
    def computes_names(self) -> bool:
        """Whether an expression may name a counter, collection or queue."""
        steps = (node.step for node in self.nodes.values() if isinstance(node.step, ActivityStep))
        return any(
            name in step.inputs and step.inputs[name].unknown_paths
            for step in steps
            for name in self.catalogue.find(step.reference).inputs.by_name
        )

    def name_of(self, process: str, node_id: str) -> str:
        return node_id if process == self.main.plan.name else f"{process}/{node_id}"


def find_process(folder: Path, name: str, limits: Limits) -> Path | None:
    """Return the file in the folder that holds this process. Among several, it is the one that is named after it."""
    found = [each.path for each in files_of(folder, name, limits)]
    if len(found) > 1:
        files = " and ".join(map(str, found))
        raise Failure(f"Process '{name}' is in {files}. Name one of them under 'process' or 'processes'.")
    return found[0] if found else None


async def load_subject(
    path: Path, others: Iterable[Path], module_paths: Iterable[Path], modules: Modules, limits: Limits
) -> Subject:
    """Raise Failure if a process file does not pass the check."""
    main = _read(path, limits)
    named = {each.plan.name: each for each in (_read(other, limits) for other in others)}
    processes, unread, looked_for = {main.plan.name: main}, [main], {main.plan.name}
    while unread:
        for name in sorted(started_by(unread.pop().plan) - looked_for):
            looked_for.add(name)
            beside = None if name in named else find_process(path.parent, name, limits)
            if found := _read(beside, limits) if beside else named.get(name):
                processes[name] = found
                unread.append(found)
    nodes = [node for each in processes.values() for node in each.plan.every_node]
    subject = Subject(main, processes, await modules.releases_for(nodes, module_paths), [])
    plans = {name: each.plan for name, each in processes.items()}
    for each in processes.values():
        subject.resources += _check(each.source, CheckContext(subject.catalogue, plan_of=plans.get), limits)
    return subject


def _catalogue_of(releases: dict[Release, Described]) -> Catalogue:
    return Catalogue(releases, frozenset(), Manifests(lambda release: releases[release].manifest))


def _read(path: Path, limits: Limits) -> Process:
    source = read_process_file(path)
    plan = outline(source.text, source.format, limits)
    if plan is None:
        _check(source, CheckContext(_catalogue_of({})), limits)
    assert plan, "the check refuses a file that cannot be read"
    return Process(source, plan)


def _check(source: ProcessSource, context: CheckContext, limits: Limits) -> list[tuple[ResourceKind, str]]:
    verdict = check(source.text, source.format, context, limits)
    if errors := [each.model_dump() for each in verdict.problems if each.severity == "error"]:
        with about(source.path):
            raise Failure(f"{source.path} does not pass the check.", problems=errors)
    return [(use.kind, use.name.text) for use in verdict.uses if use.kind is not ResourceKind.CONNECTION]
