"""The manifests that a test runs against: those of the modules at hand, and made-up ones for the others."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from packaging.version import Version

from spider_agent.environments.installed import installations
from spider_cli.terminal import progress
from spider_coordinator.language.plan import TRIGGER_PREFIX, ActivityStep, Node
from spider_coordinator.model.releases import BUILT_IN, Release, Standing
from spider_coordinator.model.schemas import Fields
from spider_coordinator.services.catalogue.bundled import bundled_manifest, bundled_names
from spider_sdk.about import VERSION
from spider_sdk.contracts.manifest import ActivityDescription, Manifest
from spider_sdk.contracts.versions import ActivityReference, resolve

_SIDES = ("inputs", "outputs")


class Described(NamedTuple):
    manifest: Manifest
    is_at_hand: bool


class Modules:
    """Describes each folder, wheel and installed module once, however many files use it."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._given: dict[Path, Manifest] = {}
        self._installed: dict[str, list[Manifest]] = {}

    async def releases_for(self, nodes: Iterable[Node], paths: Iterable[Path]) -> dict[Release, Described]:
        """Return releases in which each of the nodes finds its module and version."""
        given = [await self._pack(path) for path in paths]
        users: dict[ActivityReference, list[Node]] = {}
        for node in nodes:
            if isinstance(node.step, ActivityStep):
                named = node.step.reference
                users.setdefault(ActivityReference(named.module, "", named.major, named.pinned), []).append(node)
        chosen: dict[tuple[str, Version], tuple[Manifest | None, list[Node]]] = {}
        for wanted, some in users.items():
            manifest = _fitting(wanted, given) or _fitting(wanted, await self._others(wanted.module))
            version = Version(manifest.version) if manifest else wanted.pinned or Version(f"{wanted.major}.0.0")
            chosen.setdefault((wanted.module, version), (manifest, []))[1].extend(some)
        releases = {}
        for (module, version), (manifest, some) in chosen.items():
            # A yanked release serves only the nodes that pin it.
            standing = Standing(yanked=all(_step(node).reference.pinned for node in some))
            release = Release(f"{module} {version}", module, str(version), "0" * 64, "", 0, standing)
            described = _for_tests(manifest) if manifest else _made_up(module, version, some)
            releases[release] = Described(described, manifest is not None)
        return releases

    async def _pack(self, path: Path) -> Manifest:
        if (key := path.resolve()) not in self._given:
            from spider_cli.pack import Packer  # It is slow to import, and many tests do without.

            with progress() as announce:
                self._given[key] = (await Packer(self._scratch, announce).pack(path)).manifest
        return self._given[key]

    async def _others(self, module: str) -> list[Manifest]:
        """A module that is installed here takes the place of a first-party one with its name."""
        if module not in self._installed:
            found = []
            for installation in installations() if module != BUILT_IN else ():
                if installation.module == module:
                    from spider_cli.pack import Packer

                    found.append((await Packer(self._scratch, lambda _: None).pack_installed(installation)).manifest)
            is_bundled = not found and module in (BUILT_IN, *bundled_names())
            self._installed[module] = [bundled_manifest(module)] if is_bundled else found
        return self._installed[module]


def _step(node: Node) -> ActivityStep:
    assert isinstance(node.step, ActivityStep)
    return node.step


def _fitting(wanted: ActivityReference, manifests: list[Manifest]) -> Manifest | None:
    by_version = {Version(each.version): each for each in manifests if each.name == wanted.module}
    version = resolve(wanted, by_version)
    return None if version is None else by_version[version]


def _for_tests(manifest: Manifest) -> Manifest:
    """A stand-in may leave out outputs that its node does not read, and needs no connection or the like."""

    def loosened(activity: ActivityDescription) -> ActivityDescription:
        named = () if manifest.name == BUILT_IN else Fields(activity.inputs).by_name
        properties = activity.inputs.get("properties", {}) | {name: {"type": ["string", "null"]} for name in named}
        inputs = activity.inputs | {"properties": properties}
        outputs: dict[str, Any] = activity.outputs | {"required": []}
        return activity.model_copy(update={"inputs": inputs, "outputs": outputs})

    return manifest.model_copy(
        update={"activities": {key: loosened(each) for key, each in manifest.activities.items()}}
    )


def _made_up(module: str, version: Version, nodes: list[Node]) -> Manifest:
    """Its activities take and give whatever these nodes say, of any type."""
    parts: dict[str, dict[str, Any]] = {"activities": {}, "triggers": {}}
    for node in nodes:
        name = _step(node).reference.activity
        kind = "triggers" if node.id.startswith(TRIGGER_PREFIX) else "activities"
        activity = parts[kind].setdefault(name, {"title": name} | {side: {"properties": {}} for side in _SIDES})
        activity["inputs"]["properties"] |= {key: {} for key in _step(node).inputs}
        activity["outputs"]["properties"] |= {output.source.text: {} for output in node.outputs}
    about = {"name": module, "title": module, "version": str(version), "sdk_version": VERSION, "demands": {}}
    return Manifest.model_validate(about | parts | {"wheel": "stand_in-1-py3-none-any.whl", "code_digest": ""})
