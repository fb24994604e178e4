"""An exclusive gateway takes one of its branches, and a parallel gateway takes all."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.document import Scalar
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, NodeKind

_NAME = Key("name", keys.TEXT, "For readers of the file")
_WHEN = Key("when", keys.formula("string"), "In an exclusive branch, its condition")
_TARGET = Key("next", keys.TEXT, "Required in an exclusive branch: the node that it leads to")
_NODES = Key("nodes", keys.NODES, "Required in a parallel branch: its nodes")
_EXCLUSIVE = keys.section(_NAME, _WHEN, _TARGET._replace(required=True), owner="a branch")
_PARALLEL = keys.section(_NAME, _NODES._replace(required=True), owner="a branch")
_BRANCH = keys.section(_NAME, _WHEN, _TARGET, _NODES).with_schema(
    oneOf=[{"required": each.schema["required"]} for each in (_EXCLUSIVE, _PARALLEL)]
)
_BRANCHES = Key("branches", keys.list_of(_BRANCH), "See [gateways](#gateways)", required=True)


def _read(node: plan.Node, values: Values) -> plan.Step:
    reader, kind, branches = values.reader, values["gateway"], values["branches"]
    if kind == "parallel":
        return plan.ParallelStep([_PARALLEL.read(reader, tree, "a parallel branch")["nodes"] for tree in branches])
    if kind is None:
        return plan.EventStep()
    for key in ("next", "loop"):
        if key in values:
            values.error(key, f"An exclusive gateway cannot have '{key}': its branches say what follows.")
    choices: list[plan.Choice] = []
    for tree in branches:
        branch = _EXCLUSIVE.read(reader, tree, "an exclusive branch")
        if "when" not in branch and any(choice.when is None for choice in choices):
            reader.error(branch.entries.place, "Only one branch, the fallback, can be without 'when'.")
        if target := branch["next"]:
            when = branch["when"]
            if when and not when.is_one_expression:
                example = '"${total > 10}"'
                reader.error(when.place, f"'when' must be one expression that gives true or false, such as {example}.")
            text = when.tree.text.strip() if when and isinstance(when.tree, Scalar) else ""
            choices.append(plan.Choice(when, text, target))
    return plan.ExclusiveStep(choices)


KIND = NodeKind(
    Key("gateway", keys.choice("exclusive", "parallel"), "[Branches](#gateways): `exclusive` or `parallel`"),
    (NEXT, LOOP, _BRANCHES),
    _read,
)
