"""Calls: finding the function, and checking its arguments, their number when parsing and their kinds when running."""

import ast
from collections.abc import Iterator, Sequence

from .access import elements, whole
from .decimals import Exact
from .errors import Fault, amount_advice, counted, kind, near_miss, quote
from .frame import Code, Frame, Value
from .library import FUNCTIONS, METHODS
from .library.signatures import Function, Parameter


def find(node: ast.Call) -> tuple[Function, list[ast.expr]]:
    """Return what is called and its positional arguments, of which a method's owner is the first."""
    match node.func:
        case ast.Name(id=name):
            if name in FUNCTIONS:
                return FUNCTIONS[name], node.args
            if name in METHODS:
                raise Fault(f"{name} is a method, not a function. Write value.{name}(...).")
            remedy = near_miss(name, FUNCTIONS, "The reference of expressions lists them all.")
            raise Fault(f"there is no function {quote(name)}. {remedy}")
        case ast.Attribute(value=owner, attr=name):
            if name in METHODS:
                return METHODS[name], [owner, *node.args]
            if name in FUNCTIONS:
                raise Fault(f"{name} is a function, not a method. Write {name}(...).")
            remedy = near_miss(name, METHODS, "The reference of expressions lists them all.")
            raise Fault(f"there is no method {quote(name)}. {remedy}")
    raise Fault("only functions and methods can be called, by their names. Check for a missing operator.")


def call_of(function: Function, positional: Sequence[Code], named: Sequence[tuple[str, Code]]) -> Code:
    parameters = _bind(function, len(positional), [name for name, _ in named])
    run = function.run
    arguments = [_checked(function, parameters[place], code) for place, code in enumerate(positional)]
    options = {name: _checked(function, function.named[name], code) for name, code in named}
    if options:
        return lambda frame: run(
            frame, *[each(frame) for each in arguments], **{name: each(frame) for name, each in options.items()}
        )
    if len(arguments) == 1:
        (only,) = arguments
        return lambda frame: run(frame, only(frame))
    return lambda frame: run(frame, *[each(frame) for each in arguments])


def _bind(function: Function, count: int, names: Sequence[str]) -> list[Parameter]:
    """Return the parameter of each positional argument."""
    usage = f"Write {function.usage}."
    parameters = list(function.positional[:count])
    if count > len(parameters):
        if function.rest is None:
            most = counted(len(parameters) - function.is_method, "unnamed argument")
            raise Fault(f"{function.name}() takes at most {most}, not {count - function.is_method}. {usage}")
        parameters += [function.rest] * (count - len(parameters))
    given = {parameter.name for parameter in parameters}
    for name in names:
        if name not in function.named:
            raise Fault(f"{function.name}() has no argument {quote(name)}. {near_miss(name, function.named, usage)}")
        if name in given:
            raise Fault(f"{function.name}() is given {quote(name)} twice. {usage}")
        given.add(name)
    for parameter in function.positional:
        if parameter.is_required and parameter.name not in given:
            raise Fault(f"{function.name}() needs {quote(parameter.name)}. {usage}")
    return parameters


def _checked(function: Function, parameter: Parameter, code: Code) -> Code:
    types = parameter.types
    if object in types:
        return code

    def check(frame: Frame) -> Value:
        value = code(frame)
        return value if isinstance(value, types) else _convert(frame, function, parameter, value)

    return check


def _convert(frame: Frame, function: Function, parameter: Parameter, value: Value) -> Value:
    frame.budget.spend(6)
    if parameter.takes_elements and isinstance(value, str | dict):
        return elements(frame.budget, value)
    if isinstance(value, Iterator):
        return value
    if isinstance(value, Exact) and float in parameter.types:
        return float(value.fraction)
    if isinstance(value, float | Exact) and int in parameter.types:
        return whole(value, f"'{parameter.name}' of {function.name}()")
    if value is None:
        remedy = "Check for null first."
    elif isinstance(value, str) and int in parameter.types:
        remedy = f"Convert it with parse_number().{amount_advice(value)}"
    elif isinstance(value, int | float | Exact) and str in parameter.types:
        remedy = "Convert it with str()."
    else:
        remedy = f"Write {function.usage}."
    if function.is_method and parameter is function.positional[0]:
        raise Fault(f"{function.name}() works on {parameter.expected}, not on {kind(value)}. {remedy}")
    raise Fault(f"'{parameter.name}' of {function.name}() must be {parameter.expected}, not {kind(value)}. {remedy}")
