"""A node that sends a message."""

from pydantic_core import to_json

from spider_coordinator.engine import flow, recovery
from spider_coordinator.engine.effects import SendMessage
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.nodes.message import address_of
from spider_coordinator.engine.run import Run
from spider_coordinator.language.plan import SendStep
from spider_coordinator.model.messages import KEEP_SECONDS, Message
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Status
from spider_coordinator.model.times import parse_duration
from spider_sdk.contracts.values import encode_value, file_ids
from spider_sdk.contracts.work import Level


def evaluate(evaluation: Evaluation, step: SendStep) -> Action:
    message = message_of(evaluation, step)
    return lambda run, node: run.emit(SendMessage(run, node, message))


def message_of(evaluation: Evaluation, step: SendStep) -> Message:
    value = evaluation.value(step.value, evaluation.budget()) if step.value else None
    return Message(
        address_of(evaluation, step),
        encode_value("value", value, evaluation.limits.values),
        sorted(set(file_ids(value))),
        evaluation.time(step.keep, parse_duration) if step.keep else KEEP_SECONDS,
        step.to_all,
    )


def sent(run: Run, node: NodeRow, message_id: str, account: str) -> None:
    """The account says, for the log, where the message has gone."""
    run.log(node, Level.INFORMATION, account)
    if _goes_on(run, node):
        flow.succeed(run, node, {"id": to_json(message_id).decode()})


def refused(run: Run, node: NodeRow, reason: str) -> None:
    if _goes_on(run, node):
        flow.fail(run, node, flow.final(reason))


def _goes_on(run: Run, node: NodeRow) -> bool:
    """Its own message may have withdrawn it, by letting another branch win a race."""
    recovery.catch_up(run, node)
    return node.status is Status.RUNNING
