"""The files of a new module."""

import re
from pathlib import Path
from string import Template

from spider_cli.errors import Failure
from spider_coordinator.services.catalogue.bundled import bundled_names
from spider_sdk.about import LOWEST_PYTHON, VERSION

_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["uv_build>=0.10,<1"]  # any build backend works; this one needs no download
build-backend = "uv_build"

[project]
name = "spider-module-$name"
version = "1.0.0"  # nodes name the major: raise it when a change would break them
description = "$title activities for Spider"
requires-python = ">=$python"
dependencies = ["spider-automation"]  # add the libraries that it needs

[project.entry-points."spider.modules"]
$name = "$package:module"

[dependency-groups]
dev = ["mypy", "pytest", "ruff"]

[tool.pytest.ini_options]
pythonpath = ["src"]

[tool.mypy]
strict = true
files = ["src", "tests"]
mypy_path = "$$MYPY_CONFIG_FILE_DIR/src"

[tool.ruff]
line-length = 120
""",
    "README.md": """\
# $title

A module for Spider. Its activities are in `src/$package/__init__.py`.

In this folder, with Spider, pytest, ruff and mypy installed:

```sh
spider module call . greet -p name=Ada  # tries one activity
spider run process.yaml --module .      # runs a process
pytest                                  # with --spider-step, stops in each activity
ruff check
mypy
spider module check .                   # shows what the release offers
spider module publish . --activate      # needs a coordinator, such as `spider dev`
```

List the libraries that it needs under `dependencies` in `pyproject.toml`. Agents and the commands of `spider` install
them by themselves. For pytest and mypy, run `pip install -e .` after each change to the list.
""",
    "src/$package/__init__.py": '''\
"""$title activities for Spider."""

from typing import Annotated

from pydantic import BaseModel, Field
from spider_sdk import ActivityError, Context, Module

module = Module(
    title="$title",
    sdk="$sdk",  # the versions of the SDK that it runs on
)


class Greeting(BaseModel):
    text: str = Field(description="The greeting")


@module.activity(title="Greet someone")
def greet(
    ctx: Context,
    name: Annotated[str, Field(description="Whom to greet")],
) -> Greeting:
    """Make a greeting."""
    if not name.strip():
        raise ActivityError("There is nobody to greet")
    ctx.log.info("Greeting %s", name)
    return Greeting(text=f"Hello, {name}!")
''',
    "src/$package/py.typed": "",
    ".gitignore": "__pycache__/\n.venv/\ndist/\n",
    "tests/test_$snake.py": """\
import pytest
from spider_sdk.testing import ActivityFailed, run_activity

from $package import greet, module


def test_greets_by_name() -> None:
    result = run_activity(module, greet, {"name": "Ada"})
    assert result.outputs == {"text": "Hello, Ada!"}


def test_needs_somebody_to_greet() -> None:
    with pytest.raises(ActivityFailed, match="nobody"):
        run_activity(module, greet, {"name": " "})
""",
    "process.yaml": """\
process: $name
title: $title
parameters:
  name: {type: string, default: world}
nodes:
  - id: greet
    name: Greet
    activity: $name/greet@1
    inputs:
      name: "$${name}"
    outputs:
      greeting: text  # variable: output
  - id: tell
    name: Tell
    activity: spider/write_line@1
    inputs:
      text: "$${greeting}"
""",
}


def write_scaffold(folder: Path) -> str:
    """Return the module's name, which is the folder's."""
    name = folder.absolute().name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or len(name) > 60:
        raise Failure(f"'{name}' cannot be a module's name. Use ASCII letters, digits and '-', such as order-intake.")
    if name.lower() in ("spider", "null"):
        raise Failure(f"The name '{name}' is taken. Choose another.")
    if name.lower() in bundled_names():
        raise Failure(f"The name '{name}' is taken by a module that comes with Spider. Choose another.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Failure(f"{folder} already exists, and is left as it is.")
    major, minor = map(int, VERSION.split(".")[:2])
    snake = name.lower().replace("-", "_")
    values = {
        "name": name,
        "snake": snake,
        "package": f"spider_module_{snake}",
        "title": snake.replace("_", " ").capitalize(),
        "python": LOWEST_PYTHON,
        "sdk": f">={major}.{minor},<{major + 1}",
    }
    for path, text in _FILES.items():
        target = folder / Template(path).substitute(values)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(text).substitute(values), encoding="utf-8", newline="\n")
    return name
