"""What is known of the variables where paths meet."""

from collections.abc import Iterable

from spider_coordinator.language.types.model import Kind, union
from spider_coordinator.language.types.state import MOST_CLUES, MOST_TESTS, Doubt, State, Test, Variable, Write, settled
from spider_coordinator.language.types.work import Work

_MOST_DOUBTS = 8


def meet(states: Iterable[State | None], work: Work) -> State | None:
    """Return what holds after any of the paths. None stands for a path that no run takes."""
    level = [state for state in states if state]
    level = [state for state in level if not state.is_contradictory] or level
    # They are merged in pairs, since adding one at a time would go through the same differences again and again.
    while len(level) > 1:
        pairs = [_meet(one, other, work) for one, other in zip(level[::2], level[1::2], strict=False)]
        level = pairs + level[2 * len(pairs) :]
    return level[0] if level else None


def _meet(one: State, other: State, work: Work) -> State:
    differences = list(one.table.differences(other.table))
    work.spend(1 + len(differences))
    shared = [(key, mine, theirs) for key, mine, theirs in differences if mine and theirs]
    sides = (
        _Side(one, {key: mine for key, mine, _ in shared}, work),
        _Side(other, {key: theirs for key, _, theirs in shared}, work),
    )
    met = one
    for key, mine, theirs in differences:
        if not (mine and theirs):
            met = met.put(key, None)
        elif mine.write is theirs.write:
            value = mine.type if mine.type is theirs.type else union([work.on(mine.type), work.on(theirs.type)])
            met = met.put(
                key, Variable(value, mine.write, _either(mine.tests, theirs.tests), mine.facts & theirs.facts)
            )
        else:
            doubts = [*sides[0].doubts(key, mine), *sides[1].doubts(key, theirs)][:_MOST_DOUBTS]
            value = settled(union([work.on(mine.type), work.on(theirs.type)]), doubts)
            met = met.put(key, Variable(value, Write(tuple(doubts)), mine.tests & theirs.tests))
    return met


class _Side:
    """One of two paths that meet. The variables in which they differ become clues of its doubts."""

    def __init__(self, state: State, differing: dict[str, Variable], work: Work) -> None:
        self._state, self._work = state, work
        # A variable without a value cannot be tested.
        self._clues = {key: each.tests for key, each in differing.items() if each.type.kinds != Kind.UNSET}
        self._extended: dict[Doubt, Doubt] = {}

    def doubts(self, key: str, variable: Variable) -> list[Doubt]:
        if len(self._clues) > MOST_CLUES:
            return []
        self._work.spend(variable.clue_count // 8)
        doubts = self._state.doubts(key, variable)
        for doubt in doubts:
            if doubt not in self._extended:
                self._extended[doubt] = Doubt(doubt.kind, {**self._clues, **doubt.clues})
        return [self._extended[doubt] for doubt in doubts if len(self._extended[doubt].clues) <= MOST_CLUES]


def _either(one: frozenset[Test], other: frozenset[Test]) -> frozenset[Test]:
    """Return the tests that count where two paths meet. They are spent only once all outcomes have met again."""
    if one <= other or other <= one:
        return one & other
    both = one | other
    unmatched = {(condition, outcome) for condition, outcome in both if (condition, not outcome) not in both}
    return frozenset(unmatched) if unmatched <= one & other or len(both) > 2 * MOST_TESTS else both
