"""An exclusive gateway takes one of its branches. A parallel gateway waits for all, and a race for the first."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, NodeKind
from spider_coordinator.model.schemas import Schema

_NAME = Key("name", keys.TEXT, "For readers of the file")
_WHEN = Key("when", keys.CONDITION, "Its condition. A parallel branch, or that of a race, is left out if it is false")
_TARGET = Key(
    "next", keys.TEXT, "Required in an exclusive branch: where it leads. In a race: where it leads if it wins"
)
_NODES = Key("nodes", keys.NODES, "Required in a parallel branch, and in that of a race: its nodes")
_EXCLUSIVE = keys.section(_NAME, _WHEN, _TARGET._replace(required=True), owner="a branch")
_PARALLEL = keys.section(_NAME, _WHEN, _NODES._replace(required=True), owner="a branch")
_RACING = keys.section(_NAME, _WHEN, _TARGET, _NODES._replace(required=True), owner="a branch")
_BRANCH = keys.section(_NAME, _WHEN, _TARGET, _NODES)
_BRANCHES = Key("branches", keys.list_of(_BRANCH), "See [gateways](#gateways)", required=True)


def _read(node: plan.Node, values: Values) -> plan.Step:
    reader, kind, trees = values.reader, values["gateway"], values["branches"]
    if kind == "parallel":
        branches = (_PARALLEL.read(reader, tree, "a parallel branch") for tree in trees)
        return plan.ParallelStep([plan.Branch(each["nodes"], each["when"]) for each in branches])
    if kind == "race":
        branches = (_RACING.read(reader, tree, "a branch of a race") for tree in trees)
        race = plan.RaceStep([plan.Branch(each["nodes"], each["when"], each["next"]) for each in branches])
        for target in (branch.next for branch in race.branches if branch.next and node.loop):
            reader.error(target.place, "A branch of a looped race cannot have 'next'. Loop a sub-process around it.")
        return race
    if kind is None:
        return plan.EventStep()
    # With `when`, its `next` says where the run goes on if the gateway is skipped.
    for key in ("loop",) if "when" in values else ("next", "loop"):
        if key in values:
            values.error(key, f"An exclusive gateway cannot have '{key}': its branches say what follows.")
    choices: list[plan.Choice] = []
    for tree in trees:
        branch = _EXCLUSIVE.read(reader, tree, "an exclusive branch")
        if "when" not in branch and any(choice.when is None for choice in choices):
            reader.error(branch.entries.place, "Only one branch, the fallback, can be without 'when'.")
        if target := branch["next"]:
            choices.append(plan.Choice(branch["when"], target))
    return plan.ExclusiveStep(choices)


def _only(branch: keys.ValueType) -> Schema:
    """It leaves out the values, which `_BRANCH` has, or nested gateways would be validated again at each level."""
    return {"items": {"required": branch.schema["required"], "propertyNames": {"enum": list(branch.keys)}}}


KIND = NodeKind(
    Key(
        "gateway",
        keys.choice("exclusive", "parallel", "race"),
        "[Branches](#gateways): `exclusive`, `parallel` or `race`",
    ),
    (NEXT, LOOP, _BRANCHES),
    _read,
    rules=(
        keys.rule("gateway", {"const": "exclusive"}, ("loop",), branches=_only(_EXCLUSIVE)),
        {
            "if": {"properties": {"gateway": {"const": "exclusive"}}, "required": ["gateway", "next"]},
            "then": {"required": ["when"]},
        },
        keys.rule("gateway", {"const": "parallel"}, branches=_only(_PARALLEL)),
        keys.rule("gateway", {"const": "race"}, branches=_only(_RACING)),
    ),
)
