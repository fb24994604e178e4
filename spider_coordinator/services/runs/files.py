"""Storing, finding and purging the files of runs."""

import asyncio
import hashlib
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic_core import from_json

from spider_coordinator.model.errors import Invalid, NotFound
from spider_coordinator.model.runs import AttemptRow, RunRow
from spider_coordinator.services.coordinator import Coordinator
from spider_coordinator.store import Connection, calls, files, runs
from spider_coordinator.store.blobs import Upload, keeping
from spider_coordinator.store.files import FileRow
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts.values import file_ids
from spider_sdk.contracts.work import FileReference

# An upload comes before the request that uses it.
_UNUSED_KEPT_SECONDS = 86400
_PURGE_BATCH = 200


class Download(NamedTuple):
    path: Path
    name: str
    sha256: str


async def store(
    coordinator: Coordinator,
    organization_id: str,
    upload: Upload,
    name: str,
    *,
    sha256: str | None = None,
    file_id: str | None = None,
    run_id: str | None = None,
) -> FileReference:
    """If there is a file with this id already, it stays, and is the answer.

    Without an id, the name and contents make one: a repeated request that has a file is then the same request.
    """

    def known(connection: Connection) -> FileRow | None:
        return files.get(connection, organization_id, file.id)

    def add(transaction: Transaction) -> FileRow:
        if earlier := known(transaction.connection):
            files.renew(transaction.connection, file)  # so that it is not purged before its use
            return earlier
        files.add(transaction.connection, file)
        if run_id:
            files.link(transaction.connection, organization_id, run_id, [file.id])
        return file

    async with coordinator.blobs.receive(upload, coordinator.settings.file_bytes, "file_bytes") as received:
        if sha256 not in (None, received.sha256):
            raise Invalid("The upload differs from its X-Content-SHA256: it changed while it was being sent.")
        file_id = file_id or hashlib.sha256(f"{organization_id} {received.sha256} {name}".encode()).hexdigest()[:32]
        file = FileRow(file_id, organization_id, name, received.size, received.sha256, time.time())
        async with coordinator.blobs.changing():
            is_new = await coordinator.database.read(known) is None
            async with keeping(received.path, coordinator.blobs.of_file(file.id), is_new):
                stored = await coordinator.database.write(add)
    return FileReference(id=stored.id, name=stored.name, size=stored.size)


async def purge_unused(coordinator: Coordinator, organization_id: str, uploaded_before: float) -> int:
    """Delete the files that no run, item or entry has. They are looked for without holding up the writer."""
    before, count, found = min(uploaded_before, time.time() - _UNUSED_KEPT_SECONDS), 0, [""]
    find = partial(files.unused, organization_id=organization_id, uploaded_before=before, limit=_PURGE_BATCH)

    def remove(transaction: Transaction) -> list[str]:
        return files.remove_unused(transaction.connection, found, before)

    while found := await coordinator.database.read(partial(find, after=found[-1])):
        async with coordinator.blobs.deleting():
            for file_id in await coordinator.database.write(remove):
                await asyncio.to_thread(coordinator.blobs.of_file(file_id).unlink, missing_ok=True)
                count += 1
    return count


def stored_in(connection: Connection, organization_id: str, value: object) -> list[str]:
    """The ids of the files in a value. An object with an id, a name and a size is one only if Spider has stored it."""
    return files.existing(connection, organization_id, file_ids(value))


def download(coordinator: Coordinator, connection: Connection, organization_id: str, file_id: str) -> Download:
    file = files.get(connection, organization_id, file_id)
    if file is None:
        raise NotFound(f"There is no file with the id '{file_id[:100]}'. Its run may have been purged.")
    return Download(coordinator.blobs.of_file(file.id), file.name, file.sha256)


def attempt_of(connection: Connection, agent_id: str | None, attempt_id: str) -> tuple[AttemptRow, RunRow]:
    """An agent reaches files and releases only through an attempt that it has now."""
    found = runs.get_attempt(connection, attempt_id)
    if found is None or agent_id is None or found[0].busy_agent_id != agent_id:
        raise NotFound("This agent has no such attempt.")
    return found[0], found[2]


def input_of(
    coordinator: Coordinator, connection: Connection, agent_id: str | None, attempt_id: str, file_id: str
) -> Download:
    attempt, run = attempt_of(connection, agent_id, attempt_id)
    inputs = from_json(runs.get_inputs(connection, attempt_id) or "{}")
    if file_id not in file_ids([*inputs.values(), from_json(calls.last(connection, attempt)[1])]):
        raise NotFound("The file is not among the attempt's inputs, or in the reply to its last call.")
    return download(coordinator, connection, run.organization_id, file_id)


def release_of(coordinator: Coordinator, connection: Connection, agent_id: str | None, attempt_id: str) -> Download:
    release = coordinator.catalogue.committed.by_id[attempt_of(connection, agent_id, attempt_id)[0].release_id or ""]
    wheel = coordinator.catalogue.committed.manifests.of(release).wheel
    return Download(coordinator.blobs.of_release(release.sha256), wheel, release.sha256)
