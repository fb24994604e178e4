"""Messages for common slips on the command line, where click's own name no remedy."""

import os
from pathlib import Path
from typing import Any

import click


class ModulePath(click.Path):
    """People give the module's name."""

    def __init__(self) -> None:
        super().__init__(exists=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not os.path.exists(value):  # noqa: PTH110 - Path raises for a name that is too long
            advice = "Give the path of the module's project folder, which is '.' from inside it, or of a wheel."
            self.fail(f"'{click.format_filename(value)}' does not exist. {advice}", param, ctx)
        return super().convert(value, param, ctx)


class TakesParameters(click.Command):
    """A command with `-p NAME=VALUE`. People leave out the `-p`."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if (extra := super().parse_args(ctx, args)) and not ctx.resilient_parsing:
            advice = "Put -p before each NAME=VALUE." if "=" in extra[0] else "Put a value with spaces in quotes."
            ctx.fail(f"Got unexpected extra argument ({click.format_filename(extra[0])}). {advice}")
        return extra
