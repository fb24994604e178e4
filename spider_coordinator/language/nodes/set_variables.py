"""A node that writes variables, with no agent."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, NodeKind


def _read(node: plan.Node, values: Values) -> plan.Step:
    entries = values["set"]
    for name, place in entries.key_places.items():
        values.reader.variable(plan.Word(name, place))
        if node.loop and node.loop.item == name:
            values.reader.error(place, f"'{name}' is the loop's item.")
    if node.loop and node.loop.parallel > 1:
        values.error("loop", "The rounds of 'set' write the same variables, so they cannot be parallel.")
    return plan.SetStep(values.reader.formulas(entries), entries.key_places)


def _check(checker: Checker, node: plan.Node, step: plan.SetStep) -> None:
    for name, formula in step.values.items():
        checker.constant(name, formula)


KIND = NodeKind(
    Key("set", keys.ENTRIES, "[Writes variables](#set-and-fail), from the top down: `variable: value`"),
    (NEXT, LOOP),
    _read,
    {plan.SetStep: _check},
)
