"""The outputs that a person gives for a node that they skip."""

from spider_coordinator.engine.nodes import activity
from spider_coordinator.engine.run import Run
from spider_coordinator.language import plan
from spider_coordinator.model.catalogue import Unusable
from spider_coordinator.model.errors import Conflict, Invalid
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.schemas import Fields, Schema


def fields_of(run: Run, node: NodeRow) -> Fields:
    """An output is required if the node keeps it in a variable, and nothing else can give it a value."""
    planned, schema = run.planned(node), _offered(run, node)
    kept = list(dict.fromkeys(output.source.text for output in planned.outputs))
    properties = schema.get("properties", {})
    properties = properties | {name: {} for name in kept if name not in properties}
    if node.is_loop:
        properties = {name: {"type": "array", "items": each} for name, each in properties.items()}
    required = [name for name in kept if "default" not in properties[name] and not _has_own_value(run, node, name)]
    shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return Fields(
        shared | {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    )


def _has_own_value(run: Run, node: NodeRow, name: str) -> bool:
    planned = run.planned(node)
    if node.is_loop:
        return False
    if isinstance(planned.step, plan.FormStep):
        return name == plan.SUBMITTED_BY
    is_item = planned.loop is not None and planned.loop.item == name
    return bool(planned.lists) and (is_item or run.records.last_write(node.key, name) is not None)


def _offered(run: Run, node: NodeRow) -> Schema:
    step = run.planned(node).step
    match step:
        case plan.ActivityStep():
            return _of_activity(run, node)
        case plan.FormStep():
            return step.fields.schema
        case plan.CallStep():
            return {"properties": {name: {} for name in _of_called(run, node, step)}}
        case plan.StartRunStep() | plan.SendStep():
            return {"properties": {"id": {"type": "string"}}}
        case plan.MessageStep():
            return {"properties": {"value": {}}}
    return {"properties": {name: {} for name in step.own_variables()}}


def _of_activity(run: Run, node: NodeRow) -> Schema:
    try:
        return activity.present_offer(run, node).outputs.schema
    except Unusable as error:
        if run.planned(node).outputs:
            raise Conflict(f"The outputs of '{run.title(node)}' cannot be checked. {error}") from None
        return {}


def _of_called(run: Run, node: NodeRow, step: plan.CallStep) -> list[str]:
    child = run.context.load(node.link.child_id) if node.link and node.link.child_id else None
    if child:
        return list(child.plan.outputs)
    try:
        return list(run.lookups.plan(run.lookups.published(run.row, step.process.text).version_id).outputs)
    except Invalid:  # That may be why the node has failed.
        return []
