"""The option --environment of the commands that change what one environment runs."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def one_environment(help: str, required: bool = False) -> Callable[[Command], Command]:
    return click.option("-e", "--environment", multiple=True, callback=_only, required=required, help=help)


def _only(_context: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> str | None:
    """A module's commands take several. Here click would keep the last, and drop the others without a word."""
    if len(set(names)) > 1:
        raise click.BadParameter("this command takes one environment. Run it once for each.")
    return names[0] if names else None
