"""spider module pack, and the packing that other commands begin with."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spider_cli.errors import Failure
from spider_cli.invocation import ca_file_option, json_option, runs_async
from spider_cli.terminal import note, print_result, progress
from spider_cli.usage_errors import ModulePath

if TYPE_CHECKING:
    from spider_cli.pack import Packed
    from spider_cli.pack.bundles import Targets

path_argument = click.argument("path", type=ModulePath())


@asynccontextmanager
async def packed_release(
    path: Path, anew: bool, targets: "Targets | None" = None, **settings: object
) -> AsyncIterator["Packed"]:
    """Pack a release that is fit to publish, with its dependencies as the index has them now."""
    from spider_cli.pack import Packer
    from spider_cli.pack.pins import refuse_private
    from spider_cli.settings import PackingSettings, load
    from spider_sdk.contracts.demands import SDK_KEY

    with tempfile.TemporaryDirectory(prefix="spider-", ignore_cleanup_errors=True) as scratch:
        with progress() as announce:
            packer = Packer(Path(scratch), announce, load(PackingSettings, **settings), refresh=True)
            packed = await packer.pack(path, anew, targets)
        refuse_private(packed.manifest.name, packed.manifest.requirements)
        if isinstance(exact := packed.manifest.demands.get(SDK_KEY), str):
            major, minor = map(int, exact.split(".")[:2])
            note(
                f"Warning: only agents with SDK {exact} or a later {major}.x will run this release. "
                f'To say which it runs on, declare a range: Module(sdk=">={major}.{minor},<{major + 1}").'
            )
        yield packed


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
