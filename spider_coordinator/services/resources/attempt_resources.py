"""Gives an attempt the connections, collections, counters and queues that its inputs name."""

import json
from typing import Any, NamedTuple

from spider_coordinator.model.catalogue import Offer
from spider_coordinator.model.runs import AttemptRow
from spider_coordinator.services.resources import connection_settings
from spider_coordinator.services.resources.operations import not_found_message
from spider_coordinator.services.unit_of_work import Task, UnitOfWork
from spider_coordinator.store import bindings, resources
from spider_coordinator.store.keyring import CannotUnseal
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.resources import GivenConnection, ResourceKind


class Supplied(NamedTuple):
    """For the agent alone: these inputs hold settings, and are never stored."""

    inputs: dict[str, Any]
    secrets: list[str]
    problems: list[str]


def given_to(attempt: AttemptRow) -> dict[str, str]:
    """Return the ids of the attempt's resources, by input."""
    return dict(json.loads(attempt.resources or "{}"))


def identify(unit: UnitOfWork, task: Task, offer: Offer, inputs: dict[str, Any]) -> dict[str, str]:
    """Note in the attempt what its inputs name. Return, by input, why one names nothing."""
    row, found, problems = task.run.row, {}, {}
    for name, schema in offer.inputs.by_name.items():
        if not isinstance(value := inputs.get(name), str):
            continue
        kind, bound = (
            ResourceKind(schema["x-spider"]),
            bindings.of_version(unit.connection, row.version_id, node_id=task.node.node_id, input=name),
        )
        if bound and bound[0].resource_id:
            found[name] = bound[0].resource_id
        elif resource := resources.named(unit.connection, row.organization_id, kind, value):
            found[name] = resource.id
        else:
            problems[name] = f"{name}: {not_found_message(unit.connection, row.organization_id, kind, value)}"
    task.attempt.resources = json.dumps(found) if found else None
    return problems


def supply(unit: UnitOfWork, task: Task, offer: Offer, inputs: dict[str, Any]) -> Supplied:
    """With everything as it is now."""
    supplied = Supplied(dict(inputs), [], [])
    for name, resource_id in given_to(task.attempt).items():
        schema, resource = offer.inputs.by_name.get(name, {}), resources.get(unit.connection, resource_id)
        if resource is None or resource.kind != schema.get("x-spider"):
            lines = [f"'{inputs[name]}' was deleted. To use a new one of that name, publish the process again."]
        elif resource.kind is ResourceKind.CONNECTION:
            lines = _connect(unit, Part(resource_id, task.run.row.environment), resource, offer, name, supplied)
        else:
            supplied.inputs[name], lines = resource.name, []
        supplied.problems.extend(f"{name}: {line}" for line in lines)
    return supplied


def _connect(
    unit: UnitOfWork, part: Part, resource: Resource, offer: Offer, name: str, supplied: Supplied
) -> list[str]:
    kind, wanted, which = (
        resource.options["kind"],
        offer.inputs.by_name[name].get("kinds", []),
        f"connection '{resource.name}'",
    )
    declared = offer.manifest.connections.get(kind)
    if kind not in wanted or declared is None:
        return [f"{which} is of kind {kind}, not {' or '.join(wanted)}"]
    sealed = resources.sealed_settings(unit.connection, resource.id).get(part.environment)
    if sealed is None:
        return [f"{which} has no settings for the environment {part.environment}"]
    try:
        found = connection_settings.unseal(unit.keyring, part, sealed)
    except CannotUnseal as error:
        return [f"the settings of {which} cannot be read. {error}"]
    supplied.inputs[name] = GivenConnection(kind=kind, settings=found.values).model_dump()
    supplied.secrets.extend(connection_settings.secrets_in(found, declared))
    return [f"in {which}, {line}" for line in connection_settings.problems_of(found, declared)]
