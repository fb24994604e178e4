"""What a node of a file demands, and how many of today's agents meet that."""

from collections.abc import Sequence

from pydantic import Field

from spider_coordinator.language.plan import ActivityStep, Plan
from spider_coordinator.model.catalogue import Catalogue, Unusable, demands_of
from spider_coordinator.model.errors import Invalid
from spider_sdk.contracts.demands import Capabilities, Source, merge, unmet
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.suggestions import hint


class DemandView(Contract):
    key: str
    text: str
    source: Source
    agents: int = Field(description="How many meet this one")


class Match(Contract):
    demands: list[DemandView] = Field(description="Those that hold, after the ones that are beaten have gone")
    agents: int = Field(description="How many meet them all, whatever their status")
    of: int = Field(description="How many the organization can use")


def match(plan: Plan, node_id: str, catalogue: Catalogue, agents: Sequence[Capabilities]) -> Match:
    nodes = plan.nodes | {trigger.node.id: trigger.node for trigger in plan.triggers.values()}
    if node_id not in nodes:
        raise Invalid(f"There is no node '{node_id}'.{hint(node_id, nodes)}")
    node = nodes[node_id]
    layers = [each.demands for each in node.outwards()][::-1]
    try:
        if isinstance(node.step, ActivityStep):
            demands = demands_of(plan.demands, layers, catalogue.find(node.step.reference))
        else:
            demands = merge(plan.demands, layers, {}, {})
    except Unusable as error:
        raise Invalid(str(error)) from None
    views = [
        DemandView(key=each.key, text=str(each), source=each.source, agents=sum(map(each.met_by, agents)))
        for each in demands
    ]
    return Match(demands=views, agents=sum(not unmet(demands, each) for each in agents), of=len(agents))
