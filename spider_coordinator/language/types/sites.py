"""The values of a file, each read from where it stands."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from spider_coordinator.language.document import Items, Place, Scalar, Tree
from spider_coordinator.language.expressions.errors import shorten
from spider_coordinator.language.expressions.syntax import parse
from spider_coordinator.language.formulas import Formula, Path
from spider_coordinator.language.plan import Condition, Node, Plan, owner, written_by
from spider_coordinator.language.scalars import read_scalar
from spider_coordinator.language.types import fit, model
from spider_coordinator.language.types.contracts import Contracts, Types
from spider_coordinator.language.types.inference import Inference
from spider_coordinator.language.types.model import BOOLEAN, TEXT, UNKNOWN, Type
from spider_coordinator.language.types.operands import Report
from spider_coordinator.language.types.state import State

_WORK_OF_FINDING = 20  # This bounds the memory that they take.


class Finding(NamedTuple):
    node: Node | None
    place: Place
    subject: str
    source: str
    cause: Callable[[], str]  # It gives nothing if, looked at closely, there is nothing to say.


@dataclass
class Siblings:
    """What the other branches of a gateway write, as one branch sees it."""

    written: set[str]
    own: set[str]
    has_waited: bool = False


@dataclass
class Survey:
    """What the places of one process share while it is gone through."""

    process: Plan
    contracts: Contracts
    findings: list[Finding] = field(default_factory=list)
    siblings: list[Siblings] = field(default_factory=list)
    states: dict[str, State] = field(default_factory=dict)  # These are by node, as its own values see them.
    tree_of: Callable[[str], ast.expr] = field(default_factory=lambda: lru_cache(4096)(parse))

    @cached_property
    def writers(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self.process.nodes.values():
            for word in written_by(node):
                found.setdefault(key_of(node.parent, word.text), []).append(node)
        return found


def key_of(inside: Node | None, name: str) -> str:
    """Return what a state calls the variable. One that a node has to itself is told apart by that node."""
    holder = owner(inside, name)
    return f"{name} of {holder.id}" if holder else name


@dataclass(frozen=True)
class Site:
    """The place of a node's values, or of the process's own if there is no node."""

    survey: Survey
    node: Node | None
    is_outside: bool = False  # A node's own variables do not exist yet for its `when`, nor its item for its `over`.
    has_item: bool = False

    def key_of(self, name: str) -> str:
        node = self.node
        if node and self.is_outside and not (self.has_item and node.loop and node.loop.item == name):
            return key_of(node.parent, name)
        return key_of(node, name)

    def is_written_meanwhile(self, key: str) -> bool:
        return any(each.has_waited and key in each.written and key not in each.own for each in self.survey.siblings)

    def why_unset(self, name: str, is_certain: bool) -> str:
        writers = self.survey.writers.get(self.key_of(name), [])
        names = " or ".join(f"'{each.name}'" for each in writers[:3]) + (" or others" if len(writers) > 3 else "")
        if is_certain:
            return (
                f"{name} has no value yet, since {names} has not set it here. Give it a first value under 'variables'."
            )
        return (
            f"{name} may have no value: on some paths, {names} has not set it. "
            "Give it a first value under 'variables', or read it under the condition that it is set under."
        )

    def value(self, formula: Formula, state: State, subject: str, wanted: Type = UNKNOWN) -> Type:
        """Return its type. `subject` names it in a warning."""

        def visit(tree: Tree, path: Path) -> Type:
            if path in formula.templates:
                return self._template(formula, path, state, subject, fit.wanted_at(wanted, path))
            if isinstance(tree, Scalar):
                return model.of_scalar(read_scalar(tree, None))
            if isinstance(tree, Items):
                return model.list_with([visit(part, (*path, step)) for step, part in enumerate(tree.items)])
            return model.object_of({step: visit(part, (*path, step)) for step, part in tree.values.items()})

        return visit(formula.tree, ())

    def values(self, formulas: dict[str, Formula], state: State, noun: str, wanted: Types) -> None:
        for name, formula in formulas.items():
            if formula.templates:
                self.value(formula, state, f"{noun} '{name[:100]}'", wanted.get(name, UNKNOWN))

    def assign(self, formulas: dict[str, Formula], state: State) -> State:
        """Write variables from the top down."""
        for name, formula in formulas.items():
            state = self.write(state, self.key_of(name), self.value(formula, state, f"Variable '{name}'"), formula)
        return state

    def write(self, state: State, key: str, value: Type, origin: Formula) -> State:
        sources = self.keys_read(origin)
        self.survey.contracts.work.spend(1 + len(sources))
        is_flag = origin.is_one_expression and value in (BOOLEAN, UNKNOWN) and key not in sources
        return state.write(key, value, sources, self._tree(origin) if is_flag else None)

    def branch(self, condition: Condition | None, state: State) -> tuple[State | None, State | None]:
        """Return the states in which it is true and false. None stands for an outcome that it never has."""
        if condition is None:
            return state, None
        formula = condition.formula
        if not formula.is_one_expression:
            is_false = isinstance(formula.tree, Scalar) and read_scalar(formula.tree, None) is False
            return (None, state) if is_false else (state, None)
        tree, source = self._tree(formula), formula.templates[()][0].sources[0]
        report = self._report(formula.place, "'when'", source)
        result, if_true, if_false = Inference(self, self.survey.contracts.work, report).test(tree, state)
        self._check_fit(tree, result, BOOLEAN, report)
        return if_true, if_false

    def keys_read(self, formula: Formula) -> list[str]:
        return [self.key_of(name) for name in sorted(formula.names)]

    def _tree(self, formula: Formula) -> ast.expr:
        return self.survey.tree_of(formula.templates[()][0].sources[0])

    def _template(self, formula: Formula, path: Path, state: State, subject: str, wanted: Type) -> Type:
        (template, place), work = formula.templates[path], self.survey.contracts.work
        for source in dict.fromkeys(template.sources):
            tree, report = self.survey.tree_of(source), self._report(place, subject, source)
            result = Inference(self, work, report).operand(tree, state).type
            if template.is_single:
                self._check_fit(tree, result, wanted, report)
                return model.stored(result) if "decimal" in source else result
        if not template.is_constant and not fit.fits(TEXT, wanted):
            remedy = "Leave out the text around it."
            self._report(place, subject, template.sources[0])(lambda: f"text is not taken here. {remedy}")
        return TEXT

    def _check_fit(self, tree: ast.expr, result: Type, wanted: Type, report: Report) -> None:
        self.survey.contracts.work.on(wanted if result.size > 1 else result)
        if not fit.fits(result, wanted):
            report(lambda: fit.misfit(shorten(ast.unparse(tree)), result, wanted))

    def _report(self, place: Place, subject: str, source: str) -> Report:
        def report(cause: Callable[[], str]) -> None:
            self.survey.contracts.work.spend(_WORK_OF_FINDING)
            self.survey.findings.append(Finding(self.node, place, subject, source, cause))

        return report
