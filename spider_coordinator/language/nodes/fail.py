"""A node that fails on purpose, or ends its run."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, NodeKind

_TEXT = keys.formula("string", "number", "boolean")
_FAIL = keys.section(
    Key("message", _TEXT, "What went wrong, for people", required=True),
    Key("code", _TEXT, "For the `codes` of an `on_error`"),
    Key("abort", keys.FLAG, "Whether the run ends as `Aborted`, with that message and no issue; by default not"),
)


def _read(node: plan.Node, values: Values) -> plan.Step:
    fail = values["fail"]
    parts, aborts = {name: formula for name in ("message", "code") if (formula := fail[name])}, fail["abort"]
    if aborts and node.on_error:
        values.error("on_error", "'abort' ends the run, so this 'on_error' is never taken.")
    if node.next and not (node.when or node.loop or node.on_error):
        values.reader.findings.warn(
            node.next.place, "Without 'when', nothing follows a 'fail', so 'next' is not taken."
        )
    return plan.FailStep(parts, aborts) if "message" in parts else plan.EventStep()


def _check(checker: Checker, node: plan.Node, step: plan.FailStep) -> None:
    for name, formula in step.parts.items():
        if isinstance(checker.constant(name, formula, {"type": "string"}), list | dict):
            checker.findings.error(
                formula.place, f"'{name}' must be text. If it starts with {{ or [, put it in quotes."
            )


KIND = NodeKind(
    Key("fail", _FAIL, "[Fails](#set-and-fail) on purpose"),
    (NEXT, LOOP),
    _read,
    {plan.FailStep: _check},
    (keys.rule("fail", {"properties": {"abort": {"const": True}}, "required": ["abort"]}, without=["on_error"]),),
)
