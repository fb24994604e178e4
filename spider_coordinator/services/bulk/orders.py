"""What a bulk action is asked to do, and to which runs."""

from types import MappingProxyType
from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_json

from spider_coordinator.engine.evaluation import QUICK_WORK
from spider_coordinator.model.bulk import Command
from spider_coordinator.model.errors import Invalid, TooLarge
from spider_coordinator.model.filters import RunChoice, RunFilter, Version
from spider_coordinator.model.requests import Request, Text
from spider_coordinator.model.statuses import FINAL, Status

_NOT_FINAL = tuple(each for each in Status if each not in FINAL)
# Without a status in the filter, it takes the runs to which its command can be given.
_STATUSES = MappingProxyType(
    {
        Command.RETRY: (Status.FAILED,),
        Command.MOVE: _NOT_FINAL,
        Command.SKIP: (Status.FAILED, Status.RUNNING_WITH_ERRORS),
        Command.ABORT: _NOT_FINAL,
    }
)
_OPTIONS = MappingProxyType(
    {
        Command.RETRY: ("version", "map", "if_entry_changed"),
        Command.MOVE: ("version", "map"),
        Command.SKIP: ("outputs", "if_entry_changed"),
        Command.ABORT: ("stop", "undo"),
    }
)


class Order(Request):
    command: Command
    runs: RunChoice = Field(description="At least one filter. Without `status`, the runs that the command is for")
    version: Version | None = Field(
        default=None, description="Of a move or retry: the version to move them to. It needs `runs.process`"
    )
    map: dict[Text, Text] = Field(default={}, max_length=1000, description="With `version`: new node ids, by the old")
    outputs: dict[str, Any] = Field(default={}, description="Of a skip of `runs.node`: what each run's node gets")
    if_entry_changed: Literal["refuse", "retry"] = Field(
        default="refuse", description="Of a retry or skip: for a run whose queue entry was edited or queued again"
    )
    stop: bool = Field(default=False, description="Of an abort: also end the activities on their agents")
    undo: bool = Field(default=False, description="Of an abort: first run the `undo` lists of what has succeeded")

    @property
    def filter(self) -> RunFilter:
        return self.runs.plain_filter()._replace(statuses=self.runs.status or _STATUSES[self.command])

    def require_valid(self) -> None:
        if not self.runs.model_dump(exclude_defaults=True):
            raise Invalid("A bulk action needs at least one filter, such as a process or a status.")
        others = {name for names in _OPTIONS.values() for name in names}.difference(_OPTIONS[self.command])
        if unfit := list(self.model_dump(include=others, exclude_defaults=True)):
            raise Invalid(f"'{unfit[0]}' does not go with the command '{self.command}'. Leave it out.")
        if self.version is None and (self.map or self.command is Command.MOVE):
            raise Invalid("Say which version the runs are to move to.")
        if self.version is not None and self.runs.process is None:
            raise Invalid("Each process numbers its own versions. To move runs, filter them by a process.")
        if self.command is Command.SKIP and self.runs.node is None:
            raise Invalid("Say which node is to be skipped: filter the runs by that node.")

    def encoded_outputs(self) -> str | None:
        """They are checked again for each run, within its transaction, so they have to be small."""
        if len(encoded := to_json(self.outputs)) > QUICK_WORK:
            raise TooLarge(f"The outputs for many runs may have {QUICK_WORK:,} bytes as JSON. Skip these runs singly.")
        return encoded.decode() if self.outputs else None
