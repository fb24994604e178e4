"""Finds modules through their entry points, and describes them."""

import importlib_metadata

from spider_sdk._activity import Activity, Trigger
from spider_sdk._errors import ModuleError
from spider_sdk._module import Module
from spider_sdk.about import VERSION
from spider_sdk.contracts.demands import SDK_KEY
from spider_sdk.contracts.manifest import ENTRY_POINT_GROUP, ConnectionKind, Description
from spider_sdk.contracts.plugins import Plugins, contained
from spider_sdk.hooks import WorkerHooks


class LoadedModule:
    """A module together with the plugins of its environment."""

    def __init__(self, name: str, module: Module) -> None:
        self.name = name
        self.module = module
        self.plugins = Plugins(WorkerHooks)
        self.plugins.register(f"module {name}", module)
        self.plugins.load("spider.worker")
        self.activities: dict[str, Activity] = {}  # the triggers too
        for hook in ("spider_activities", "spider_triggers"):
            for plugin, activities in self.plugins.call(hook):
                with contained(plugin, f"in {hook}"):
                    for activity in activities:
                        if not isinstance(activity, Activity):
                            raise ModuleError(f"{activity!r} must be wrapped in Activity(...) or Trigger(...)")
                        if self.activities.setdefault(activity.name, activity) is not activity:
                            raise ModuleError(f"there is already an activity '{activity.name}'")

    def describe(self) -> Description:
        module = self.module
        if module._sdk and not module._sdk.passes(VERSION):
            raise ModuleError(f"The module declares sdk='{module._sdk.version}', which excludes this SDK, {VERSION}.")
        if not self.activities:
            raise ModuleError("The module has no activities. Declare one with @module.activity.")
        kinds: dict[str, ConnectionKind] = {}
        for kind, described in (pair for each in self.activities.values() for pair in each._connection_kinds()):
            if kinds.setdefault(kind, described).settings != described.settings:
                raise ModuleError(f"Two connections with different settings have the kind '{kind}'.")
        triggers = {name: each._describe() for name, each in self.activities.items() if isinstance(each, Trigger)}
        return Description(
            name=self.name,
            title=module.title or self.name,
            description=module.description or "",
            icon=module.icon,
            categories=module.categories,
            sdk_version=VERSION,
            demands=module._demands | {SDK_KEY: module._sdk or VERSION},
            activities={name: each._describe() for name, each in self.activities.items() if name not in triggers},
            triggers=triggers,
            connections=kinds,
        )


def load_module(name: str, version: str | None = None) -> LoadedModule:
    """Import the module that has this entry point."""
    entry_points = list(importlib_metadata.entry_points(group=ENTRY_POINT_GROUP, name=name))
    if not entry_points:
        raise ModuleError(f"No package here has the entry point '{name}' in the group '{ENTRY_POINT_GROUP}'.")
    entry_point = max(entry_points, key=lambda each: each.dist is not None and each.dist.version == version)
    module = entry_point.load()
    if not isinstance(module, Module):
        raise ModuleError(
            f"The entry point {name} = '{entry_point.value}' names a {type(module).__name__}, not a spider_sdk.Module. "
            f"Write it as '{entry_point.module}:module'."
        )
    return LoadedModule(name, module)
