"""Works out a node's values. It changes nothing, so what is too costly for a transaction can be done outside one."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic_core import from_json

from spider_coordinator.engine import flow, scopes
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.values import Checker
from spider_coordinator.language.expressions import Budget, ExpressionError
from spider_coordinator.language.expressions.errors import Fault
from spider_coordinator.language.formulas import Formula
from spider_coordinator.model.catalogue import Unusable
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.schemas import Schema, described
from spider_coordinator.model.times import as_datetime
from spider_sdk.contracts.values import BadValue, NodeValues, encode_value
from spider_sdk.contracts.work import Level

# What a node may spend within a transaction, which is about 10 ms. A character of JSON costs about one unit.
QUICK_WORK = 100_000


class TooCostly(BaseException):
    """It is no Exception, since the code that words an expression's errors must let it through."""


class _QuickBudget(Budget):
    def spend(self, work: int, memory_bytes: int = 0) -> None:
        try:
            super().spend(work, memory_bytes)
        except Fault:
            raise TooCostly from None


class Evaluation:
    """A node's view of its run. A quick one raises TooCostly as soon as it passes QUICK_WORK."""

    def __init__(self, run: Run, node: NodeRow, is_quick: bool) -> None:
        self.run, self.node, self.limits, self.lookups = run, node, run.limits, run.lookups
        self.check = Checker(run.row.organization_id, run.limits, run.lookups)
        self.lines: list[str] = []  # For the log.
        self._variables: dict[str, str] = {}
        work, memory_bytes = min(QUICK_WORK, run.limits.expression_work), run.limits.expression_memory_bytes
        self._quick = _QuickBudget(work=work, memory_bytes=memory_bytes) if is_quick else None

    def decide(self, evaluate: Callable[["Evaluation"], Action]) -> Action:
        """Return all that follows from the evaluation, also if it fails."""
        try:
            action = evaluate(self)
        except (ExpressionError, BadValue, Invalid, Unusable) as error:
            action = partial(flow.fail, failure=flow.final(str(error)))
        return partial(self._apply, action) if self.lines or self._variables else action

    def _apply(self, action: Action, run: Run, node: NodeRow) -> None:
        for line in self.lines:
            run.log(node, Level.VERBOSE, line)
        for name, text in self._variables.items():
            run.journal(scopes.scope_of(run, node, name), name, text, node)
        action(run, node)

    def budget(self) -> Budget:
        return self._quick or Budget.within(self.limits)

    def charge(self, work: int) -> None:
        """Count work that no limit on expressions covers."""
        if self._quick:
            self._quick.spend(work)

    def variables(self, names: Iterable[str]) -> dict[str, Any]:
        """Load these variables and no others. Those without a value are left out."""
        found = {}
        for name in names:
            with suppress(KeyError):
                found[name] = self._variable(name)
        return found

    def _variable(self, name: str) -> Any:
        if name in self._variables:
            self.charge(len(self._variables[name]))
            return from_json(self._variables[name])
        run, key = self.run, (scopes.scope_of(self.run, self.node, name), name)
        if key in run.values:
            self.charge(run.values[key][1])
        else:
            self.charge(len(text := scopes.read_json(run, self.node, name)))
            run.values[key] = from_json(text), len(text)
        return run.values[key][0]

    def value(self, formula: Formula, budget: Budget, schema: object = None, root: Schema | None = None) -> Any:
        return formula.evaluate(self.variables(formula.names), budget, as_datetime(self.run.now), schema, root)

    def time(self, formula: Formula, parse: Callable[[str], float]) -> float:
        value = self.value(formula, self.budget(), {"type": "string"})
        try:
            return parse(value if isinstance(value, str) else described(value))
        except ValueError as error:
            raise Invalid(str(error)) from None

    def fields(self, formulas: dict[str, Formula], schema: Schema) -> tuple[dict[str, Any], dict[str, str]]:
        """Return the values, and for each name that has none the line that says why."""
        values, problems, budget, room = {}, {}, self.budget(), NodeValues(self.limits.values)
        for name, formula in formulas.items():
            try:
                value = self.value(formula, budget, schema.get("properties", {}).get(name), schema)
                room.encode(name, value)
                values[name] = value
            except ExpressionError as error:
                problems[name] = f"{name}: {error}"
            except BadValue as error:
                problems[name] = str(error)
        return values, problems

    def set_variables(self, formulas: dict[str, Formula]) -> None:
        """Give variables their first values. Each can read those before it."""
        budget = self.budget()
        for name, formula in formulas.items():
            try:
                value = self.value(formula, budget)
            except ExpressionError as error:
                raise Invalid(f"Variable '{name}': {error}") from None
            self._variables[name] = encode_value(name, value, self.limits.values)
