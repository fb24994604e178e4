"""spider tasks"""

import json
from pathlib import Path
from typing import Any

import click

from spider_cli.client import Client, part
from spider_cli.invocation import paging_options, with_client
from spider_cli.run_display import Json, local_time
from spider_cli.run_follower import save_files
from spider_cli.terminal import print_page, print_result
from spider_sdk.contracts.values import with_files

task_argument = click.argument("task", metavar="ID")


@click.group()
def tasks() -> None:
    """Fill in the forms that runs wait for."""


@tasks.command("list")
@click.option("--status", type=click.Choice(["open", "submitted", "withdrawn"], case_sensitive=False), default="open")
@click.option("-e", "--environment")
@click.option("--run", metavar="ID", help="Only this run's.")
@click.option("--mine", is_flag=True, help="Leave out those that are for other users.")
@paging_options
@with_client
async def list_tasks(client: Client, as_json: bool, **query: Any) -> None:
    """List tasks, oldest first."""

    def row(task: Json) -> tuple[object, ...]:
        who = task["submitted_by"] or ", ".join(task["users"]) or "anyone"
        return task["id"], task["title"], task["run_name"], task["environment"], who, local_time(task["created_at"])

    print_page(
        await client.get("tasks", **query), as_json, "ID TITLE RUN ENVIRONMENT WHO SINCE", row, "There is no such task."
    )


@tasks.command()
@task_argument
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Download the files that it shows.")
@with_client
async def show(client: Client, task: str, save: Path | None, as_json: bool) -> None:
    """Show what a task's form shows, what it asks, and the answers once it is submitted."""
    found, files = await client.get(f"tasks/{part(task)}"), list[Json]()

    def noted(file: Json) -> str:
        files.append(file)
        return f"the file {file['name']}"

    lines = [f"{found['title']}: {found['status']}", found["description"]]
    lines.append(f"Run {found['run_id']} of {found['process']}, {found['environment']}")
    lines += [
        f"  {label}: {json.dumps(with_files(value, noted, found.get('files')), ensure_ascii=False)}"
        for label, value in found["show"].items()
    ]
    lines += ["Fields"] + [f"  {name}: {_described(schema)}" for name, schema in found["fields"]["properties"].items()]
    if found.get("answers"):
        lines.append(f"Answers of {found['submitted_by']}")
        lines += [f"  {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in found["answers"].items()]
    if save:
        await save_files(client, files, save, f"tasks/{part(task)}/files")
    print_result(found, as_json, "\n".join(filter(None, lines)))


def _described(schema: Json) -> str:
    kind = (
        " or ".join(map(str, schema["enum"]))
        if "enum" in schema
        else schema.get("x-spider") or schema.get("type", "anything")
    )
    need = f"by default {json.dumps(schema['default'], ensure_ascii=False)}" if "default" in schema else "required"
    return ". ".join(filter(None, [f"{kind}, {need}", schema.get("title"), schema.get("description")]))


@tasks.command()
@task_argument
@click.argument("answers", metavar="[FIELD=VALUE]...", nargs=-1)
@with_client
async def submit(client: Client, task: str, answers: tuple[str, ...], as_json: bool) -> None:
    """Submit a task's form. VALUE is read as its field's type; for a file it is a path."""
    from spider_cli.parameters import read_parameters

    values = await read_parameters(client, answers, (await client.get(f"tasks/{part(task)}"))["fields"], "field")
    submitted = await client.call("POST", f"tasks/{part(task)}/submit", {"answers": values})
    print_result(submitted, as_json, f"Submitted. Run {submitted['run_id']} goes on.")
