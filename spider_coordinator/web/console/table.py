"""All pages and dialogs."""

import importlib
import pkgutil

from spider_coordinator.web.console import pages
from spider_coordinator.web.console.routing import Page


def all_pages() -> list[Page]:
    modules = (
        importlib.import_module(f"{pages.__name__}.{each.name}") for each in pkgutil.iter_modules(pages.__path__)
    )
    values = (value for module in modules for value in vars(module).values())
    return [
        each for value in values for each in (value if isinstance(value, tuple) else [value]) if isinstance(each, Page)
    ]
