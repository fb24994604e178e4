"""The types of a process's values: warnings where one may not fit its use, and the keys that the designer offers."""

from .analysis import check_types
from .completion import Completions, Dot, complete

__all__ = ["Completions", "Dot", "check_types", "complete"]
