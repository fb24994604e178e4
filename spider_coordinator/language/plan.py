"""A process as the engine runs it. A plan depends on nothing but its file."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import NamedTuple

from spider_coordinator.language.document import Place
from spider_coordinator.language.formulas import Formula
from spider_coordinator.language.schedules import Schedule
from spider_coordinator.model.schemas import Fields
from spider_sdk.contracts.demands import Demands
from spider_sdk.contracts.versions import ActivityReference
from spider_sdk.contracts.work import Screenshots

START, END = "start", "end"
SCHEDULE, WEBHOOK, FORM, QUEUE, POLL = "schedule", "webhook", "form", "queue", "trigger"
TRIGGER_PREFIX = "trigger/"  # of the id of a trigger's node; no id in a file has a slash
SUBMITTED_BY = "submitted_by"
# For each kind of trigger, what its mapping to parameters can read. The first is what it has fired on.
GIVEN = MappingProxyType(
    {SCHEDULE: ("time",), WEBHOOK: ("body", "query", "headers"), FORM: ("answers",), QUEUE: ("entry",), POLL: ("item",)}
)


class Word(NamedTuple):
    """A name, and where the file has it."""

    text: str
    place: Place


@dataclass
class EventStep:
    """The start and the end; and, while a file is being checked, a node whose kind could not be read."""


@dataclass
class ActivityStep:
    reference: ActivityReference
    place: Place
    inputs: dict[str, Formula]
    input_places: dict[str, Place]


@dataclass
class Choice:
    when: Formula | None
    text: str
    next: Word


@dataclass
class ExclusiveStep:
    choices: list[Choice]


@dataclass
class ParallelStep:
    branches: list[list["Node"]]


@dataclass
class SubprocessStep:
    nodes: list["Node"]
    variables: dict[str, Formula]
    same_agent: bool


@dataclass
class WaitStep:
    time: Formula
    until: bool


@dataclass
class StartRunStep:
    process: Word
    parameters: dict[str, Formula]
    parameter_places: dict[str, Place]
    start_at: Formula | None


@dataclass
class FormStep:
    fields: Fields
    # Of `title`, `description`, `show` and `users`, those that it has.
    parts: dict[str, Formula]


@dataclass
class LaunchStep:
    """All that a trigger run does, unless it polls a module."""


Step = (
    EventStep
    | ActivityStep
    | ExclusiveStep
    | ParallelStep
    | SubprocessStep
    | WaitStep
    | StartRunStep
    | FormStep
    | LaunchStep
)


@dataclass
class Loop:
    over: Formula
    item: str
    parallel: int


@dataclass
class Retry:
    attempts: int
    delay_seconds: float
    backoff: float
    after_timeout: bool


@dataclass
class OnError:
    next: Word | None
    variable: Word | None


@dataclass
class Output:
    variable: Word
    source: Word


@dataclass(eq=False)
class Node:
    id: str
    name: str
    place: Place
    parent: "Node | None" = field(default=None, repr=False)
    step: Step = field(default_factory=EventStep)
    below: str = END
    next: Word | None = None
    loop: Loop | None = None
    outputs: list[Output] = field(default_factory=list)
    demands: Demands = field(default_factory=dict)
    timeout_seconds: float | None = None
    retry: Retry | None = None
    on_error: OnError | None = None
    screenshots: Screenshots | None = None

    @property
    def successor(self) -> str:
        return self.next.text if self.next else self.below

    @property
    def lists(self) -> list[list["Node"]]:
        if isinstance(self.step, SubprocessStep):
            return [self.step.nodes]
        return self.step.branches if isinstance(self.step, ParallelStep) else []

    @property
    def same_agent(self) -> bool:
        return isinstance(self.step, SubprocessStep) and self.step.same_agent

    @property
    def block(self) -> "Node | None":
        """The outermost `same_agent` sub-process around it."""
        return next((node for node in reversed(list(self.outwards())[1:]) if node.same_agent), None)

    def owns(self, variable: str) -> bool:
        """Whether each of its rounds, or runs, has this variable to itself."""
        own = self.step.variables if isinstance(self.step, SubprocessStep) else ()
        return variable in own or (self.loop is not None and self.loop.item == variable)

    def outwards(self) -> Iterator["Node"]:
        """This node, and those around it."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def inwards(self) -> Iterator["Node"]:
        """This node, and all within it."""
        yield self
        for nodes in self.lists:
            for node in nodes:
                yield from node.inwards()


@dataclass(eq=False)
class Trigger:
    id: str
    kind: str
    environment: Word
    node: Node  # the one node of its trigger runs
    parameters: dict[str, Formula] = field(default_factory=dict)
    parameter_places: dict[str, Place] = field(default_factory=dict)
    schedule: Schedule | None = None
    skips_overlap: bool = False
    every_seconds: float | None = None
    queue: Word | None = None
    form: FormStep | None = None

    @property
    def recurs(self) -> bool:
        return self.kind in (SCHEDULE, POLL)


@dataclass(eq=False)
class Plan:
    name: str
    title: str
    description: str
    parameters: Fields
    variables: dict[str, Formula]
    demands: Demands
    screenshots: Screenshots | None
    top: list[Node]
    nodes: dict[str, Node]
    triggers: dict[str, Trigger]
    trigger: Trigger | None = None  # in the plan of a trigger run

    @property
    def every_node(self) -> list[Node]:
        """Those of its triggers too."""
        return [*self.nodes.values(), *(trigger.node for trigger in self.triggers.values())]

    def for_trigger(self, trigger: Trigger) -> "Plan":
        given = () if trigger.kind == POLL else GIVEN[trigger.kind]
        parameters, node = Fields({"properties": {name: {} for name in given}}), trigger.node
        return replace(self, parameters=parameters, variables={}, top=[node], nodes={node.id: node}, trigger=trigger)

    @property
    def variable_names(self) -> set[str]:
        """Of the run itself, as against those that rounds and sub-processes have to themselves."""
        names = {*self.parameters.names, *self.variables}
        for node in self.nodes.values():
            names.update(word.text for word in written_by(node) if owner(node.parent, word.text) is None)
        return names


def written_by(node: Node) -> list[Word]:
    caught = [node.on_error.variable] if node.on_error and node.on_error.variable else []
    return [*(output.variable for output in node.outputs), *caught]


def owner(inside: Node | None, variable: str) -> Node | None:
    """The node that has the variable to itself, as seen from inside a node. None stands for the run."""
    return next((node for node in inside.outwards() if node.owns(variable)), None) if inside else None
