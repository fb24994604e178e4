"""A run's rows as the engine holds them. Their fields are the tables' columns, in order."""

from dataclasses import dataclass, field

from spider_coordinator.model.statuses import NEXT_STATE, AttemptEvent, AttemptState, Awaits, Status, Tally
from spider_sdk.contracts.work import Failure, Screenshots


@dataclass(slots=True, eq=False)
class RunRow:
    id: str
    organization_id: str
    process_id: str
    version_id: str
    version: int | None
    environment: str
    screenshots: Screenshots
    name: str
    milestone: str | None = None
    status: Status = Status.RUNNING
    message: str | None = None
    tally: Tally = field(default_factory=Tally)
    node_count: int = 0
    line_count: int = 0
    write_count: int = 0
    created_at: float = 0
    start_at: float | None = None
    due_at: float | None = None
    started_at: float | None = None
    finished_at: float | None = None
    parent_id: str | None = None
    root_id: str = ""
    depth: int = 0
    idempotency_key: str | None = None
    request_digest: str | None = None
    has_issue: bool = False
    is_trigger_run: bool = False
    trigger: str | None = None  # its id in the file; also of the runs that a trigger run has started
    trigger_id: str | None = None
    entry_id: str | None = None  # of the queue entry that it processes


@dataclass(slots=True)
class Progress:
    """What a node with children remembers."""

    # Of a loop: how many rounds there will be, have been made, and are under way.
    rounds: int = 0
    made: int = 0
    active: int = 0
    paused: bool = False
    turn_key: int = 0  # no round with a lower key waits for its turn
    # Of a same_agent block: the agent that it holds, the attempt that got it, and the releases that it sticks to.
    agent_id: str | None = None
    first_attempt_id: str | None = None
    lost_agent: bool = False
    releases: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class NodeRow:
    """One visit to a node of the plan. A looped node has a row for the loop, and below it one per round."""

    run_id: str
    key: int
    node_id: str
    parent_key: int | None
    branch: int
    round: int | None
    is_loop: bool
    first_write: int  # the journal's next number when it was made
    started_at: float
    status: Status = Status.RUNNING
    awaits: Awaits | None = Awaits.BEGIN
    wake_at: float | None = None
    delegating: bool = False  # its status comes from its children
    tally: Tally = field(default_factory=Tally)
    replaced: bool = False
    excused: bool = False  # it failed, but was dropped from its loop or has `on_error`
    attempt: int = 1
    tries: int = 1  # attempts since a person last asked for one
    attempt_id: str | None = None
    streak: int = 0  # nodes in a row before it that did not wait
    finished_at: float | None = None
    failure: Failure | None = None
    progress: Progress | None = None  # set once it has made children

    @property
    def shown_status(self) -> Status:
        return Status.ABORTED if self.awaits is Awaits.RECOVERY else self.status


@dataclass(slots=True, eq=False)
class AttemptRow:
    id: str
    run_id: str
    node_key: int
    number: int
    created_at: float
    state: AttemptState = AttemptState.WAITING
    counts: bool = True
    stop_asked: bool = False
    work_group: str | None = None  # only while it waits
    need: str | None = None  # likewise
    agent_id: str | None = None
    agent_name: str | None = None
    busy_agent_id: str | None = None  # only while the agent has it
    release_id: str | None = None
    release: str | None = None
    event_count: int = 0
    handed_at: float | None = None
    finished_at: float | None = None
    error: str | None = None
    resources: str | None = None  # JSON: by input, the id of the connection, collection, counter or queue
    inputs: str | None = None  # JSON; not loaded with the rest, and dropped when the attempt ends

    def advance(self, event: AttemptEvent) -> None:
        self.state = NEXT_STATE[self.state, event]
        self.work_group = self.need = None
        self.busy_agent_id = self.agent_id if self.state in (AttemptState.RESERVED, AttemptState.RUNNING) else None
