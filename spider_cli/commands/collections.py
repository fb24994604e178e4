"""spider collections"""

import json
from typing import Any

import click

from spider_cli.client import Client, part
from spider_cli.invocation import paging_options, with_client
from spider_cli.resource_commands import (
    add_common_commands,
    add_create_command,
    brief,
    environment_option,
    given_value,
    if_value_option,
    name_argument,
    per_environment,
    precondition,
    value_argument,
    value_option,
)
from spider_cli.terminal import print_page, print_result

key_argument = click.argument("key")


@click.group()
def collections() -> None:
    """Keep values by key, for runs to share."""


add_create_command(collections, "collection")
add_common_commands(collections, "collection", "ITEMS", lambda collection: [per_environment(collection["items"])])


@collections.command()
@name_argument
@environment_option
@click.option("--prefix", help="Only keys that start so.")
@paging_options
@with_client
async def items(client: Client, name: str, as_json: bool, **query: Any) -> None:
    """List a collection's items."""
    found = await client.get(f"collections/{part(name)}/items", **query)
    print_page(found, as_json, "KEY VALUE", lambda item: (item["key"], brief(item["value"])), "No item was found.")


@collections.command()
@name_argument
@key_argument
@environment_option
@with_client
async def get(client: Client, name: str, as_json: bool, **query: Any) -> None:
    """Print an item's value, as JSON."""
    item = await client.get(f"collections/{part(name)}/item", **query)
    print_result(item, as_json, json.dumps(item["value"], indent=2, ensure_ascii=False))


@collections.command("set")
@name_argument
@key_argument
@value_argument
@value_option
@environment_option
@if_value_option
@click.option("--if-absent", is_flag=True, help="Only add: change nothing if the key has an item.")
@with_client
async def set_item(
    client: Client, name: str, value: str | None, source: str | None, if_value: str | None, as_json: bool, **which: Any
) -> None:
    """Add or replace an item. VALUE is read as JSON if it can be, else as text."""
    body = which | {"value": given_value(value, source)} | precondition(if_value)
    item = await client.call("PUT", f"collections/{part(name)}/item", body)
    print_result(item, as_json, f"{item['key']} = {brief(item['value'])}")


@collections.command()
@name_argument
@key_argument
@environment_option
@with_client
async def unset(client: Client, name: str, as_json: bool, **which: Any) -> None:
    """Delete an item."""
    await client.call("DELETE", f"collections/{part(name)}/item", **which)
    print_result(which, as_json, f"Deleted item '{which['key']}'.")
