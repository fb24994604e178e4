"""Where a command finds the modules of a process file: with a coordinator, or else here."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spider_cli.errors import BAD_INPUT, Failure
from spider_cli.invocation import Remote
from spider_cli.process_files import ProcessSource

if TYPE_CHECKING:
    from spider_coordinator.language.check import CheckContext
    from spider_coordinator.model.limits import Limits


async def ask_coordinator(remote: Remote, modules: tuple[Path, ...], path: str, body: dict[str, Any]) -> Any:
    """Return its answer. Return None if modules are given, or if no coordinator is named and no `spider dev` runs."""
    if modules:
        return None
    try:
        async with remote.connect() as client:
            return await client.call("POST", path, body)
    except Failure as failure:
        if remote.url or remote.token or failure.status == BAD_INPUT:
            raise
    return None


async def local_check_context(source: ProcessSource, modules: tuple[Path, ...]) -> tuple["CheckContext", "Limits"]:
    """Return the context for a check against the modules that are given or installed here, and the files beside it."""
    from spider_cli import local_modules
    from spider_cli.neighbours import started_beside
    from spider_cli.settings import load
    from spider_coordinator.language.check import CheckContext
    from spider_coordinator.model.limits import Limits

    limits = load(Limits)
    beside = started_beside(source, limits)
    sources, plans = [source, *(each for each, _ in beside)], {plan.name: plan for _, plan in beside}
    with tempfile.TemporaryDirectory(prefix="spider-", ignore_cleanup_errors=True) as scratch:
        given, installed = await local_modules.gather(modules, sources, Path(scratch), limits)
        catalogue = local_modules.catalogue_of([*given, *installed], Path(scratch))
    return CheckContext(catalogue, plan_of=plans.get, knows_every_process=False), limits
