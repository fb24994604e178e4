"""spider counters"""

import click

from spider_cli.client import Client, part
from spider_cli.invocation import with_client
from spider_cli.resource_commands import (
    add_common_commands,
    add_create_command,
    environment_option,
    if_value_option,
    name_argument,
    per_environment,
    precondition,
)
from spider_cli.terminal import print_result


@click.group()
def counters() -> None:
    """Keep whole numbers that runs share."""


add_create_command(counters, "counter")
add_common_commands(counters, "counter", "VALUES", lambda counter: [per_environment(counter["values"])])


@counters.command("set", context_settings={"ignore_unknown_options": True})
@name_argument
@click.argument("value", type=int)
@environment_option
@if_value_option
@with_client
async def set_counter(client: Client, name: str, if_value: str | None, as_json: bool, **body: object) -> None:
    """Give a counter a value."""
    counter = await client.call("PUT", f"counters/{part(name)}/value", body | precondition(if_value))
    print_result(counter, as_json, per_environment(counter["values"]))


@counters.command()
@name_argument
@environment_option
@click.option("--by", type=int, default=1, show_default=True)
@with_client
async def increase(client: Client, name: str, as_json: bool, **body: object) -> None:
    """Add to a counter."""
    counter = await client.call("POST", f"counters/{part(name)}/increase", body)
    print_result(counter, as_json, per_environment(counter["values"]))
