"""spider audit"""

import json
from typing import Any

import click

from spider_cli.client import Client
from spider_cli.invocation import paging_options, with_client
from spider_cli.run_display import local_time
from spider_cli.terminal import print_page


@click.command()
@click.option("--server", is_flag=True, help="For server administrators: of the whole server, not only of --org.")
@click.option("--user", help="Only what this user did.")
@paging_options
@with_client
async def audit(client: Client, server: bool, as_json: bool, **query: Any) -> None:
    """Show who did what, newest first."""

    def row(entry: dict[str, Any]) -> tuple[object, ...]:
        asked = entry["request"] or {}
        news = {name: value for name, value in (entry["result"] or {}).items() if (name, value) not in asked.items()}
        details = " ".join(json.dumps(each, ensure_ascii=False) for each in (asked, news) if each)
        subject = ", ".join(f"{kind} {name}" for kind, name in entry.get("subject", {}).items())
        path = entry["path"].removeprefix("/api/v1")
        return local_time(entry["time"]), entry["user"], entry["action"], subject, path, details

    page = await client.get("/audit" if server else "audit", **query)
    print_page(page, as_json, "TIME USER ACTION ABOUT PATH DETAILS", row, "Nothing has been done yet.")
