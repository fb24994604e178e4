"""Rewrites the manifests of the modules in modules/, with their dependencies as the index has them now.

Run it after changing one, with the project's own Python. Give the names of modules, or none for all.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from spider_cli.errors import Failure
from spider_cli.pack import Packer
from spider_sdk.contracts.wheels import MANIFEST_FILE


async def main(names: list[str]) -> None:
    projects = {path.parent.name: path.parent for path in Path(__file__).parents[1].glob("modules/*/pyproject.toml")}
    if not projects.keys() >= set(names):
        sys.exit(f"{__doc__}\nThe modules are {', '.join(sorted(projects))}.")
    for name in names or sorted(projects):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                manifest = (await Packer(Path(scratch), print, refresh=True).pack(projects[name])).manifest
            except Failure as failure:
                sys.exit(str(failure))
        if addressed := [pin.split()[0] for pin in manifest.requirements if "://" in pin]:
            sys.exit(
                f"{name} takes {addressed[0]} from an address. A bundled module depends on names and versions only."
            )
        (projects[name] / MANIFEST_FILE).write_text(f"{manifest.model_dump_json(indent=2)}\n", "utf-8", newline="\n")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
