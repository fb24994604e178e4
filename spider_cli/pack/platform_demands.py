"""Which agents can install a package, and the demands that say so."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.version import Version

from spider_agent.environments.platforms import platform_name
from spider_sdk.about import LOWEST_PYTHON
from spider_sdk.contracts.demands import Demand, Demands, Source, Test
from spider_sdk.contracts.manifest import Description

PLATFORM_KEY, PYTHON_KEY = "agent.rid", "python.version"
# Ranges of versions are compared by trying these, which stand for every Python that an agent can have.
MINORS = range(Version(LOWEST_PYTHON).minor, 40)
_PATCHES = range(30)


class NotInstallable(Exception):
    """No agent could run it. The text continues a sentence that starts with the module's name."""


@dataclass(frozen=True)
class Reach:
    """The platforms and versions of Python that a package installs on. An empty field allows any."""

    platforms: tuple[str, ...] = ()
    python: str = ""

    @classmethod
    def of_wheel(cls, tags: Collection[Tag], requires_python: str) -> Self:
        minors = [minor for minor in MINORS if any(_fits(tag, minor) for tag in tags)]
        built_for = ", ".join(sorted({tag.interpreter for tag in tags}))
        if not minors:
            raise NotInstallable(f"is built for {built_for}, but Spider needs CPython {LOWEST_PYTHON} or later.")
        if not _allowed(requires_python):
            raise NotInstallable(f"requires Python {requires_python}, but Spider needs {LOWEST_PYTHON} or later.")
        pure = any(tag.platform == "any" for tag in tags)
        platforms = () if pure else sorted({name for tag in tags for name in _platforms(tag.platform)})
        reach = cls(tuple(platforms), _both(requires_python, _range_of(minors)))
        if not reach.lowest_python:
            raise NotInstallable(f"requires Python {requires_python}, but is built for {built_for}.")
        return reach

    @property
    def lowest_python(self) -> str:
        return next((each.removesuffix(".0") for each in _allowed(self.python)), "")

    def first_python(self, minor: str) -> str | None:
        """Return the lowest version that it allows within a minor such as `3.12`."""
        return next(iter(_allowed(f"{self.python},=={minor}.*")), None)

    def includes(self, platform: str, python: str) -> bool:
        return platform in (self.platforms or [platform]) and SpecifierSet(self.python).contains(python, True)

    def only(self, platforms: Iterable[str], pythons: Iterable[str]) -> "Reach":
        """Narrow it to these platforms and versions such as `3.12`, all of which it must include."""
        minors = sorted(Version(each).minor for each in pythons)
        return Reach(tuple(sorted(platforms)), _both(self.python, _range_of(minors)))

    def __str__(self) -> str:
        return " with ".join(filter(None, [" or ".join(self.platforms), self.python and f"Python {self.python}"]))

    def added_to(self, description: Description) -> Demands:
        """Return the module's demands, narrowed to the agents that can install it."""
        demands = dict(description.demands)
        derived = {PLATFORM_KEY: Test(one_of=self.platforms)} if self.platforms else {}
        if self.python:
            derived[PYTHON_KEY] = Test(version=self.python)
        for key, test in derived.items():
            own = demands.get(key)
            values = [own, *(each.demands.get(key) for each in description.callables.values())]
            clashes: list[str | Test | None] = [
                value for value in values if isinstance(value, str) and not test.passes(value)
            ]
            if not isinstance(own, str):  # an exact value stays, being narrower than any test
                demands[key] = _both_tests(own, test) if own else test
                if not demands[key]:
                    clashes.append(own)
            if clashes:
                raise NotInstallable(f"demands {Demand(key, clashes[0], Source.MODULE)}, but installs only on {self}.")
        return demands


def _both_tests(own: Test, derived: Test) -> Test | None:
    """Combine two tests, or return None if no value passes both."""
    if derived.one_of:
        values = tuple(filter(own.passes, derived.one_of))
        return own.model_copy(update={"one_of": values}) if values else None
    both = own.model_copy(update={"version": ",".join(filter(None, (own.version, derived.version)))})
    return both if any(map(both.passes, own.one_of or _allowed(both.version or ""))) else None


def _allowed(versions: str) -> list[str]:
    return list(SpecifierSet(versions).filter(f"3.{minor}.{patch}" for minor in MINORS for patch in _PATCHES))


def _both(one: str, other: str) -> str:
    """Intersect two ranges. Drop the parts that exclude no agent, since an empty pool would seem not to meet them."""
    parts = sorted({str(part) for part in SpecifierSet(f"{one},{other}")}, reverse=True)
    allowed = _allowed(",".join(parts))
    for part in list(parts) if allowed else ():
        if _allowed(",".join(other for other in parts if other != part)) == allowed:
            parts.remove(part)
    return ",".join(parts)


def _range_of(minors: list[int]) -> str:
    lowest, highest = minors[0], minors[-1]
    if lowest == highest:
        return f"==3.{lowest}.*"
    gaps = [f"!=3.{minor}.*" for minor in range(lowest, highest) if minor not in minors]
    return ",".join([f">=3.{lowest}", *gaps, f"<3.{highest + 1}"])


def _fits(tag: Tag, minor: int) -> bool:
    if not (match := re.fullmatch(r"(py|cp)3(\d*)", tag.interpreter)):
        return False
    if match[1] == "py" or tag.abi.startswith("abi3") or not match[2]:
        return minor >= int(match[2] or 0)
    return minor == int(match[2])


def _platforms(tag: str) -> list[str]:
    if tag == "win32":
        return ["win-x86"]
    if not (match := re.fullmatch(r"(?:many|musl)?(linux|win|macosx)\d*(?:_\d+_\d+)?_(.+)", tag)):
        return [tag]
    machines = {"universal2": ["x86_64", "arm64"], "intel": ["x86_64"], "universal": ["x86_64"]}
    return [platform_name(match[1].replace("macosx", "osx"), each) for each in machines.get(match[2], [match[2]])]
