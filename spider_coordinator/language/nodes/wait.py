"""A wait lasts for a duration, or until a time."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker
from spider_coordinator.language.document import Scalar
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, NodeKind
from spider_coordinator.model.times import parse_duration, parse_moment

_UNTIL = keys.section(Key("until", keys.formula("string"), "The time at which the wait ends", required=True))
_WAIT = keys.ValueType({"anyOf": [keys.DURATION.schema, _UNTIL.schema]}, _UNTIL.read)


def _read(node: plan.Node, values: Values) -> plan.Step:
    if isinstance(duration := values.tree("wait"), Scalar):
        return plan.WaitStep(values.reader.formula(duration), until=False)
    until = values["wait"]["until"]
    return plan.WaitStep(until, until=True) if until else plan.EventStep()


def _check(checker: Checker, node: plan.Node, step: plan.WaitStep) -> None:
    checker.time(step.time, parse_moment if step.until else parse_duration)


KIND = NodeKind(
    Key("wait", _WAIT, "[Waits](#waiting-and-starting-other-runs) for a duration, or `{until: TIME}`"),
    (NEXT, LOOP),
    _read,
    {plan.WaitStep: _check},
)
