"""The state of one evaluation, which is passed to each compiled expression."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from .budget import Budget

# A JSON value. What kind it is can only be checked while running.
Value: TypeAlias = Any


@dataclass(slots=True)
class Frame:
    variables: Mapping[str, Value]
    budget: Budget
    now: datetime
    slots: dict[int, Value]  # the variables of comprehensions, numbered when compiling


Code: TypeAlias = Callable[[Frame], Value]
