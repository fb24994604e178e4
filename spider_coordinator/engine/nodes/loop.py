"""A loop, which any kind of node can have. Its items are stored once, and each round reads its own."""

from functools import partial

from pydantic_core import to_json

from spider_coordinator.engine import flow
from spider_coordinator.engine.changes import Chunk, chunked
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import Run
from spider_coordinator.language.plan import Loop
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.runs import NodeRow, Progress
from spider_coordinator.model.schemas import described
from spider_sdk.contracts.values import check_value
from spider_sdk.contracts.work import Level


def evaluate(evaluation: Evaluation, loop: Loop) -> Action:
    items, limits = evaluation.value(loop.over, evaluation.budget()), evaluation.limits
    if not isinstance(items, list):
        raise Invalid(f"A loop needs a list, but 'over' gave {described(items)}.")
    if len(items) > limits.loop_rounds:
        raise Invalid(f"The loop has {len(items):,} items, and the limit loop_rounds is {limits.loop_rounds:,}.")
    evaluation.charge(10 * len(items))
    check_value("over", items, limits.values)
    return partial(_begin, rounds=len(items), chunks=chunked(to_json(item).decode() for item in items))


def _begin(run: Run, node: NodeRow, rounds: int, chunks: list[Chunk]) -> None:
    run.changes.loop_items[node.key] = chunks
    run.log(node, Level.VERBOSE, f"The loop has {rounds} round(s)")
    run.change(node, delegating=True, progress=Progress(rounds=rounds))
    flow.settle(run, node, node.streak)
