"""What is known of the variables at one point of a process.

A variable that is null or unset on only some paths carries *doubts*. Each has *clues*: the other variables that tell
its paths from the rest, with the conditions on them that held there. Once a clue has been put to another condition,
that may be what rules those paths out, so the doubt is not raised. This is how the same `when` on a writer and a
reader, a flag that is set beside a value, and a handler's variable all work as guards.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spider_coordinator.language.types.model import ABSENT, NO_KIND, UNKNOWN, Kind, Type
from spider_coordinator.language.types.table import Table

# A condition, and what it gave.
Test = tuple[str, bool]
# Past these bounds a doubt is dropped, so they can only cost a warning.
MOST_CLUES, MOST_TESTS = 64, 32


@dataclass(frozen=True, eq=False, slots=True)
class Doubt:
    kind: Kind  # NULL or UNSET
    clues: Mapping[str, frozenset[Test]] = field(default_factory=dict)


_NOT_SET_YET = Doubt(Kind.UNSET)


@dataclass(frozen=True, eq=False, slots=True)
class Write:
    """Where a value came from. Conditions keep it, so its identity tells whether a path wrote the variable."""

    doubts: tuple[Doubt, ...] = ()
    sources: tuple[str, ...] = ()  # These are the variables that it was computed from.
    expression: ast.expr | None = None  # Only a value that may be a flag has it.


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    type: Type
    write: Write
    tests: frozenset[Test] = frozenset()  # These are the whole conditions that have chosen the paths to here.
    facts: frozenset[Test] = frozenset()  # These hold on every path to here, and include parts of conditions.

    @property
    def clue_count(self) -> int:
        return sum(len(doubt.clues) for doubt in self.write.doubts)


@dataclass(frozen=True, eq=False, slots=True)
class State:
    """A variable that it does not have is unknown."""

    table: Table[Variable] = field(default_factory=Table)
    is_contradictory: bool = False  # The path to here needs a condition to be both true and false.

    def get(self, key: str) -> Variable | None:
        return self.table.get(key)

    def put(self, key: str, variable: Variable | None) -> "State":
        return State(self.table.put(key, variable), self.is_contradictory)

    def type_of(self, key: str) -> Type:
        variable = self.get(key)
        if variable is None:
            return UNKNOWN
        return settled(variable.type, self.doubts(key, variable)) if variable.type.kinds & ABSENT else variable.type

    def write(
        self,
        key: str,
        value: Type,
        sources: Sequence[str] = (),
        expression: ast.expr | None = None,
        beside: Sequence[str] = (),
    ) -> "State":
        """If the value may be null, its sources and their clues are clues, and so is what is written beside it."""
        doubts = [_NOT_SET_YET] if Kind.UNSET in value.kinds else []
        if Kind.NULL in value.kinds and len(sources) + len(beside) <= MOST_CLUES:
            known = {name: source for name in sources if (source := self.get(name))}
            inherited = (each.clues for source in known.values() for each in source.write.doubts)
            clues = {name: tests for each in inherited for name, tests in each.items()}
            clues |= {name: source.tests for name, source in known.items()} | dict.fromkeys(beside, frozenset())
            doubts += [Doubt(Kind.NULL, clues)] if len(clues) <= MOST_CLUES else []
        return self.put(key, Variable(value, Write(tuple(doubts), tuple(sources[:MOST_CLUES]), expression)))

    def narrow(self, key: str, to: Type) -> "State":
        variable = self.get(key)
        return self.put(key, replace(variable, type=to)) if variable else self

    def without_doubts(self, key: str) -> "State":
        return self.write(key, self.type_of(key).without(ABSENT))

    def tested(self, keys: Iterable[str], test: Test, before: "State") -> "State":
        """Note the test on each variable, in place of those that its parts have added since `before`."""
        state, denials = self, []
        for key in keys:
            if (variable := self.get(key)) and (earlier := before.get(key)):
                denials.append((test[0], not test[1]) in variable.facts)
                tests, facts = (_with(each, test) for each in (earlier.tests, variable.facts))
                state = state.put(key, Variable(variable.type, variable.write, tests, facts))
        return State(state.table, True) if denials and all(denials) else state

    def has_tested(self, keys: Iterable[str]) -> bool:
        return any((variable := self.get(key)) and variable.tests for key in keys)

    def writes_since(self, earlier: "State") -> Iterator[tuple[str, Variable]]:
        for key, now, before in self.table.differences(earlier.table):
            if now and before and now.write is not before.write:
                yield key, now

    def doubts(self, key: str, variable: Variable) -> list[Doubt]:
        """Return those that no condition may have ruled out."""
        return [
            doubt
            for doubt in variable.write.doubts
            if doubt.kind in variable.type.kinds
            and not any(
                name != key and (clue := self.get(name)) and not clue.tests <= tests
                for name, tests in doubt.clues.items()
            )
        ]


def _with(tests: frozenset[Test], test: Test) -> frozenset[Test]:
    return (tests if len(tests) < MOST_TESTS else frozenset()) | {test}


def settled(value: Type, doubts: Iterable[Doubt]) -> Type:
    raised = NO_KIND
    for doubt in doubts:
        raised |= doubt.kind
    return value.without(ABSENT & ~raised)
