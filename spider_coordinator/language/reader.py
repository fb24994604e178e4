"""Takes typed parts out of a document. It notes each problem and goes on, so that all are reported at once."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from spider_coordinator.language.document import Concern, Entries, Items, Place, Problem, Scalar, Style, Tree
from spider_coordinator.language.expressions import RESERVED_NAMES, ExpressionError, parse_template
from spider_coordinator.language.formulas import Formula, scalars
from spider_coordinator.language.plan import Condition, Node, Word
from spider_coordinator.language.scalars import read_scalar
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.times import parse_duration
from spider_sdk.contracts.manifest import check_name
from spider_sdk.contracts.suggestions import hint

T = TypeVar("T", bound=str)
MOST_PROBLEMS = 200


class TooManyErrors(Exception):
    """So many errors were found that looking for more would only take time."""


class Findings:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.errors = 0
        self.node: Node | None = None  # the one that is being read or checked
        self._warned: set[Place] = set()
        self._concern: Concern = "file"
        self._warnings = Counter[Concern]()

    @contextmanager
    def about(self, node: Node | None) -> Iterator[None]:
        outer, self.node = self.node, node
        try:
            yield
        finally:
            self.node = outer

    @contextmanager
    def about_installation(self) -> Iterator[None]:
        """Within it, problems come from what the coordinator has at present, and not from the file alone."""
        outer, self._concern = self._concern, "installation"
        try:
            yield
        finally:
            self._concern = outer

    def error(self, place: Place, message: str) -> None:
        self._add("error", place, message)
        self.errors += 1
        if self.errors == MOST_PROBLEMS:
            self._add("warning", place, f"The check stopped after {MOST_PROBLEMS} errors.")
            raise TooManyErrors

    def warn(self, place: Place, message: str) -> None:
        # They are counted apart, so that a lack of agents cannot crowd out what is wrong with the file.
        if self._warnings[self._concern] < MOST_PROBLEMS:
            self._warnings[self._concern] += 1
            self._add("warning", place, message)

    def warn_once(self, warnings: Iterable[tuple[Place, str]]) -> None:
        """Warn once of each place, however many aliases lead to it. Half of the room stays for other warnings."""
        for place, message in warnings:
            if place not in self._warned and len(self._warned) < MOST_PROBLEMS // 2:
                self._warned.add(place)
                self.warn(place, message)

    def _add(self, severity: Literal["error", "warning"], place: Place, message: str) -> None:
        # An `undo` list is no node of the file, so its problems are those of the node that has it.
        node = self.node.parent if self.node and self.node.parent and self.node.parent.undo is self.node else self.node
        node_id, name = (node.id, node.name) if node else (None, None)
        about = {"node_id": node_id, "node": name, "concerns": self._concern}
        self.problems.append(Problem(severity=severity, message=message, **place._asdict() | about))


class ValueReader:
    """Each method takes None for a part that is absent, and returns nothing useful for one that is wrong."""

    def __init__(self, findings: Findings, limits: Limits) -> None:
        self.findings = findings
        self.limits = limits
        self.error = findings.error
        self._not_mappings: set[Place] = set()

    def entries(
        self,
        tree: Tree | None,
        what: str,
        keys: Collection[str] | None = None,
        inside: tuple[str, Collection[str]] = ("", ()),
    ) -> Entries:
        """`inside` is one of the keys with its own keys, which are easily put beside it."""
        if not isinstance(tree, Entries):
            if tree and not is_nothing(tree):
                its_keys = f" Its keys are: {', '.join(keys)}." if keys else ""
                self.error(
                    tree.place, f"{_capital(what)} must be a mapping, with a 'key: value' on each line.{its_keys}"
                )
                self._not_mappings.add(tree.place)
            return Entries(tree.place if tree else Place(1, 1))
        for key, place in tree.key_places.items():
            if keys is not None and key not in keys:
                advice = f" It belongs inside '{inside[0]}'." if key in inside[1] else self.advice_on(key, keys)
                self.error(place, f"'{key[:100]}' has no meaning in {what}.{advice}")
        return tree

    def advice_on(self, key: str, keys: Collection[str]) -> str:
        """Return a sentence for a key that is none of these."""
        return hint(key, keys)

    def required(self, entries: Entries, key: str, what: str) -> Tree | None:
        if not _present(tree := entries.values.get(key)):
            if entries.place not in self._not_mappings:
                self.error(entries.key_places.get(key, entries.place), f"{_capital(what)} needs '{key}'.")
            return None
        return tree

    def items(self, tree: Tree | None, what: str) -> list[Tree]:
        if isinstance(tree, Items) and tree.items:
            return tree.items
        if tree:
            self.error(tree.place, f"{_capital(what)} must be a list of at least one, each starting with '- '.")
        return []

    def word(self, tree: Tree | None, what: str) -> Word | None:
        if isinstance(tree, Scalar):
            return Word(tree.text, tree.place) if _present(tree) else None
        if tree:
            self.error(tree.place, f"{_capital(what)} must be text. If it starts with {{ or [, put it in quotes.")
        return None

    def words(self, tree: Tree | None, what: str) -> list[Word]:
        """Read a list of texts, or one text that stands for a list of one."""
        trees = [tree] if isinstance(tree, Scalar) and _present(tree) else self.items(tree, what)
        return [word for each in trees if (word := self.word(each, f"each of {what}"))]

    def label(self, tree: Tree | None, what: str) -> str | None:
        """Read one line of text that is meant for people."""
        word = self.word(tree, what)
        if word and (len(word.text) > 500 or "\0" in word.text):
            self.error(word.place, f"{_capital(what)} takes at most 500 characters, and no NUL.")
            return None
        return " ".join(word.text.split()) if word else None

    def name(self, tree: Tree | None, what: str) -> Word | None:
        if word := self.word(tree, what):
            try:
                check_name(word.text)
            except ValueError as error:
                self.error(word.place, f"{error}.")
                return None
        return word

    def variable(self, word: Word | None) -> Word | None:
        if word and (not word.text.isidentifier() or word.text in RESERVED_NAMES or len(word.text) > 100):
            why = "it is a reserved word" if word.text in RESERVED_NAMES else "use letters, digits and '_'"
            self.error(word.place, f"'{word.text[:100]}' cannot be the name of a variable: {why}.")
            return None
        return word

    def choice(self, tree: Tree | None, what: str, choices: Collection[T]) -> T | None:
        word = self.word(tree, what)
        chosen = next((each for each in choices if word and each == word.text.lower()), None)
        if word and chosen is None:
            self.error(word.place, f"{_capital(what)} cannot be '{word.text[:100]}'.{hint(word.text, choices)}")
        return chosen

    def flag(self, tree: Tree | None, what: str) -> bool:
        return bool(self._typed(tree, what, "boolean", bool, "true or false"))

    def count(self, tree: Tree | None, what: str) -> int | None:
        count: int | None = self._typed(tree, what, "integer", int, "a whole number")
        if tree and count is not None and not 1 <= count <= 1_000_000:
            self.error(tree.place, f"{_capital(what)} must be from 1 to 1,000,000.")
            return None
        return count

    def number(self, tree: Tree | None, what: str) -> float | None:
        number: float | None = self._typed(tree, what, "number", int | float, "a number")
        return number

    def duration(self, tree: Tree | None, what: str) -> float | None:
        if word := self.word(tree, what):
            try:
                return parse_duration(word.text)
            except ValueError as error:
                self.error(word.place, str(error))
        return None

    def formula(self, tree: Tree) -> Formula:
        templates = {}
        for path, scalar in scalars(tree):
            if "${" in scalar.text:
                try:
                    template = parse_template(scalar.text, max_characters=self.limits.expression_characters)
                except ExpressionError as error:
                    message = str(error)
                    if scalar.style is Style.PLAIN and scalar.text.count("{") > scalar.text.count("}"):
                        message += " Put the value in quotes, or YAML ends it early."
                    self.error(scalar.place, message)
                    template = parse_template("${null}")  # so that no second problem is reported
                templates[path] = (template, scalar.place)
        return Formula(tree, templates)

    def condition(self, tree: Tree | None, what: str) -> Condition | None:
        if tree is None:
            return None
        formula, text = self.formula(tree), tree.text.strip() if isinstance(tree, Scalar) else ""
        if not (formula.is_one_expression or (isinstance(tree, Scalar) and isinstance(read_scalar(tree, None), bool))):
            example = '"${total > 10}"'
            self.error(tree.place, f"{what} must be one expression that gives true or false, such as {example}.")
        return Condition(formula, text)

    def formulas(self, entries: Entries) -> dict[str, Formula]:
        return {name: self.formula(tree) for name, tree in entries.values.items()}

    def variables(self, tree: Tree | None, what: str) -> dict[str, Formula]:
        entries = self.entries(tree, what)
        for name, place in entries.key_places.items():
            self.variable(Word(name, place))
        return self.formulas(entries)

    def _typed(self, tree: Tree | None, what: str, json_type: str, kind: Any, wanted: str) -> Any:
        if tree is None:
            return None
        value = read_scalar(tree, {json_type}) if isinstance(tree, Scalar) else None
        if isinstance(value, kind) and isinstance(value, bool) == (kind is bool):
            return value
        self.error(tree.place, f"{_capital(what)} must be {wanted}.")
        return None


class Reader(ValueReader, ABC):
    """Reads a process file."""

    @abstractmethod
    def nodes(self, tree: Tree | None, what: str) -> list[Node]:
        """Read a list of nodes, which are inside the node that is being read."""


def is_nothing(tree: Tree) -> bool:
    """Whether it is null, in a place where a mapping or a list could stand."""
    return isinstance(tree, Scalar) and tree.is_null_in_any_spelling


def _present(tree: Tree | None) -> bool:
    return tree is not None and not (isinstance(tree, Scalar) and tree.is_null)


def _capital(what: str) -> str:
    return what[0].upper() + what[1:]
