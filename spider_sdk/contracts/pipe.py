"""The messages between an agent and its worker: one JSON object per line. Both always run the same SDK."""

from typing import Annotated, Literal

from pydantic import Field

from spider_sdk.contracts.manifest import Description
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.resources import Call, Reply
from spider_sdk.contracts.work import Event, FileReference, Job, Outcome

Shortage = Literal["memory", "file descriptors", "threads"]
OUT_OF_MEMORY_STATUS = 112  # a worker exits with it when it lacks the memory even to say so


class Run(Contract):
    type: Literal["run"] = "run"
    job: Job
    folder: str


class Describe(Contract):
    type: Literal["describe"] = "describe"


class CloseKept(Contract):
    type: Literal["close_kept"] = "close_kept"


class AskToStop(Contract):
    type: Literal["stop"] = "stop"


class Answer(Contract):
    type: Literal["answer"] = "answer"
    path: str | None = None
    file: FileReference | None = None
    reply: Reply | None = None
    error: str | None = None


class Said(Contract):
    type: Literal["said"] = "said"
    event: Event


class Fetch(Contract):
    type: Literal["fetch"] = "fetch"
    file: FileReference


class Store(Contract):
    type: Literal["store"] = "store"
    path: str
    name: str


class Forward(Contract):
    type: Literal["forward"] = "forward"
    call: Call


class Mask(Contract):
    type: Literal["mask"] = "mask"
    secret: str


class Done(Contract):
    """Ends the import of the module, and each `Run`, `Describe` and `CloseKept`.

    The worker also writes its marker to stderr, so that the agent knows when it has all output from before.
    """

    type: Literal["done"] = "done"
    outcome: Outcome = Field(default_factory=Outcome)
    description: Description | None = None
    keeps: bool = False  # whether the worker holds something for a same_agent block
    shortage: Shortage | None = None  # what it has run out of, now or earlier


Request = Fetch | Store | Forward
ToWorker = Annotated[Run | Describe | CloseKept | AskToStop | Answer, Field(discriminator="type")]
FromWorker = Annotated[Said | Request | Mask | Done, Field(discriminator="type")]
