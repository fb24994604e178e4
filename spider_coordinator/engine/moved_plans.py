"""The plan of a run that was moved: its version's, in which the nodes that it has left behind can be found too."""

from collections.abc import Mapping
from dataclasses import replace

from spider_coordinator.engine.requirements import PlannedVersion
from spider_coordinator.language.plan import Node, Plan
from spider_coordinator.model.node_ids import former_version, plain_id


class _Nodes(dict[str, Node]):
    """Going through it gives only the present version's."""

    def __init__(self, present: Mapping[str, Node], former: Mapping[str, Plan]) -> None:
        super().__init__(present)
        self._former = former

    def __missing__(self, node_id: str) -> Node:
        return self._former[former_version(node_id) or ""].nodes[plain_id(node_id)]


def with_former(version: PlannedVersion, former: dict[str, Plan]) -> PlannedVersion:
    """`former` has the plans by their version's id."""
    return PlannedVersion(replace(version.plan, nodes=_Nodes(version.plan.nodes, former)), former=former)
