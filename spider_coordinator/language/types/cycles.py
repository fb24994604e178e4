"""Cycles and loops. A pass over the process assumes that each way back writes what it did in the pass before."""

from spider_coordinator.language.types.meeting import meet
from spider_coordinator.language.types.model import ABSENT, UNKNOWN
from spider_coordinator.language.types.state import State, Variable
from spider_coordinator.language.types.work import Work

_MOST_PASSES = 4


class Cycles:
    """All cycles settle together, so nesting them does not multiply the passes."""

    def __init__(self, work: Work) -> None:
        self._work, self._passes = work, 0
        self._assumed: dict[str, dict[str, Variable]] = {}
        self._found: dict[str, dict[str, Variable]] = {}

    def enter(self, head: str, state: State) -> State:
        """Return what holds at the head of a cycle, the first time or any later one."""
        if head not in self._assumed:
            return state
        again = state
        for key, variable in self._assumed[head].items():
            again = again.put(key, variable)
        return meet([state, again], self._work) or state

    def come_back(self, head: str, entered: State, state: State | None) -> None:
        if state and (written := dict(state.writes_since(entered))):
            self._work.spend(len(written))
            self._found[head] = written

    def need_another_pass(self) -> bool:
        """If the types keep changing, a last pass takes all that cycles write to be unknown."""
        self._passes += 1
        assumed, self._assumed, self._found = self._assumed, self._found, {}
        if self._passes > _MOST_PASSES or _types(assumed) == _types(self._assumed):
            return False
        if self._passes == _MOST_PASSES:
            for written in self._assumed.values():
                for key, variable in written.items():
                    written[key] = Variable(UNKNOWN.plus(variable.type.kinds & ABSENT), variable.write)
        return True


def _types(by_head: dict[str, dict[str, Variable]]) -> object:
    return {(head, key): each.type for head, written in by_head.items() for key, each in written.items()}
