"""spider export"""

from pathlib import Path

import click

from spider_cli.client import Client
from spider_cli.invocation import with_client
from spider_cli.terminal import note, print_json, say


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("-e", "--environment", help="By default all, with the newest version that any of them runs.")
@with_client
async def export(client: Client, folder: Path, environment: str | None, as_json: bool) -> None:
    """Write the processes, modules and resources.yaml that `spider apply` reads.

    It updates the files that the folder has for them, and leaves all others alone. No secret is written.
    """
    from spider_cli.folder.export import export_folder

    exported = await export_folder(client, folder, environment)
    for warning in exported.warnings:
        note(f"Warning: {warning}")
    if as_json:
        print_json(vars(exported))
        return
    for file in exported.written:
        say(f"Wrote {folder / file}")
    say(f"{len(exported.written)} file(s) written, {len(exported.unchanged)} unchanged.")
