"""A plan as nodes and arrows, with the path that a run has taken through it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from pydantic import Field

from spider_coordinator.language.plan import END, START, ActivityStep, ExclusiveStep, Node, Plan, StartRunStep, Word
from spider_coordinator.model.statuses import Status
from spider_coordinator.services.runs.drawing import Drawing
from spider_coordinator.store.overview import Move, Visits
from spider_sdk.contracts.model import Contract

# A node that was visited in several rounds shows the first of these that any of them has.
_TELLING = (
    *(Status.FAILED, Status.RUNNING_WITH_ERRORS, Status.RUNNING, Status.WAITING_FOR_AGENT),
    *(Status.WAITING_FOR_FORM, Status.WAITING, Status.ABORTED, Status.SUCCEEDED),
)


class DiagramNode(Contract):
    id: str = Field(description="As in the file. A sub-process or parallel gateway also has a node ID/end")
    name: str
    kind: str = Field(description="As for a run's nodes, or `join` for an ID/end")
    uses: str | None = Field(default=None, description="Its activity and version, or the process that it starts")
    looped: bool = False
    within: str | None = Field(description="The sub-process or parallel gateway around it")
    status: Status | None = Field(default=None, description="Null if the run has not been there")
    excused: bool = Field(default=False, description="Whether that status does not count for the run")
    key: str | None = Field(default=None, description="Of the run's node that has that status")
    visits: dict[Status, int] = Field(default={}, description="How many of its visits and rounds have each status")


class Arrow(Contract):
    source: str
    target: str
    label: str = ""
    on_error: bool = False
    taken: bool


class Diagram(Contract):
    nodes: list[DiagramNode]
    arrows: list[Arrow]
    drawing: Drawing | None = Field(default=None, description="Null unless it was asked for")


def diagram(
    plan: Plan, drawing: Drawing | None, visits: Iterable[Visits] = (), moves: Collection[Move] = ()
) -> Diagram:
    by_node = defaultdict[str, list[Visits]](list)
    for each in visits:
        by_node[each.node_id].append(each)
    planned = [node for top in plan.top for node in top.inwards()]
    if plan.trigger:
        return Diagram(nodes=[_node(node, by_node[node.id]) for node in planned], arrows=[], drawing=drawing)
    nodes, arrows = list[DiagramNode](), list[Arrow]()
    for node in (plan.nodes[START], *planned, plan.nodes[END]):
        nodes.append(_node(node, by_node[node.id]))
        arrows += _ways_on(node, moves)
        if node.lists:
            status = Status.SUCCEEDED if nodes[-1].status is Status.SUCCEEDED else None
            nodes.append(DiagramNode(id=_end_of(node), name=node.name, kind="join", within=node.id, status=status))
            for inner in node.lists:
                first, taken = (inner[0].id, by_node[inner[0].id]) if inner else (_end_of(node), status)
                arrows.append(Arrow(source=node.id, target=first, taken=bool(taken)))
    return Diagram(nodes=nodes, arrows=arrows, drawing=drawing)


def _end_of(node: Node | None) -> str:
    return f"{node.id}/{END}" if node else END


def _node(node: Node, visits: list[Visits]) -> DiagramNode:
    step, counts = node.step, Counter[Status]()
    uses = step.process.text if isinstance(step, StartRunStep) else None
    if isinstance(step, ActivityStep):
        uses = f"{step.reference.module}/{step.reference.activity} {step.reference.shown_version}"
    for each in visits:
        if not each.is_loop:
            counts[each.status] += each.number
    telling = min(
        [each for each in visits if each.is_loop] or visits,
        key=lambda each: (each.excused, _TELLING.index(each.status)),
        default=None,
    )
    return DiagramNode(
        id=node.id,
        name=node.name,
        kind=step.kind,
        uses=uses,
        looped=node.loop is not None,
        within=node.parent.id if node.parent else None,
        status=telling.status if telling else None,
        excused=bool(telling and telling.excused),
        key=str(telling.last_key) if telling else None,
        visits=counts,
    )


def _ways_on(node: Node, moves: Collection[Move]) -> Iterator[Arrow]:
    targets = [] if node.id == END else node.step.targets(Word(node.successor, node.place))
    ways = [(target.text, "", False) for target in targets]
    if isinstance(node.step, ExclusiveStep):
        ways = [(each.next.text, each.when.text if each.when else "otherwise", False) for each in node.step.choices]
    on_error = [(handler.next.text, "on error", True) for handler in node.on_error if handler.next]
    ways += on_error
    for next_id, label, by_error in ways:
        reached = None if next_id == END and node.parent else next_id
        # Without a way of its own, an excused failure takes the usual one.
        how = (by_error,) if on_error else (False, True)
        yield Arrow(
            source=_end_of(node) if node.lists else node.id,
            target=_end_of(node.parent) if next_id == END else next_id,
            label=label,
            on_error=by_error,
            taken=any(Move(node.id, reached, each) in moves for each in how),
        )
