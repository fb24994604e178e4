"""spider roles"""

from typing import Any

import click

from spider_cli.client import Client, part
from spider_cli.errors import Failure
from spider_cli.invocation import with_client
from spider_cli.terminal import print_list, print_result
from spider_coordinator.model.permissions import ALLOWS, FIRST_RELEASED, Permission


@click.group()
def roles() -> None:
    """Say what an organization's roles allow."""


@roles.command("list")
@with_client
async def list_roles(client: Client, as_json: bool) -> None:
    """List the roles."""
    found = await client.all("roles")
    print_list(found, as_json, "NAME PERMISSIONS", lambda role: (role["name"], _allowed(role)), "There is no role.")


@roles.command("set", epilog="\n\n".join(["The permissions:", *(f"{name}: {text}." for name, text in ALLOWS.items())]))
@click.argument("name")
@click.option("--allow", multiple=True, required=True, metavar="PERMISSION", help="Its first letters will do.")
@click.option("--process", "processes", multiple=True, help="Limit `Start runs` to these processes.")
@click.option("--no-replace", is_flag=True, help="Refuse if there is a role of this name.")
@with_client
async def set_role(
    client: Client, name: str, allow: tuple[str, ...], processes: tuple[str, ...], no_replace: bool, as_json: bool
) -> None:
    """Make a role, or replace what it allows."""
    body = {"name": name, "permissions": list(map(_permission, allow)), "processes": list(processes) or None}
    role = await client.call("POST", "roles", body | ({"replace": False} if no_replace else {}))
    print_result(role, as_json, f"Role {role['name']} allows: {_allowed(role)}.")


@roles.command()
@click.argument("name")
@with_client
async def remove(client: Client, name: str, as_json: bool) -> None:
    """Remove a role that nobody has."""
    await client.call("DELETE", f"roles/{part(name)}")
    print_result({"name": name}, as_json, f"Removed role {name}.")


def _permission(text: str) -> Permission:
    fitting = [each for each in Permission if each.lower().startswith(text.lower().replace("-", " ").strip())]
    # Scripts have these abbreviations, so a later permission such as View data must not make one ambiguous.
    if len(released := [each for each in fitting if each in FIRST_RELEASED]) == 1:
        return released[0]
    if len(fitting) != 1:
        raise Failure(f"'{text}' does not name one permission. Choose from: {'; '.join(fitting or Permission)}.")
    return fitting[0]


def _allowed(role: dict[str, Any]) -> str:
    only = "" if role["processes"] is None else f" (only {', '.join(role['processes'])})"
    return "; ".join(each + only if each == Permission.START_RUNS else each for each in role["permissions"])
