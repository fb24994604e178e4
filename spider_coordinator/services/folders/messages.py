"""What an apply is asked, and what it answers."""

import hashlib
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr

from spider_coordinator.language.document import FileProblem, Format
from spider_coordinator.model.requests import Request, Text
from spider_coordinator.services.accounts.audit import Audited
from spider_sdk.contracts.manifest import Manifest
from spider_sdk.contracts.model import Contract

Kind = Literal["module", "connection", "queue", "counter", "collection", "process"]
Action = Literal["add", "change", "remove"]
_AUDITED_CHANGES = 200


class FolderFile(Request):
    path: Annotated[str, Field(max_length=4096)] = Field(description="It only names the file in problems")
    source: str
    format: Format = "yaml"


class FolderRelease(Request):
    manifest: Manifest
    content_digest: Text
    size: int = Field(ge=0, description="Of the wheel, in bytes")
    or_later: bool = Field(default=False, description="Whether a later release of its major will do")


class ApplyRequest(Request):
    """The fields that are excluded stay out of the audit trail."""

    environment: Text
    dry_run: bool = False
    prune: bool = False
    processes: list[FolderFile] = Field(default=[], exclude=True)
    resources: FolderFile | None = Field(default=None, exclude=True, description="The folder's resources.yaml")
    variables: dict[str, SecretStr] = Field(default={}, exclude=True, description="Those that resources.yaml names")
    releases: list[FolderRelease] = Field(default=[], max_length=1000, exclude=True)
    if_plan: Text | None = Field(default=None, exclude=True, description="409 unless the plan still has this digest")


class Change(Contract):
    kind: Kind
    name: str
    action: Action
    detail: str
    version: int | str | None = Field(default=None, description="Of the process or the module")

    def __str__(self) -> str:
        return f"{self.action} {self.kind} '{self.name}': {self.detail}"


class Kept(Contract):
    """Something that the folder lacks, and that pruning has left."""

    kind: Kind
    name: str
    reason: str


class Applied(Contract, Audited):
    environment: str
    dry_run: bool
    changes: list[Change]
    kept: list[Kept]
    versions: dict[str, int] = Field(description="By process of the folder: the version that the environment then has")
    uploads: list[int] = Field(description="The indexes of the `releases` that must be published first")
    problems: list[FileProblem] = Field(description="The warnings about its files")
    warnings: list[str]
    plan: str = Field(description="A digest of the changes, for `if_plan`")

    def for_audit(self) -> dict[str, Any]:
        shown = [str(change)[:300] for change in self.changes[:_AUDITED_CHANGES]]
        return {"count": len(self.changes), "changes": shown}


def digest_of(changes: list[Change]) -> str:
    """Modules are left out, since they are published between the plan and the rest of it."""
    return hashlib.sha256(ascii([str(each) for each in changes if each.kind != "module"]).encode()).hexdigest()
