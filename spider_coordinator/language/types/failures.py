"""The paths that `on_error` opens: where a node can fail, and what its handlers then see."""

from collections.abc import Iterator
from typing import NamedTuple

from spider_coordinator.language import plan
from spider_coordinator.language.document import Scalar
from spider_coordinator.language.plan import Node, OnError, written_by
from spider_coordinator.language.types.meeting import meet
from spider_coordinator.language.types.model import NUMBER, TEXT, Kind, object_of
from spider_coordinator.language.types.sites import key_of
from spider_coordinator.language.types.state import State
from spider_coordinator.language.types.work import Work

WAITS = (plan.WaitStep, plan.MessageStep, plan.FormStep)


class Failure(NamedTuple):
    state: State
    code: str | None  # It is None if it is not known, and empty if there is none.
    is_likely: bool  # A handler around a `set` and an activity is there for the activity.
    has_code: bool = False


def failures_of(node: Node, state: State) -> list[Failure]:
    """Return how a node without nodes inside can fail."""
    step = node.step
    if isinstance(step, plan.FailStep):
        code = step.parts.get("code")
        spelt = "" if code is None else code.tree.text if isinstance(code.tree, Scalar) and not code.templates else None
        return [] if step.aborts else [Failure(state, spelt, True, code is not None)]
    if isinstance(step, WAITS) and any(each.timeout_seconds for each in node.outwards()):
        return [Failure(state, "timeout", True, True)]
    return [Failure(state, None, isinstance(step, plan.ActivityStep | plan.CallStep))]


def handled(node: Node, failures: list[Failure], work: Work) -> Iterator[tuple[str, State]]:
    """Yield where each handler leads, with its state. The failures that one surely takes leave the list."""
    for handler in node.on_error:
        work.spend(1 + len(failures) // 8)
        taken = _taken(handler, failures)
        failures[:] = [each for each in failures if not handler.takes(each.code)]
        if state := meet((each.state for each in taken), work):
            if handler.undoes:
                state = _after_undoing(node, state, work)
            if handler.variable:
                has_code = bool(handler.codes) or all(each.has_code for each in taken)
                has_round = any(each.loop for each in node.inwards())
                error = {
                    "message": TEXT,
                    "code": TEXT if has_code else TEXT.plus(Kind.NULL),
                    "node": TEXT,
                    "round": NUMBER if has_round else NUMBER.plus(Kind.NULL),
                }
                state = state.write(key_of(node.parent, handler.variable.text), object_of(error))
            yield handler.next.text if handler.next else node.successor, state


def _taken(handler: OnError, failures: list[Failure]) -> list[Failure]:
    """Where it is not known which node fails with a code, the last one does, which leaves the least to warn of."""
    failures = [each for each in failures if each.is_likely] or failures[-1:]
    if handler.codes is None:
        return failures
    taken = [each for each in failures if each.code in handler.codes]
    if handler.codes <= {each.code for each in taken}:
        return taken
    return taken + [each for each in failures if each.code is None][-1:]


def _after_undoing(node: Node, state: State, work: Work) -> State:
    """Which `undo` lists have run is not known, so nothing is known of what they write."""
    for inner in node.inwards():
        work.spend(1)
        for undoing in inner.undo.inwards() if inner.undo else ():
            for word in written_by(undoing):
                state = state.put(key_of(undoing.parent, word.text), None)
    return state
