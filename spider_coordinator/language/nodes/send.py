"""A node that sends a message. A trigger's `send` has the same keys."""

from functools import partial

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker
from spider_coordinator.language.formulas import Formula
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, OUTPUTS, NodeKind
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.messages import message_key, message_name, parse_keep

NAME = Key("message", keys.formula("string"), "The message's name", required=True)
KEY = Key("key", keys.formula("string", "number"), "What tells it from others of that name; by default empty")
SEND = keys.section(
    NAME,
    KEY,
    Key("value", keys.ANY_FORMULA, "What it carries, files included; by default null"),
    Key("keep", keys.formula("string"), "The duration for which it is kept if no node waits; by default `1d`"),
    Key("all", keys.FLAG, "Whether it goes to all nodes that wait now, and is not kept; by default not"),
).with_schema(**keys.rule("all", {"const": True}, without=["keep"]))


def read_send(send: Values) -> plan.SendStep | None:
    name, to_all = send["message"], send["all"]
    if to_all and "keep" in send:
        send.error("keep", "A message to all is not kept. Leave out 'keep' or 'all'.")
    return plan.SendStep(name, send["key"], send["value"], send["keep"], to_all) if name else None


def check_address(checker: Checker, name: Formula, key: Formula | None) -> None:
    for formula, read in ((name, message_name), (key, message_key)):
        if formula and not formula.unknown_paths:
            try:
                read(checker.constant("message", formula, {"type": "string"}))
            except Invalid as error:
                checker.findings.error(formula.place, str(error))


def check_message(checker: Checker, step: plan.SendStep) -> None:
    check_address(checker, step.name, step.key)
    checker.time(step.keep, partial(parse_keep, limits=checker.limits))
    if step.value:
        checker.constant("value", step.value)


def check_send(checker: Checker, node: plan.Node, step: plan.SendStep) -> None:
    check_message(checker, step)
    checker.outputs(node, ["id"])


KIND = NodeKind(
    Key("send", SEND, "[Sends a message](waiting.md#messages)"),
    (NEXT, LOOP, OUTPUTS),
    lambda _, values: read_send(values["send"]) or plan.EventStep(),
    {plan.SendStep: check_send},
)
