"""The modules that a command works with when it has no coordinator: those given, installed here, or bundled."""

from collections.abc import Iterable
from pathlib import Path

from spider_agent.environments.installed import installations
from spider_cli.bundled_modules import pack_bundled
from spider_cli.pack import Packed, Packer
from spider_cli.process_files import ProcessSource
from spider_cli.terminal import progress
from spider_coordinator.language.check import outline
from spider_coordinator.language.plan import ActivityStep
from spider_coordinator.model.catalogue import Catalogue, Manifests
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.releases import BUILT_IN, Release
from spider_coordinator.services.catalogue.bundled import bundled_names, write_bundled_wheel
from spider_sdk.contracts.wheels import read_wheel


async def gather(
    paths: Iterable[Path], sources: Iterable[ProcessSource], scratch: Path, limits: Limits
) -> tuple[list[Packed], list[Packed]]:
    """Return the given releases, and the installed and bundled ones that the files use. The others are not opened."""
    plans = [outline(source.text, source.format, limits) for source in sources]
    steps = (node.step for plan in plans if plan for node in plan.every_node)
    used = {step.reference.module for step in steps if isinstance(step, ActivityStep)} - {BUILT_IN}
    if not all(plans):  # the check will say what is wrong with the file, and needs no modules for that
        return [], []
    with progress() as announce:
        packer = Packer(scratch, announce)
        given = [await packer.pack(path) for path in paths]
        # What is given is what the user wants to try, whichever release of its major is installed.
        majors = {(each.manifest.name, each.manifest.version.partition(".")[0]) for each in given}
        wanted = {
            (each.module, each.version): each
            for each in installations()
            if each.module in used and (each.module, each.version.partition(".")[0]) not in majors
        }
        installed = [await packer.pack_installed(each) for each in wanted.values()]
    # A user's own module takes the place of a bundled one with its name.
    lacking = used - {each.manifest.name for each in (*given, *installed)}
    if not lacking <= set(bundled_names()):  # the check will fail, and should know what it can suggest
        lacking = set(bundled_names()) - {each.manifest.name for each in (*given, *installed)}
    return given, installed + [pack_bundled(name, scratch) for name in bundled_names() if name in lacking]


def catalogue_of(packed: Iterable[Packed], scratch: Path) -> Catalogue:
    manifests = [read_wheel(write_bundled_wheel(BUILT_IN, scratch)).manifest, *(each.manifest for each in packed)]
    releases = {Release(each.wheel, each.name, each.version, "", "", 0): each for each in manifests if each}
    return Catalogue(releases, frozenset(), Manifests(releases.__getitem__))
