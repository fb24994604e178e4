"""Modules that are pip-installed beside the agent. Finding them imports nothing."""

from dataclasses import dataclass

import importlib_metadata
from packaging.version import Version

from spider_sdk.contracts.manifest import ENTRY_POINT_GROUP
from spider_sdk.contracts.wheels import code_digest
from spider_sdk.contracts.wire import ReleaseReference


@dataclass(frozen=True)
class Installation:
    module: str
    entry_point: str
    distribution: importlib_metadata.Distribution

    @property
    def version(self) -> str:
        return str(Version(self.distribution.version))

    @property
    def code_digest(self) -> str:
        return code_digest((file.as_posix(), file.hash.value) for file in self.distribution.files or () if file.hash)

    def is_release(self, release: ReleaseReference) -> bool:
        """Compare the files as well as the version, since an edited installation is not the published release."""
        return (self.module, self.version, self.code_digest) == (release.module, release.version, release.code_digest)


def installations() -> list[Installation]:
    entry_points = importlib_metadata.entry_points(group=ENTRY_POINT_GROUP)
    return [Installation(each.name, each.value, each.dist) for each in entry_points if each.dist]
