"""What a version of a process needs, beyond the resources that it names outright."""

from contextlib import suppress

from spider_coordinator.language.plan import ActivityStep, Plan, StartRunStep
from spider_coordinator.model.catalogue import Catalogue, Unusable
from spider_sdk.contracts.resources import ResourceKind


def activities_of(plan: Plan) -> list[ActivityStep]:
    return [node.step for node in plan.every_node if isinstance(node.step, ActivityStep)]


def modules_of(plan: Plan) -> set[str]:
    return {step.reference.module for step in activities_of(plan)}


def processes_started_by(plan: Plan) -> set[str]:
    return {node.step.process.text for node in plan.every_node if isinstance(node.step, StartRunStep)}


def kinds_named_by_expression(plan: Plan, catalogue: Catalogue, environment: str) -> set[ResourceKind]:
    """Such a name is known only in a run, so any resource of the kind may be meant."""
    kinds = set()
    for step in activities_of(plan):
        with suppress(Unusable):
            for name, schema in catalogue.find(step.reference, environment).inputs.by_name.items():
                if name in step.inputs and step.inputs[name].unknown_paths:
                    kinds.add(ResourceKind(schema["x-spider"]))
    return kinds
