"""How a Python function becomes one of the language: its annotations say what each argument may be.

`Sequence` stands for anything with items (a list, the keys of an object, the characters of a text) and arrives as a
list. `Iterable` is the same, but a generator stays lazy. `float` is any number, and `int` a whole one.
A decimal arrives as one of those, unless the annotation has `Exact`.
"""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType, NoneType, UnionType
from typing import Any, get_args, get_origin

from ..decimals import Exact
from ..frame import Value

_KINDS: Mapping[object, tuple[tuple[type, ...], str]] = MappingProxyType(
    {
        Any: ((object,), "anything"),
        str: ((str,), "text"),
        int: ((int,), "a whole number"),
        float: ((int, float), "a number"),
        Exact: ((Exact,), "a decimal"),
        bool: ((bool,), "true or false"),
        list: ((list,), "a list"),
        Sequence: ((list,), "a list"),
        Iterable: ((list,), "a list"),
        dict: ((dict,), "an object"),
        NoneType: ((NoneType,), "null"),
    }
)


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    types: tuple[type, ...]
    expected: str
    takes_elements: bool
    is_required: bool


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    run: Callable[..., Value]
    work: int  # what any call costs; the function pays the rest itself
    usage: str
    positional: tuple[Parameter, ...]
    rest: Parameter | None
    named: Mapping[str, Parameter]
    is_method: bool
    is_lazy: bool


def define(run: Callable[..., Value], work: int = 4, *, name: str = "", is_method: bool = False) -> Function:
    """Describe `run`, which takes the frame first. Its name is the function's, less a trailing underscore."""
    name = name or run.__name__.rstrip("_")
    declared = list(inspect.signature(run).parameters.values())[1:]
    shown = [_shown(each) for each in declared]
    parameters = [(each.kind, _parameter(each)) for each in declared]
    return Function(
        name=name,
        run=run,
        work=work,
        usage=f"{shown[0]}.{name}({', '.join(shown[1:])})" if is_method else f"{name}({', '.join(shown)})",
        positional=tuple(each for how, each in parameters if how is inspect.Parameter.POSITIONAL_OR_KEYWORD),
        rest=next((each for how, each in parameters if how is inspect.Parameter.VAR_POSITIONAL), None),
        named=MappingProxyType(
            {each.name: each for how, each in parameters[is_method:] if how is not inspect.Parameter.VAR_POSITIONAL}
        ),
        is_method=is_method,
        is_lazy=any(get_origin(each.annotation) is Iterable for each in declared),
    )


def _parameter(declared: inspect.Parameter) -> Parameter:
    annotation = declared.annotation
    options = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    kinds = [get_origin(option) or option for option in options]
    return Parameter(
        name=declared.name,
        types=tuple(each for kind in kinds for each in _KINDS[kind][0]),
        expected=" or ".join(_KINDS[kind][1] for kind in kinds if kind not in (NoneType, Exact)),
        takes_elements=Sequence in kinds or Iterable in kinds,
        is_required=declared.default is inspect.Parameter.empty,
    )


def _shown(declared: inspect.Parameter) -> str:
    if declared.kind is inspect.Parameter.VAR_POSITIONAL:
        return "..."
    if declared.default is inspect.Parameter.empty:
        return declared.name
    return f"{declared.name}={'...' if declared.default is ... else json.dumps(declared.default)}"
