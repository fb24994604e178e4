"""The type of one expression, and what is wrong in it."""

import ast
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from spider_coordinator.language.expressions.calls import find
from spider_coordinator.language.expressions.syntax import LITERALS
from spider_coordinator.language.types import access, calls, functions, guards, model, operators
from spider_coordinator.language.types.meeting import meet
from spider_coordinator.language.types.model import BOOLEAN, NO_KIND, TEXT, TEXTS, UNKNOWN, Kind, Type, union
from spider_coordinator.language.types.operands import Operand, Report, require
from spider_coordinator.language.types.state import State
from spider_coordinator.language.types.work import Work

_MOST_FLAG_DEPTH = 3


class Scope(Protocol):
    """The variables as they are seen from one place in a file."""

    def key_of(self, name: str) -> str:
        """Return the variable's key in a state, which tells it from others of that name."""

    def is_written_meanwhile(self, key: str) -> bool:
        """Whether another branch has had time to write it."""

    def why_unset(self, name: str, is_certain: bool) -> str: ...


class Outcomes(NamedTuple):
    type: Type
    if_true: State
    if_false: State


class Inference:
    def __init__(self, scope: Scope, work: Work, report: Report, flag_depth: int = 0) -> None:
        self._scope, self._work, self._report, self._flag_depth = scope, work, report, flag_depth
        self._locals: dict[str, str] = {}

    def operand(self, node: ast.expr, state: State) -> Operand:
        return Operand(self._work.on(self._type(node, state)), node)

    def test(self, node: ast.expr, state: State) -> Outcomes:
        """Return its type, with what is known once it has counted as true, or as false."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            _, if_false, if_true = self.test(node.operand, state)
            return Outcomes(BOOLEAN, if_true, if_false)
        if isinstance(node, ast.BoolOp):
            result, if_true, if_false = self._either(node, state)
        else:
            result = self._work.on(self._type(node, state))
            if_true, if_false = self._revealed(node, state)
        keys, condition = self._keys_read(node, state), ast.dump(node)
        return Outcomes(
            result, if_true.tested(keys, (condition, True), state), if_false.tested(keys, (condition, False), state)
        )

    def _keys_read(self, node: ast.expr, state: State) -> set[str]:
        """Return the variables that it reads, and those that they were computed from."""
        parts = list(ast.walk(node))
        keys = newest = {self._key_of(each.id) for each in parts if isinstance(each, ast.Name)}
        for _ in range(_MOST_FLAG_DEPTH):
            newest = {source for key in newest if (each := state.get(key)) for source in each.write.sources} - keys
            keys = keys | newest
        self._work.spend(len(parts) // 2 + 2 * len(keys))
        return keys

    def _revealed(self, node: ast.expr, state: State) -> tuple[State, State]:
        flag = state.get(self._key_of(node.id)) if isinstance(node, ast.Name) else None
        if flag and flag.write.expression and self._flag_depth < _MOST_FLAG_DEPTH:
            # Testing a flag is as good as testing what it was set to.
            silent = Inference(self._scope, self._work, lambda _: None, self._flag_depth + 1)
            return silent.test(flag.write.expression, state)[1:]
        return guards.outcomes(node, state, self._key_of, self._work)

    def _either(self, node: ast.BoolOp, state: State) -> Outcomes:
        is_or, results, decided = isinstance(node.op, ast.Or), [], []
        for operand in node.values:
            result, if_true, if_false = self.test(operand, state)
            if operand is not node.values[-1]:
                result = result.without(Kind.NULL) if is_or else _when_false(result)
            results.append(result)
            decided.append(if_true if is_or else if_false)
            state = if_false if is_or else if_true
        early = meet(decided, self._work) or state
        return Outcomes(union(results), *((early, state) if is_or else (state, early)))

    def _type(self, node: ast.expr, state: State) -> Type:
        report = self._report
        self._work.spend(1)
        match node:
            case ast.Name(id=name):
                return model.of_scalar(LITERALS[name]) if name in LITERALS else self._variable(name, state)
            case ast.Constant(value=value):
                return model.of_scalar(value)
            case ast.Attribute(value=owner, attr=name):
                # Taking a key goes through only the top of the owner's type.
                holder = self._type(owner, state)
                self._work.spend(len(holder.keys) // 16)
                return access.key_of(Operand(holder, owner), name, report)
            case ast.Subscript(value=owner, slice=ast.Slice(lower=lower, upper=upper, step=step)):
                bounds = [each for each in (lower, upper, step) if each]
                return access.slice_of(self.operand(owner, state), self._each(bounds, state), report)
            case ast.Subscript(value=owner, slice=index):
                return access.item_at(self.operand(owner, state), self.operand(index, state), report)
            case ast.BinOp(left=left, op=operator, right=right):
                return operators.binary(operator, self.operand(left, state), self.operand(right, state), report)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                self.operand(operand, state)
                return BOOLEAN
            case ast.UnaryOp(operand=operand):
                return operators.signed(self.operand(operand, state), report)
            case ast.BoolOp():
                return self._either(node, state).type
            case ast.IfExp(test=test, body=chosen, orelse=otherwise):
                _, if_true, if_false = self.test(test, state)
                return union([self.operand(chosen, if_true).type, self.operand(otherwise, if_false).type])
            case ast.Compare(left=first, ops=comparisons, comparators=others):
                sides = self._each([first, *others], state)
                for comparison, one, other in zip(comparisons, sides, sides[1:], strict=False):
                    operators.compare(comparison, one, other, report)
                return BOOLEAN
            case ast.Call(keywords=keywords):
                function, arguments = find(node)
                unnamed = self._each(arguments, state)
                named = {str(each.arg): self.operand(each.value, state) for each in keywords}
                result = calls.call(function, unnamed, named, report)
                # A default of null is for an empty list, which a condition on the list may have ruled out.
                may_be_guarded = function.name != "get" and Kind.NULL in result.kinds
                is_guarded = may_be_guarded and state.has_tested(self._keys_read(node, state))
                return result.without(Kind.NULL) if is_guarded else result
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return model.list_with([each.type for each in self._each(items, state)])
            case ast.Dict():
                return self._object(node, state)
            case ast.ListComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node, state)
            case ast.JoinedStr(values=pieces):
                self._each(pieces, state)
                return TEXT
            case ast.FormattedValue(value=inner, conversion=conversion, format_spec=specification):
                shown, parts = self.operand(inner, state), self._each(getattr(specification, "values", ()), state)
                if len(parts) == 1 and conversion == -1:
                    functions.check_format(shown, parts[0].constant, report)
                return TEXT
        return UNKNOWN

    def _each(self, nodes: Sequence[ast.expr], state: State) -> list[Operand]:
        return [self.operand(node, state) for node in nodes]

    def _key_of(self, name: str) -> str:
        return self._locals.get(name) or self._scope.key_of(name)

    def _variable(self, name: str, state: State) -> Type:
        if self._scope.is_written_meanwhile(key := self._key_of(name)):
            return UNKNOWN
        found, variable = state.type_of(key), state.get(key)
        self._work.spend(variable.clue_count // 8 if variable else 0)
        if Kind.UNSET in found.kinds:
            self._report(lambda: self._scope.why_unset(name, found.kinds == Kind.UNSET))
        return found.without(Kind.UNSET)

    def _object(self, node: ast.Dict, state: State) -> Type:
        made, listed = model.object_of({}), dict[str, Type]()
        for key, value in zip(node.keys, node.values, strict=True):
            name, part = key and self.operand(key, state), self.operand(value, state)
            if name and isinstance(name.constant, str):
                listed[name.constant] = part.type
                continue
            if name:
                require(name, TEXTS, "the keys of an object are text", self._report)
            else:
                require(part, Kind.OBJECT, "** takes an object", self._report)
            more = model.object_of({}, part.type) if name else part.type
            made, listed = self._work.on(operators.merged(operators.merged(made, model.object_of(listed)), more)), {}
        return operators.merged(made, model.object_of(listed))

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp | ast.DictComp, state: State) -> Type:
        outer, self._locals, is_filled = self._locals, dict(self._locals), True
        for loop in node.generators:
            source = self.operand(loop.iter, state)
            state = self._bind(loop.target, access.gone_through(source, self._report), state)
            is_filled = is_filled and source.type.is_filled and not loop.ifs
            for condition in loop.ifs:
                state = self.test(condition, state).if_true
        if isinstance(node, ast.DictComp):
            require(self.operand(node.key, state), TEXTS, "the keys of an object are text", self._report)
            made = model.object_of({}, self.operand(node.value, state).type)
        else:
            made = model.list_of(self.operand(node.elt, state).type, is_filled)
        self._locals = outer
        return made

    def _bind(self, target: ast.expr, item: Type, state: State) -> State:
        if isinstance(target, ast.Name):
            self._locals[target.id] = key = f"{target.id} in {id(target)}"
            return state.write(key, item)
        for position, each in enumerate(getattr(target, "elts", ())):
            state = self._bind(each, self._work.on(access.part_at(item, position)), state)
        return state


def _when_false(value: Type) -> Type:
    """An amount's text is never empty, and nor is an object with a key that it must have."""
    has_key = any(Kind.UNSET not in part.kinds for part in value.keys.values())
    return value.without(Kind.AMOUNT | (Kind.OBJECT if has_key else NO_KIND))
