"""spider runs retry, move and skip"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import click

from spider_cli.client import Client, part
from spider_cli.errors import Failure
from spider_cli.invocation import pairs, with_client
from spider_cli.run_commands import (
    anyway_option,
    go_on,
    if_status_option,
    key_of,
    node_argument,
    run_argument,
)
from spider_cli.run_display import Json
from spider_cli.terminal import note, print_result

_VERSION = click.IntRange(min=1)
map_option = click.option(
    "--map", "renamed", multiple=True, metavar="OLD=NEW", help="A node has another id there; may be repeated."
)


@click.command()
@run_argument
@click.argument("node", required=False)
@click.option("--to-version", type=_VERSION, metavar="N", help="First move the run there. Both happen, or neither.")
@map_option
@anyway_option
@with_client
async def retry(
    client: Client,
    run_id: str,
    node: str | None,
    to_version: int | None,
    renamed: tuple[str, ...],
    anyway: bool,
    as_json: bool,
) -> None:
    """Give every failed node of a failed run a new attempt; or only NODE, also while other branches run."""
    body = destination(to_version, renamed)
    action = f"nodes/{await key_of(client, run_id, node)}/retry" if node else "retry"
    before = await _last_warning(client, run_id) if body else None
    await go_on(client, run_id, action, body, anyway, as_json)
    await _print_warnings(client, run_id, before)


@click.command()
@run_argument
@click.option("--to-version", type=_VERSION, metavar="N", required=True, help="One that its environment was given.")
@map_option
@if_status_option
@with_client
async def move(
    client: Client, run_id: str, to_version: int, renamed: tuple[str, ...], as_json: bool, **query: Any
) -> None:
    """Have a run go on in another version of its process. What has succeeded is not repeated.

    What has failed stays failed. To move and retry at once, use `retry --to-version`.
    """
    body, before = destination(to_version, renamed), await _last_warning(client, run_id)
    run = await client.call("POST", f"runs/{part(run_id)}/move", body, **query)
    advice = f" To go on: spider runs retry {run['id']}" if run["status"] == "Failed" else ""
    print_result(run, as_json, f"Run {run['id']} is on version {to_version}, and is {run['status']}.{advice}")
    await _print_warnings(client, run_id, before)


@click.command()
@run_argument
@node_argument
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="NAME=VALUE",
    help="An output, by its own name and not its variable's; for a file, its path. May be repeated.",
)
@anyway_option
@with_client
async def skip(client: Client, run_id: str, node: str, outputs: tuple[str, ...], anyway: bool, as_json: bool) -> None:
    """Let a failed node count as succeeded, and go on after it. Skipping a call aborts the run that it has called."""
    key = await key_of(client, run_id, node)
    body = {"outputs": await read_outputs(client, run_id, key, outputs)}
    await go_on(client, run_id, f"nodes/{key}/skip", body, anyway, as_json)


def destination(version: int | None, renamed: Iterable[str]) -> Json:
    """Return the part of a body that asks for a move. An earlier coordinator refuses a field that it does not know."""
    mapping: dict[str, str] = {}
    for old, new in pairs(renamed, "OLD=NEW"):
        if mapping.setdefault(old.strip(), new.strip()) != new.strip():
            raise Failure(f"'{old}' is mapped twice.")
    if mapping and version is None:
        raise Failure("--map belongs to a move, so it needs --to-version.")
    return ({"version": version} if version else {}) | ({"map": mapping} if mapping else {})


async def read_outputs(client: Client, run_id: str, key: str, texts: tuple[str, ...]) -> Json:
    """Read each value as the type of that node's output."""
    if not texts:
        return {}
    from spider_cli.parameters import read_parameters

    schema = (await client.get(f"runs/{part(run_id)}/nodes/{key}/outputs"))["json_schema"]
    return await read_parameters(client, texts, schema, "output")


async def _last_warning(client: Client, run_id: str) -> int | None:
    """Return the number of its line, or None for a user who may not view the run."""
    with suppress(Failure):
        page = await client.get(f"runs/{part(run_id)}/logs", level="Warning", newest_first="true", limit=1)
        return next((int(line["number"]) for line in page["items"]), 0)
    return None


async def _print_warnings(client: Client, run_id: str, after: int | None) -> None:
    """A move logs what the new version asks for and this run will not do."""
    if after is not None:
        for line in (await client.get(f"runs/{part(run_id)}/logs", level="Warning", cursor=after))["items"]:
            if line["key"] is None:
                note(f"Warning: {line['text']}")
