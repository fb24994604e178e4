"""Gives an attempt the connections, collections, counters and queues that its inputs name."""

import json
from typing import Any, NamedTuple

from spider_coordinator.catalogue.catalogue import Offer
from spider_coordinator.resources import settings
from spider_coordinator.resources.keyring import CannotUnseal
from spider_coordinator.resources.operations import lacking
from spider_coordinator.runs.turn import Task, Turn
from spider_coordinator.store import bindings, resources
from spider_coordinator.store.resources import Part, Resource
from spider_coordinator.store.rows import AttemptRow
from spider_sdk.contracts.resources import GivenConnection, ResourceKind


class Supplied(NamedTuple):
    """For the agent alone: these inputs hold settings, and are never stored."""

    inputs: dict[str, Any]
    secrets: list[str]
    problems: list[str]


def given_to(attempt: AttemptRow) -> dict[str, str]:
    """The ids, by input."""
    return dict(json.loads(attempt.resources or "{}"))


def identify(turn: Turn, task: Task, offer: Offer, inputs: dict[str, Any]) -> dict[str, str]:
    """Note in the attempt what its inputs name. Return, by input, why one names nothing."""
    row, found, problems = task.run.row, {}, {}
    for name, schema in offer.inputs.by_name.items():
        if not isinstance(value := inputs.get(name), str):
            continue
        kind, bound = (
            ResourceKind(schema["x-spider"]),
            bindings.of_version(turn.connection, row.version_id, node_id=task.node.node_id, input=name),
        )
        if bound and bound[0].resource_id:
            found[name] = bound[0].resource_id
        elif resource := resources.named(turn.connection, row.organization_id, kind, value):
            found[name] = resource.id
        else:
            problems[name] = f"{name}: {lacking(turn.connection, row.organization_id, kind, value)}"
    task.attempt.resources = json.dumps(found) if found else None
    return problems


def supply(turn: Turn, task: Task, offer: Offer, inputs: dict[str, Any]) -> Supplied:
    """With everything as it is now."""
    supplied = Supplied(dict(inputs), [], [])
    for name, resource_id in given_to(task.attempt).items():
        schema, resource = offer.inputs.by_name.get(name, {}), resources.get(turn.connection, resource_id)
        if resource is None or resource.kind != schema.get("x-spider"):
            lines = [f"'{inputs[name]}' was deleted. To use a new one of that name, publish the process again."]
        elif resource.kind is ResourceKind.CONNECTION:
            lines = _connect(turn, Part(resource_id, task.run.row.environment), resource, offer, name, supplied)
        else:
            supplied.inputs[name], lines = resource.name, []
        supplied.problems.extend(f"{name}: {line}" for line in lines)
    return supplied


def _connect(turn: Turn, part: Part, resource: Resource, offer: Offer, name: str, supplied: Supplied) -> list[str]:
    kind, wanted, which = (
        resource.options["kind"],
        offer.inputs.by_name[name].get("kinds", []),
        f"connection '{resource.name}'",
    )
    declared = offer.manifest.connections.get(kind)
    if kind not in wanted or declared is None:
        return [f"{which} is of kind {kind}, not {' or '.join(wanted)}"]
    sealed = resources.sealed_settings(turn.connection, resource.id).get(part.environment)
    if sealed is None:
        return [f"{which} has no settings for the environment {part.environment}"]
    try:
        found = settings.unseal(turn.keyring, part, sealed)
    except CannotUnseal as error:
        return [f"the settings of {which} cannot be read. {error}"]
    supplied.inputs[name] = GivenConnection(kind=kind, settings=found.values).model_dump()
    supplied.secrets.extend(settings.secrets_in(found, declared))
    return [f"in {which}, {line}" for line in settings.problems_of(found, declared)]
