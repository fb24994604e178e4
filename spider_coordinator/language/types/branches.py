"""Parallel gateways and races: what a branch sees of the others, and what holds after them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from spider_coordinator.language.plan import Branch, Node, ParallelStep, RaceStep, written_by
from spider_coordinator.language.types.failures import WAITS
from spider_coordinator.language.types.meeting import meet
from spider_coordinator.language.types.model import ABSENT, union
from spider_coordinator.language.types.sites import Siblings, Site, key_of
from spider_coordinator.language.types.state import State, Variable

# It goes through a list of nodes, and returns the state at its end.
Walk = Callable[[list[Node], State], State | None]


def after_parallel(step: ParallelStep, site: Site, state: State, walk: Walk) -> State | None:
    """Each branch begins with the gateway's state, since it may run before the others have written anything."""
    work, written = site.survey.contracts.work, _written(each for branch in step.branches for each in branch.nodes)
    ends = [meet([end, left_out], work) for _, end, left_out, _ in _walk_each(step, site, state, written, walk)]
    after, versions = state, dict[str, list[Variable]]()
    for end in ends:
        if end is None:
            return None
        for key, now, before in end.table.differences(state.table):
            work.spend(1)
            if now and before and now.write is before.write:
                after = after.put(key, now)
            elif now:
                versions.setdefault(key, []).append(now)
    for key, (first, *others) in versions.items():
        # Between them, several branches may set a variable on every path.
        value = union(work.on(each.type) for each in (first, *others)).without(ABSENT)
        after = after.write(key, value) if others else after.put(key, first)
    return after


def after_race(step: RaceStep, site: Site, state: State, walk: Walk) -> Iterator[tuple[str | None, State | None]]:
    """Yield where each winner leads, with its state. None stands for the gateway's usual way."""
    work, ends, waited = site.survey.contracts.work, dict[str | None, list[State | None]](), set[str | None]()
    early = _written(each for branch in step.branches for each in takewhile(_is_quick, branch.nodes[:-1]))
    for branch, end, _, has_waited in _walk_each(step, site, state, early, walk):
        target = branch.next.text if branch.next else None
        ends.setdefault(target, []).append(end)
        waited.update([target] if has_waited else [])
    if all(branch.when for branch in step.branches):
        none: State | None = state
        for branch in step.branches:
            none = none and site.branch(branch.when, none)[1]
        ends.setdefault(None, []).append(none)
    for target, states in ends.items():
        after = meet(states, work)
        # While the winner waited, the losers had time for what they do first.
        for key in early if target in waited else ():
            work.spend(1)
            after = after and after.without_doubts(key)
        yield target, after


def _walk_each(
    step: ParallelStep, site: Site, state: State, written: set[str], walk: Walk
) -> list[tuple[Branch, State | None, State | None, bool]]:
    """Return each branch with the states at its end and if it is left out, and whether it waits."""
    results, stack = [], site.survey.siblings
    for branch in step.branches:
        begun, left_out = site.branch(branch.when, state)
        stack.append(Siblings(written, _written(branch.nodes)))
        site.survey.contracts.work.spend(len(stack[-1].own))
        end = begun and walk(branch.nodes, begun)
        results.append((branch, end, left_out, stack.pop().has_waited))
    return results


def _is_quick(node: Node) -> bool:
    return not any(isinstance(each.step, WAITS) for each in node.inwards())


def _written(nodes: Iterable[Node]) -> set[str]:
    return {key_of(each.parent, word.text) for node in nodes for each in node.inwards() for word in written_by(each)}
