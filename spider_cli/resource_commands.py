"""The commands that connections, collections, counters and queues have in common."""

import json
from typing import Any

import click

from spider_cli.client import Client, part
from spider_cli.errors import Failure
from spider_cli.invocation import with_client
from spider_cli.json_files import read_json
from spider_cli.terminal import Row, print_list, print_result

name_argument = click.argument("name")
environment_option = click.option("-e", "--environment", required=True)
value_argument = click.argument("value", required=False)
value_option = click.option("--from", "source", metavar="FILE", help="Read the value from a JSON file; - is stdin.")
if_value_option = click.option("--if-value", metavar="VALUE", help="Change nothing unless this is the present value.")


def precondition(if_value: str | None) -> dict[str, Any]:
    return {} if if_value is None else {"if_value": given_value(if_value, None)}


def given_value(value: str | None, source: str | None) -> Any:
    from spider_cli.parameters import read_value

    if (value is None) == (source is None):
        raise Failure("Give either VALUE or --from FILE.")
    return read_json(source) if source else read_value("VALUE", value or "", None)


def brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 100 else f"{text[:99]}…"


def per_environment(values: dict[str, Any]) -> str:
    return ", ".join(f"{environment}: {value}" for environment, value in values.items())


def add_common_commands(group: click.Group, noun: str, headings: str, row: Row) -> None:
    @group.command("list", help=f"List the {noun}s.")
    @with_client
    async def list_all(client: Client, as_json: bool) -> None:
        def whole_row(each: dict[str, Any]) -> list[object]:
            return [each["name"], *row(each), ", ".join(each["used_by"])]

        print_list(await client.all(f"{noun}s"), as_json, f"NAME {headings} USED-BY", whole_row, f"There is no {noun}.")

    @group.command(help=f"Rename a {noun}. Published processes keep it.")
    @name_argument
    @click.argument("new_name")
    @with_client
    async def rename(client: Client, name: str, new_name: str, as_json: bool) -> None:
        renamed = await client.call("PATCH", f"{noun}s/{part(name)}", {"name": new_name})
        print_result(renamed, as_json, f"The {noun} is now called '{renamed['name']}'.")

    @group.command(help=f"Delete a {noun}, with what it holds in every environment.")
    @name_argument
    @with_client
    async def remove(client: Client, name: str, as_json: bool) -> None:
        found = await client.get(f"{noun}s/{part(name)}")
        await client.call("DELETE", f"{noun}s/{part(name)}")
        users = f" These processes use it, and will fail: {', '.join(found['used_by'])}." if found["used_by"] else ""
        print_result(found, as_json, f"Deleted {noun} '{found['name']}'.{users}")


def add_create_command(group: click.Group, noun: str) -> None:
    @group.command(help=f"Make a {noun}.")
    @name_argument
    @with_client
    async def create(client: Client, name: str, as_json: bool) -> None:
        made = await client.call("POST", f"{noun}s", {"name": name})
        print_result(made, as_json, f"Made {noun} '{made['name']}'.")
