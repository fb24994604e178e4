"""Puts what went wrong with a module in the terms of its author's project."""

import re
from pathlib import Path

_INSTALLED_FILE = re.compile(r'File "[^"\n]{0,1000}[/\\]site-packages[/\\]([^"\n]{1,1000})"')
_NOT_INSTALLED = re.compile(r"cannot be imported: ModuleNotFoundError: No module named '([\w.]+)'")


def with_source_paths(text: str, project: Path) -> str:
    """Make a traceback name the author's source files instead of their installed copies."""
    folder = project.parent if project.name == "pyproject.toml" else project

    def source(match: re.Match[str]) -> str:
        found = (path for path in (folder / "src" / match[1], folder / match[1]) if path.is_file())
        return f'File "{path}"' if (path := next(found, None)) else match[0]

    return _INSTALLED_FILE.sub(source, text)


def about_import(failure: str, project: Path) -> str:
    """Return advice on a failed import, since an author's own environment has libraries that the module's lacks."""
    if not (missing := _NOT_INSTALLED.search(failure)) or not project.is_dir():
        return ""
    top = missing[1].partition(".")[0]
    if any((folder / name).exists() for folder in (project / "src", project) for name in (top, f"{top}.py")):
        return ""
    if any(project.glob(f"src/*/{top}.py")):
        return f"\nImport a file beside this one with a dot: from . import {top}"
    return (
        f"\nA module has an environment of its own. If '{top}' is from a library, "
        f"list that under dependencies in {project / 'pyproject.toml'}."
    )


def what_was_meant(path: Path) -> str:
    """Suggest a project or a wheel near a path that is neither."""
    if wheels := sorted(path.glob("*.whl")):
        return f" Did you mean {wheels[-1]}?"
    nearby = [*(each.parent for each in sorted(path.glob("*/pyproject.toml"))), *path.resolve().parents]
    return next((f" Did you mean {folder}?" for folder in nearby if _is_module(folder / "pyproject.toml")), "")


def _is_module(file: Path) -> bool:
    return file.is_file() and b'entry-points."spider.modules"' in file.read_bytes()
