"""The packing that commands begin with. The packer is imported on use, since that takes long."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from spider_cli.terminal import note, progress

if TYPE_CHECKING:
    from spider_cli.pack import Packed
    from spider_cli.pack.bundles import Targets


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
