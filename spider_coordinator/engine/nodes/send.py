"""A node that sends a message."""

from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from spider_coordinator.engine import flow, recovery
from spider_coordinator.engine.effects import SendMessage
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import Run
from spider_coordinator.language.formulas import Formula
from spider_coordinator.language.plan import SendStep
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.messages import KEEP_SECONDS, Address, Message, parse_keep
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.schemas import Schema, described
from spider_coordinator.model.statuses import Status
from spider_sdk.contracts.values import encode_value, file_ids
from spider_sdk.contracts.work import Level


def evaluate(evaluation: Evaluation, step: SendStep) -> Action:
    budget = evaluation.budget()
    message = message_of(step, lambda formula, schema: evaluation.value(formula, budget, schema), evaluation.limits)
    return lambda run, node: run.emit(SendMessage(run, node, message))


def message_of(step: SendStep, value_of: Callable[[Formula, Schema | None], Any], limits: Limits) -> Message:
    """`value_of` evaluates a formula, given the schema of what it should give."""
    text, keep_seconds = {"type": "string"}, KEEP_SECONDS
    address = Address.of(value_of(step.name, text), value_of(step.key, text) if step.key else "")
    if step.keep:
        keep = value_of(step.keep, text)
        try:
            keep_seconds = parse_keep(keep if isinstance(keep, str) else described(keep), limits)
        except ValueError as error:
            raise Invalid(str(error)) from None
    value = value_of(step.value, None) if step.value else None
    encoded = encode_value("value", value, limits.values)
    return Message(address, encoded, sorted(set(file_ids(value))), keep_seconds, step.to_all)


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
