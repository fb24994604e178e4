"""What a condition reveals about the values that it reads: on which of its outcomes they are not null."""

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from spider_coordinator.language.expressions import Budget
from spider_coordinator.language.expressions.compiler import Compiler
from spider_coordinator.language.expressions.frame import Frame
from spider_coordinator.language.types.access import part_at
from spider_coordinator.language.types.model import ABSENT, NULL, UNKNOWN, Kind, Type
from spider_coordinator.language.types.state import State
from spider_coordinator.language.types.work import Work
from spider_coordinator.model.times import as_datetime

# A variable's name, and the keys that lead into its value. None stands for any item or key.
Path = tuple[str, tuple[str | None, ...]]
_TRIAL_WORK = 500


def outcomes(test: ast.expr, state: State, key_of: Callable[[str], str], work: Work) -> tuple[State, State]:
    """Return the states in which a condition without `and`, `or` or `not` at its top is true, and false."""
    states = {True: state, False: state}
    match test:
        case ast.Compare(left=ast.Constant(value=str(name)), ops=[ast.In() | ast.NotIn() as how], comparators=[owner]):
            if path := _path(owner, {}):
                key, outcome = key_of(path[0]), isinstance(how, ast.In)
                found = _changed(work.on(_own_type(state, key)), (*path[1], name), Kind.UNSET)
                states[outcome] = state.narrow(key, found)
    for (name, steps), is_optional in dict(_paths(test, {})).items():
        key = key_of(name)
        work.spend(len(steps))
        absent = _at(work.on(state.type_of(key)), steps).kinds & (ABSENT if is_optional else Kind.NULL)
        if absent:
            outcome = _outcome_for_null(test, name, steps, work)
            other = states[not outcome]
            states[not outcome] = other.narrow(key, _changed(_own_type(other, key), steps, absent))
            if not steps and _is_test_for_null(test):
                states[outcome] = states[outcome].narrow(key, NULL.plus(_own_type(state, key).kinds & Kind.UNSET))
    return states[True], states[False]


def _own_type(state: State, key: str) -> Type:
    """It keeps the doubts that only hold off for now."""
    variable = state.get(key)
    return variable.type if variable else UNKNOWN


def _is_test_for_null(test: ast.expr) -> bool:
    match test:
        case ast.Compare(left=ast.Name(), ops=[ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq()], comparators=[right]):
            return ast.unparse(right) in ("null", "None")
    return False


def _outcome_for_null(test: ast.expr, name: str, steps: tuple[str | None, ...], work: Work) -> bool:
    """Try the condition with null at that path. If it needs more than that, null is taken not to match."""
    value: Any = None
    for step in reversed(steps):
        value = [value] if step is None else {step: value}
    compiler, budget = Compiler(), Budget(work=_TRIAL_WORK, memory_bytes=100 * _TRIAL_WORK)
    try:
        return bool(compiler.code(test)(Frame({name: value}, budget, as_datetime(0), {})))
    except Exception:
        return isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotEq | ast.NotIn | ast.IsNot)
    finally:
        work.spend(compiler.work + budget.work_spent // 10)


def _paths(node: ast.AST, items: Mapping[str, Path]) -> Iterator[tuple[Path, bool]]:
    """Yield each path that is read, and whether by get(). `items` has what the variables of comprehensions are."""
    for loop in getattr(node, "generators", ()):
        if isinstance(loop.target, ast.Name) and (source := _path(loop.iter, items)):
            items = {**items, loop.target.id: (source[0], (*source[1], None))}
    if path := _path(node, items):
        yield path, isinstance(node, ast.Call)
    match node:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], left=ast.Name(id="null") | ast.Constant(value=None)):
            if source := _path(node.comparators[0], items):
                yield (source[0], (*source[1], None)), False
        case ast.Call(func=ast.Name(id="all"), args=[whole]) if source := _path(whole, items):
            yield (source[0], (*source[1], None)), False
    for child in _parts(node):
        yield from _paths(child, items)


def _parts(node: ast.AST) -> list[ast.AST]:
    """The name of what is called is not a variable or a key."""
    if isinstance(node, ast.Call):
        return [*([node.func.value] if isinstance(node.func, ast.Attribute) else []), *node.args, *node.keywords]
    return list(ast.iter_child_nodes(node))


def _path(node: ast.AST, items: Mapping[str, Path]) -> Path | None:
    step: object
    match node:
        case ast.Name(id=name):
            return items.get(name, (name, ()))
        case ast.Attribute(value=owner, attr=attribute):
            step = attribute
        case (
            ast.Subscript(value=owner, slice=index)
            | ast.Call(func=ast.Name(id="get"), args=[owner, index, *_])
            | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[index, *_])
        ) if not isinstance(index, ast.Slice):
            step = index.value if isinstance(index, ast.Constant) else None
        case _:
            return None
    path = _path(owner, items)
    return path and (path[0], (*path[1], step if isinstance(step, str) else None))


def _at(whole: Type, steps: tuple[str | None, ...]) -> Type:
    for step in steps:
        if step is None:
            whole = part_at(whole, None)
        elif Kind.OBJECT in whole.kinds:
            whole = whole.keys.get(step) or whole.others.plus(Kind.UNSET)
        else:
            return UNKNOWN
    return whole


def _changed(whole: Type, steps: tuple[str | None, ...], gone: Kind) -> Type:
    """Return the type without those kinds at the path. What holds for one item is taken to hold for all."""
    if not steps:
        return whole.without(gone)
    step, rest = steps[0], steps[1:]
    if step is None:
        return whole.with_parts(lambda part: _changed(part, rest, gone))
    if Kind.OBJECT not in whole.kinds:
        return whole
    part = whole.keys.get(step) or (whole.others if whole.others.kinds else UNKNOWN)
    return replace(whole, keys={**whole.keys, step: _changed(part, rest, gone)})
