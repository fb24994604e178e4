"""A wait for a message. The messages themselves are kept by the services."""

from functools import partial

from spider_coordinator.engine import flow, waits
from spider_coordinator.engine.effects import MessageAwaited
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import LoadedAttempt, Run
from spider_coordinator.engine.scheduling import start_timeout
from spider_coordinator.language.plan import MessageStep
from spider_coordinator.model.messages import Address
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits, Status
from spider_sdk.contracts.work import Level


def evaluate(evaluation: Evaluation, step: MessageStep) -> Action:
    budget, text = evaluation.budget(), {"type": "string"}
    name = evaluation.value(step.name, budget, text)
    return partial(_wait, address=Address.of(name, evaluation.value(step.key, budget, text) if step.key else ""))


def _wait(run: Run, node: NodeRow, address: Address) -> None:
    loaded = LoadedAttempt(run, node, run.new_attempt(node))
    run.log(node, Level.INFORMATION, f"Waiting for the message {address}")
    run.change(node, status=Status.WAITING, awaits=Awaits.MESSAGE)
    start_timeout(run, node)
    run.emit(MessageAwaited(loaded, address))


def is_waiting(loaded: LoadedAttempt) -> bool:
    return loaded.node.awaits is Awaits.MESSAGE and loaded.node.attempt_id == loaded.attempt.id


def keep_waiting(loaded: LoadedAttempt) -> None:
    """No such message was kept."""
    run, node, streak = loaded.run, loaded.node, loaded.node.streak
    run.change(node, streak=0)
    waits.settle_beside_failure(run, node, streak)


def receive(loaded: LoadedAttempt, message_id: str, value: str, file_ids: list[str]) -> None:
    """The value is JSON. The node must be waiting."""
    run, node, _ = loaded
    run.changes.file_ids.update(file_ids)
    run.log(node, Level.INFORMATION, f"Message {message_id} has come")
    flow.succeed(run, node, {"value": value})
