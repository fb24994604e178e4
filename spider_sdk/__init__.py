"""What authors import to write an integration module."""

from spider_sdk._activity import Activity, Poll, Trigger
from spider_sdk._connection import Connection
from spider_sdk._context import Context
from spider_sdk._errors import ActivityError, ModuleError
from spider_sdk._file import File
from spider_sdk._module import Module
from spider_sdk._resources import Collection, Counter, Entry, Queue
from spider_sdk.about import VERSION as __version__  # noqa: N811

__all__ = [
    "Activity",
    "ActivityError",
    "Collection",
    "Connection",
    "Context",
    "Counter",
    "Entry",
    "File",
    "Module",
    "ModuleError",
    "Poll",
    "Queue",
    "Trigger",
    "__version__",
]
