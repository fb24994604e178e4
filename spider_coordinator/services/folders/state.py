"""What an organization has when an apply is planned. The plan holds for as long as this stays the same."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from spider_coordinator.model.accounts import Environment
from spider_coordinator.store import Connection, accounts, deployments, processes, resources
from spider_coordinator.store.deployments import Deployment
from spider_coordinator.store.processes import ProcessRow
from spider_coordinator.store.resources import Resource, key_of
from spider_sdk.contracts.resources import ResourceKind

Key = tuple[ResourceKind, str]


@dataclass(frozen=True)
class State:
    environments: list[Environment]
    processes: dict[str, ProcessRow]  # by id
    deployments: list[Deployment]  # those that are in force
    resources: dict[Key, Resource]
    sealed: dict[str, dict[str, str]]  # the settings of each connection, by environment

    @classmethod
    def read(cls, connection: Connection, organization_id: str) -> Self:
        environments = accounts.environments_of(connection, organization_id)
        rows = {each.id: each for each in processes.list_all(connection, organization_id)}
        deployed = (deployments.in_environment(connection, organization_id, each.name) for each in environments)
        in_force = sorted(each for some in deployed for each in some if not rows[each.process_id].archived)
        theirs = [each for kind in ResourceKind for each in resources.list_all(connection, organization_id, kind)]
        sealed = resources.all_sealed_settings(connection, organization_id)
        return cls(environments, rows, in_force, {(each.kind, key_of(each.name)): each for each in theirs}, sealed)

    def with_drafts_of(self, names: Collection[str]) -> Self:
        """Leave out the other drafts, so that a designer at work does not make every plan stale."""
        rows = self.processes.items()
        return replace(
            self, processes={key: row if row.name in names else replace(row, draft_revision=0) for key, row in rows}
        )
