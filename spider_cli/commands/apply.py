"""spider apply"""

from pathlib import Path

import click

from spider_cli.client import Client
from spider_cli.commands.module.catalogue import override_option
from spider_cli.environment_option import one_environment
from spider_cli.invocation import with_client


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@one_environment("Such as Test or Production.", required=True)
@click.option("--dry-run", is_flag=True, help="Check everything and show the plan, but change nothing.")
@click.option("--prune", is_flag=True, help="Take out what the folder no longer has. No contents are deleted.")
@override_option
@with_client
async def apply(
    client: Client, folder: Path, environment: str, dry_run: bool, prune: bool, override: str | None, as_json: bool
) -> None:
    """Bring a folder's modules, processes and resources.yaml into force in one environment.

    It checks everything before it changes anything. Secrets come from the environment variables that resources.yaml
    names.
    """
    from spider_cli.folder.application import Options, apply_folder

    await apply_folder(client, folder, Options(environment, dry_run, prune, override, as_json))
