"""A wait lasts for a duration, until a time, or until a message comes."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker
from spider_coordinator.language.document import Entries, Scalar
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes import send
from spider_coordinator.language.nodes.common import LOOP, NEXT, OUTPUTS, TIMEOUT, NodeKind
from spider_coordinator.model.times import parse_duration, parse_moment

_UNTIL = keys.section(Key("until", keys.formula("string"), "The time at which the wait ends", required=True))
MESSAGE = keys.section(send.NAME, send.KEY)
_ONLY_FOR_MESSAGES = ("outputs", "timeout")
_WAIT = keys.ValueType({"anyOf": [keys.DURATION.schema, _UNTIL.schema, MESSAGE.schema]}, _UNTIL.read)


def _read(node: plan.Node, values: Values) -> plan.Step:
    tree = values.tree("wait")
    if isinstance(tree, Entries) and tree.values.keys() & MESSAGE.keys:
        message = MESSAGE.read(values.reader, tree, "a wait for a message")
        return plan.MessageStep(name, message["key"]) if (name := message["message"]) else plan.EventStep()
    for key in _ONLY_FOR_MESSAGES:
        if key in values:
            values.error(key, f"'{key}' goes with a wait for a message, not with one for a time.")
    if isinstance(tree, Scalar):
        return plan.WaitStep(values.reader.formula(tree), until=False)
    until = values["wait"]["until"]
    return plan.WaitStep(until, until=True) if until else plan.EventStep()


def _check_time(checker: Checker, node: plan.Node, step: plan.WaitStep) -> None:
    checker.time(step.time, parse_moment if step.until else parse_duration)


def _check_message(checker: Checker, node: plan.Node, step: plan.MessageStep) -> None:
    send.check_address(checker, step.name, step.key)
    checker.outputs(node, ["value"])


KIND = NodeKind(
    Key(
        "wait",
        _WAIT,
        "[Waits](#waiting-and-starting-other-runs) for a duration, `{until: TIME}`, or for a "
        "[message](waiting.md#messages): `{message: NAME, key: KEY}`",
    ),
    (NEXT, LOOP, OUTPUTS, TIMEOUT),
    _read,
    {plan.WaitStep: _check_time, plan.MessageStep: _check_message},
    (keys.rule("wait", {"not": MESSAGE.schema}, without=_ONLY_FOR_MESSAGES),),
)
