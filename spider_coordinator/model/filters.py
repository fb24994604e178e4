"""Which runs, nodes, log lines and tasks are asked for."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from spider_coordinator.model.statuses import Status, TaskStatus


class RunFilter(NamedTuple):
    statuses: Collection[Status] = ()
    process: str | None = None
    environment: str | None = None
    milestone: str | None = None
    trigger: str | None = None
    trigger_runs: bool = False
    within: Collection[str] | None = None  # The environments that the user may reach. None stands for all.


class NodeFilter(NamedTuple):
    statuses: Collection[Status] = ()
    parent_key: int | None = None  # 0 stands for the run.
    round: int | None = None
    keys: Collection[int] = ()


class LineFilter(NamedTuple):
    cursor: int = 0
    levels: Collection[str] = ()
    node_key: int | None = None
    nested: bool = False
    newest_first: bool = False


class TaskReader(NamedTuple):
    user: str
    roles: Collection[str] = ()  # These are the user's, in lower case.


class TaskFilter(NamedTuple):
    status: TaskStatus
    environment: str | None = None
    run_id: str | None = None
    reader: TaskReader | None = None  # With none, it is everybody's tasks.
    # This takes the place of `reader` for a user whose roles differ. It leaves out the environments that it lacks.
    by_environment: Mapping[str, TaskReader | None] | None = None
