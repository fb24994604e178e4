"""Every function and method of the language, by name."""

from collections.abc import Mapping
from types import MappingProxyType

from . import business_days, dates, lists, numbers, objects, sort, text
from .signatures import Function

_ALL = tuple(
    each for module in (numbers, lists, sort, objects, text, dates, business_days) for each in module.DEFINITIONS
)

FUNCTIONS: Mapping[str, Function] = MappingProxyType({each.name: each for each in _ALL if not each.is_method})
METHODS: Mapping[str, Function] = MappingProxyType({each.name: each for each in _ALL if each.is_method})
