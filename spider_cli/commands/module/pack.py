"""spider module pack"""

import shutil
from pathlib import Path

import click

from spider_cli.errors import Failure
from spider_cli.invocation import ca_file_option, json_option, runs_async
from spider_cli.packed_release import packed_release
from spider_cli.terminal import note, print_result
from spider_cli.usage_errors import ModulePath

path_argument = click.argument("path", type=ModulePath())


@click.command()
@path_argument
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), help="By default PATH/dist, or dist.")
@click.option("--with-dependencies", is_flag=True, help="Make a bundle, which installs with no index in reach.")
@click.option(
    "--platform", "platforms", multiple=True, help="Of the bundle's agents, such as win-x64; may be repeated."
)
@click.option("--python", "pythons", multiple=True, help="Of the bundle's agents, such as 3.12; may be repeated.")
@click.option("--index-url", metavar="URL", help="The package index, in place of PyPI.")
@click.option("--find-links", type=click.Path(exists=True, file_okay=False), help="A folder of wheels, besides it.")
@ca_file_option
@json_option
@runs_async
async def pack(
    path: Path,
    output: Path | None,
    with_dependencies: bool,
    platforms: tuple[str, ...],
    pythons: tuple[str, ...],
    as_json: bool,
    **index: str | Path | None,
) -> None:
    """Make a release: the module's wheel, with its manifest inside.

    A bundle is for this machine's platform and Python, unless others are named.
    """
    from spider_cli.pack.bundles import Targets

    if (platforms or pythons) and not with_dependencies:
        raise Failure("--platform and --python say which agents a bundle is for. Add --with-dependencies.")
    targets = Targets.named(platforms, pythons) if with_dependencies else None
    folder = output or (path if path.is_dir() else Path()) / "dist"
    async with packed_release(path, True, targets, **index) as packed:
        folder.mkdir(parents=True, exist_ok=True)
        target = shutil.copy(packed.path, folder)
    manifest = packed.manifest
    if manifest.bundle:
        carried = ", ".join(f"{each.platform} with Python {each.python}" for each in manifest.bundle)
        note(f"It carries its dependencies for {carried}.")
    elif targets:
        note(f"{manifest.name} has no dependencies of its own, so it needs no index on any agent.")
    print_result({"name": manifest.name, "version": manifest.version, "path": str(target)}, as_json, str(target))
