"""A program that prints the settings, commands, and names of SDK and client, of the Spider that is installed, as JSON.

It runs on the last release too, so it finds things without knowing where they are kept.
"""

import dis
import importlib.util
import inspect
import json
from pathlib import Path

import click
from pydantic_settings import BaseSettings

import spider_cli

SDK_MODULES = ("spider_sdk", "spider_sdk.hooks", "spider_sdk.testing")


class Surface:
    """`offers` has a line for each thing that users may rely on. `requires` has what they must give, by place."""

    def __init__(self):
        self.offers, self.requires = set(), {}

    def takes(self, place, name, required):
        self.offers.add(f"{place} takes {name}")
        self.requires.setdefault(place, []).extend([name] if required else [])

    def add_place(self, place):
        self.offers.add(place)
        self.requires.setdefault(place, [])


def settings():
    surface, root = Surface(), Path(spider_cli.__file__).parents[1]
    for package in ("spider_agent", "spider_cli", "spider_coordinator"):
        for path in (root / package).rglob("settings.py"):
            importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    kinds = BaseSettings.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
        place = kind.__module__.partition(".")[0]
        for name, field in kind.model_fields.items():
            surface.takes(place, kind.model_config["env_prefix"] + name.upper(), field.is_required())
    return surface


def commands():
    surface, found = Surface(), [("spider", spider_cli.spider)]
    for place, command in found:
        surface.add_place(place)
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        for each in command.params:
            names = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts + each.secondary_opts
            for name in names:
                surface.takes(place, name, each.required and name == max(names, key=len))
                values = [f"={choice}" for choice in getattr(each.type, "choices", ())]
                values += [" with no value"] if getattr(each, "is_flag", False) else []
                values += [" repeatedly"] if each.multiple or each.nargs == -1 else []
                values += [f" from {each.envvar}"] if each.envvar else []
                surface.offers.update(f"{place} takes {name}{value}" for value in values)
        if isinstance(command, click.Group):
            context = click.Context(command)
            found += [
                (f"{place} {name}", command.get_command(context, name)) for name in command.list_commands(context)
            ]
    return surface


def sdk():
    surface = Surface()
    client = ["spider_client"] if importlib.util.find_spec("spider_client") else []
    for module in map(importlib.import_module, [*SDK_MODULES, *client]):
        for name in module.__all__:
            place, value = f"{module.__name__}.{name}", getattr(module, name)
            _add_signature(surface, place, value)
            for base in value.__mro__ if inspect.isclass(value) else ():
                if base.__module__.startswith(("spider_sdk", "spider_client")):
                    for member in {*vars(base), *inspect.get_annotations(base), *_set_when_made(base)}:
                        if not member.startswith("_"):
                            _add_signature(surface, f"{place}.{member}", getattr(value, member, None))
    return surface


def _set_when_made(kind):
    steps = dis.get_instructions(kind.__init__) if inspect.isfunction(kind.__init__) else ()
    return [step.argval for step in steps if step.opname == "STORE_ATTR"]


def _add_signature(surface, place, value):
    surface.add_place(place)
    function = value.__init__ if inspect.isclass(value) else value
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            surface.takes(place, each.name, each.default is each.empty)
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            surface.offers.add(f"{place} takes {each.name} at position {position}")


if __name__ == "__main__":
    print(json.dumps({part.__name__: vars(part()) for part in (settings, commands, sdk)}, default=sorted))
