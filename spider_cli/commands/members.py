"""spider members"""

from typing import Any

import click

from spider_cli.client import Client, part
from spider_cli.errors import Failure
from spider_cli.invocation import with_client
from spider_cli.terminal import ask_password, print_list, print_result
from spider_coordinator.model.permissions import shown_roles


@click.group()
def members() -> None:
    """Give users roles in an organization."""


@members.command("list")
@with_client
async def list_members(client: Client, as_json: bool) -> None:
    """List the members, with their roles."""

    def row(member: dict[str, Any]) -> tuple[object, ...]:
        return member["name"], _roles(member), "yes" if member.get("disabled") else "no"

    print_list(await client.all("members"), as_json, "NAME ROLES DISABLED", row, "There is no member.")


@members.command("set")
@click.argument("name")
@click.option(
    "--role", "roles", multiple=True, required=True, help="May be repeated. Operator@Test gives it for Test only."
)
@click.option(
    "--environment",
    "environments",
    multiple=True,
    help="Give the roles without an @ only for this one. May be repeated.",
)
@click.option("--new", is_flag=True, help="Make the user too. Its password is asked for, or read from stdin.")
@click.option("--no-replace", is_flag=True, help="Refuse if the user is a member already.")
@with_client
async def set_member(
    client: Client,
    name: str,
    roles: tuple[str, ...],
    environments: tuple[str, ...],
    new: bool,
    no_replace: bool,
    as_json: bool,
) -> None:
    """Give a user exactly these roles."""
    body = {
        "name": name,
        **_given(roles, environments),
        "password": ask_password("Password", twice=True) if new else None,
    }
    member = await client.call("POST", "members", body | ({"replace": False} if no_replace else {}))
    print_result(member, as_json, f"{member['name']} has the roles: {_roles(member)}.")


@members.command()
@click.argument("name")
@with_client
async def remove(client: Client, name: str, as_json: bool) -> None:
    """Take away a user's roles in the organization."""
    await client.call("DELETE", f"members/{part(name)}")
    print_result({"name": name}, as_json, f"{name} is no longer a member.")


def _given(roles: tuple[str, ...], environments: tuple[str, ...]) -> dict[str, Any]:
    everywhere, limits = list[str](), dict[str, list[str]]()
    for each in roles:
        role, at, own = (text.strip() for text in each.partition("@"))
        if not (at or environments):
            everywhere.append(role)
        elif names := [name.strip() for name in (own if at else ",".join(environments)).split(",") if name.strip()]:
            limits.setdefault(role, []).extend(names)
        else:
            raise Failure(f"No environment is named for the role '{role}'. Write it like --role {role}@Test.")
    if both := next((role for role in limits if role.lower() in map(str.lower, everywhere)), None):
        raise Failure(f"The role '{both}' is given for all environments, and for some. Leave one of the two out.")
    return {"roles": [*everywhere, *limits]} | ({"environments": limits} if limits else {})


def _roles(member: dict[str, Any]) -> str:
    return shown_roles(member["roles"], member.get("environments", {}))
