"""Platforms and versions of Python, spelt as capabilities, demands and bundles spell them."""

import platform
import sys
import sysconfig

from spider_sdk.contracts.manifest import Manifest

_ARCHITECTURES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "win32": "x86"}


def platform_name(system: str, machine: str) -> str:
    return f"{system}-{_ARCHITECTURES.get(machine, machine)}"


def this_platform() -> str:
    # The interpreter's architecture, not the machine's: it decides which wheels can be installed.
    machine = sysconfig.get_platform().rpartition("-")[2].replace("universal2", platform.machine())
    return platform_name({"win32": "win", "darwin": "osx"}.get(sys.platform, sys.platform), machine)


def this_python() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def bundled_for_here(manifest: Manifest) -> list[str] | None:
    """Return the wheels that the release carries for this machine, or None if it is a bundle for others only."""
    found = [
        each.wheels for each in manifest.bundle if (each.platform, each.python) == (this_platform(), this_python())
    ]
    if found:
        return found[0]
    return None if manifest.bundle else []


def not_for_here(manifest: Manifest) -> str:
    targets = ", ".join(f"{each.platform} with Python {each.python}" for each in manifest.bundle)
    return (
        f"{manifest.name} {manifest.version} is a bundle for {targets}, "
        f"but this is {this_platform()} with Python {this_python()}."
    )
