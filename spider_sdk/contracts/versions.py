"""Which release a node's `module/activity@version` means."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from packaging.version import InvalidVersion, Version


@dataclass(frozen=True)
class ActivityReference:
    module: str
    activity: str
    major: int
    pinned: Version | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([^/@\s]+)/([^/@\s]+)(?:@(\S{1,64}))?", text.strip())
        if not match:
            raise ValueError(f"'{text[:100]}' is not an activity. Write module/activity@major, such as spider/map@1.")
        module, activity, version = match.groups()
        if version is None:
            raise ValueError(f"'{text}' names no major version. Write {module}/{activity}@1, for example.")
        return cls._of(module, activity, version)

    def at(self, version: str) -> Self:
        """Return the same activity in another major, or pinned to a release. Raises ValueError."""
        return self._of(self.module, self.activity, version)

    @classmethod
    def _of(cls, module: str, activity: str, version: str) -> Self:
        if re.fullmatch(r"[0-9]+(\.\*)?", version):
            return cls(module, activity, int(version.removesuffix(".*")))
        try:
            pinned = Version(version)
        except InvalidVersion:
            raise ValueError(f"'{version}' is neither a major version, such as 1, nor a release: 1.4.0.") from None
        return cls(module, activity, pinned.major, pinned)

    @property
    def shown_version(self) -> str:
        return str(self.pinned) if self.pinned else f"{self.major}.*"

    def __str__(self) -> str:
        version = str(self.pinned or self.major)
        # A release "2" is written 2.0, or it would be read as a major.
        if self.pinned and version.isdigit():
            version += ".0"
        return f"{self.module}/{self.activity}@{version}"


def resolve(
    reference: ActivityReference, releases: Iterable[Version], yanked: Collection[Version] = ()
) -> Version | None:
    """Return the pinned release, or else the highest of the major that is neither a pre-release nor yanked."""
    if reference.pinned:
        return next((release for release in releases if release == reference.pinned), None)
    return max(
        (each for each in releases if each.major == reference.major and not each.is_prerelease and each not in yanked),
        default=None,
    )
