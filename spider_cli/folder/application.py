"""Applies a folder: asks for the plan, shows it, publishes the new releases, and has the rest done at once."""

import os
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, NamedTuple

from packaging.version import Version

from spider_cli.client import Client, Unreachable
from spider_cli.errors import Failure
from spider_cli.folder.contents import IGNORE_ADVICE, Folder, read_folder
from spider_cli.folder.plan_display import closing_line, print_plan
from spider_cli.folder.releases import Release, pack_all
from spider_cli.process_files import ProcessSource, about, read_process_file
from spider_cli.terminal import note, print_result
from spider_coordinator.language.resource_file import FILE_NAME
from spider_sdk.contracts.values import storable


class Options(NamedTuple):
    environment: str
    dry_run: bool
    prune: bool
    override: str | None
    as_json: bool


async def apply_folder(client: Client, root: Path, options: Options) -> None:
    folder = read_folder(root)
    if folder.is_empty:
        raise Failure(f"{root} has no process file, module or {FILE_NAME}.")
    for path in folder.unreadable:
        note(f"Warning: {path} is empty or cannot be read, and is passed over. Mend it, or {IGNORE_ADVICE}.")
    body = _request(folder, options)
    # A wrong token or environment shows before the packing, not after.
    await client.get("modules", limit=1, environment=options.environment)
    async with AsyncExitStack() as stack:
        releases = await pack_all(folder, stack, client.ca_file)
        body["releases"] = [release.body for release in releases]
        with about("The folder"):
            plan = await client.call("POST", "apply", body | {"dry_run": True})
        _require_sure_removals(folder, plan)
        passed_over = sorted(str(path) for path in (*folder.others, *folder.unreadable))
        print_plan(plan, passed_over, options.as_json)
        if plan["changes"] and not options.dry_run:
            await _carry_out(client, body, plan, releases, options)
    shown = {name: value for name, value in plan.items() if name not in ("uploads", "plan")}
    result = shown | {"dry_run": options.dry_run, "passed_over": passed_over}
    print_result(result, options.as_json, closing_line(result))


def _request(folder: Folder, options: Options) -> dict[str, Any]:
    def file(source: ProcessSource) -> dict[str, str]:
        return source.body | {"path": storable(str(source.path))}

    names = folder.resources.variables_in(options.environment)
    variables = {name: os.environ[name] for name in sorted(names) if name in os.environ}
    for name, text in variables.items():
        if storable(text) != text:
            raise Failure(f"The environment variable {name} is not text in this terminal's encoding.")
    return {
        "environment": options.environment,
        "prune": options.prune,
        **({"override": options.override} if options.override else {}),
        "processes": [file(read_process_file(path)) for path in folder.processes],
        "resources": folder.resource_source and file(folder.resource_source),
        "variables": variables,
    }


def _require_sure_removals(folder: Folder, plan: dict[str, Any]) -> None:
    removed = [each["name"] for each in plan["changes"] if (each["kind"], each["action"]) == ("process", "remove")]
    if removed and folder.unreadable:
        raise Failure(
            f"--prune would take out '{removed[0]}', and {folder.unreadable[0]} may be what is left of its file. "
            f"Mend or delete that, or {IGNORE_ADVICE}. Nothing was changed."
        )


async def _carry_out(
    client: Client, body: dict[str, Any], plan: dict[str, Any], releases: list[Release], options: Options
) -> None:
    published = []
    try:
        for release in sorted((releases[at] for at in plan["uploads"]), key=lambda it: Version(it.manifest.version)):
            await client.upload("/releases", release.path, environments=plan["environment"], override=options.override)
            published.append(f"{release.manifest.name} {release.manifest.version}")
        await client.call("POST", "apply", body | {"if_plan": plan["plan"]})
    except Failure as failure:
        if published:
            note(f"Published to {plan['environment']} before that went wrong: {', '.join(published)}.")
        if isinstance(failure, Unreachable):
            note("The rest was applied either whole or not at all. It is safe to apply again.")
        raise
