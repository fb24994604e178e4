"""Which runs, nodes, log lines and tasks are asked for."""

from collections.abc import Collection
from typing import NamedTuple

from spider_coordinator.model.statuses import Status, TaskStatus


class RunFilter(NamedTuple):
    statuses: Collection[Status] = ()
    process: str | None = None
    environment: str | None = None
    milestone: str | None = None
    trigger: str | None = None
    trigger_runs: bool = False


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


class TaskFilter(NamedTuple):
    status: TaskStatus
    environment: str | None = None
    run_id: str | None = None
    user: str | None = None
    roles: Collection[str] = ()  # These are the user's, in lower case.
