"""spider process demands"""

import json
from typing import Any

import click

from spider_cli.client import Client, again_on_conflict, part
from spider_cli.environment_option import one_environment
from spider_cli.errors import Failure
from spider_cli.invocation import with_client
from spider_cli.terminal import note, print_json, say

_MOST_QUERY_CHARACTERS = 7000  # A longer address is refused, and such demands must still be changeable.


@click.command()
@click.argument("name")
@click.option("--set", "added", multiple=True, metavar="KEY[=VALUE]", help="VALUE may be a test, written as JSON.")
@click.option("--remove", "removed", multiple=True, metavar="KEY")
@one_environment("Only this one; by default all that are not protected.")
@with_client
async def demands(
    client: Client, name: str, added: tuple[str, ...], removed: tuple[str, ...], environment: str | None, as_json: bool
) -> None:
    """Show or change a definition's demands. A change reaches waiting nodes at once."""
    if environment == "":  # An unset variable in a script must not stand for all environments.
        raise Failure("--environment is empty. Name one, or leave the option out.")
    view = await again_on_conflict(lambda: _change_demands(client, name, added, removed, environment))
    for passed_over in view.get("passed_over", ()):
        note(f"{passed_over} was passed over. To change its demands: --environment {passed_over}")
    if as_json:
        print_json(view["demands"])
    else:
        print_demands(view, environment)


async def _change_demands(
    client: Client, name: str, added: tuple[str, ...], removed: tuple[str, ...], environment: str | None
) -> Any:
    from spider_cli.parameters import read_value

    view = await client.get(f"processes/{part(name)}", environment=environment)
    wanted = dict(view["demands"])
    for key in removed:
        if key.lower() not in wanted:
            raise Failure(f"Process '{name}' has no demand '{key}'.")
        del wanted[key.lower()]
    for key, equals, value in (text.partition("=") for text in added):
        test = read_value(key, value, {"object"}) if value.startswith("{") else None
        wanted[key.strip().lower()] = test or (value if equals else None)
    if not (added or removed):
        return view
    if not environment and (others := [each["environment"] for each in _differing(view) if not each["protected"]]):
        raise Failure(f"This would replace the demands of {', '.join(others)}, which are others. Give --environment.")
    seen = json.dumps(view["demands"], separators=(",", ":"))
    expected = seen if len(part(seen)) <= _MOST_QUERY_CHARACTERS else None
    return await client.call(
        "PUT", f"processes/{part(name)}/demands", wanted, expected=expected, environment=environment
    )


def print_demands(view: dict[str, Any], environment: str | None) -> None:
    """Without an environment, add those whose demands are others."""
    from pydantic import TypeAdapter

    from spider_coordinator.services.catalogue.descriptions import shown_demands
    from spider_sdk.contracts.demands import Demands

    read = TypeAdapter[Demands](Demands).validate_python
    say(f"Demands: {shown_demands(read(view['demands']))}")
    for each in () if environment else _differing(view):
        say(f"Demands in {each['environment']}: {shown_demands(read(each['demands']))}")


def _differing(view: dict[str, Any]) -> list[dict[str, Any]]:
    return [each for each in view["environments"] if each["demands"] != view["demands"]]
