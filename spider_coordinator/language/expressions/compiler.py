"""From a tree to closures. Whatever is not handled here is not in the language.

A part of an expression runs at most once per round of the comprehension around it. So its fixed work is added up
here and paid once a round, and only work that depends on the data is paid for by the operation itself.
"""

import ast
from collections.abc import Callable, Sequence
from typing import TypeVar

from . import closures, comprehensions
from .arithmetic import MAX_DIGITS, OPERATORS, too_large
from .calls import call_of, find
from .comparisons import COMPARISONS
from .comprehensions import Clause, Rounds, Target
from .errors import Fault, quote
from .format_specs import read_specification
from .frame import Code
from .syntax import LITERALS, has_surrogate, is_literal, unsupported

_MAX_DEPTH = 150
_Body = TypeVar("_Body")


class Compiler:
    """Compiles one expression, and then knows the variables that it reads, its fixed work, and if it has decimals."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.keys: set[tuple[str, str]] = set()
        self.work = 0
        self.makes_decimals = False
        self._scope: dict[str, int] = {}
        self._slots = 0
        self._depth = 0

    def code(self, node: ast.expr) -> Code:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise RecursionError
        self.work += 1
        code = self._dispatch(node)
        self._depth -= 1
        return code

    def _dispatch(self, node: ast.expr) -> Code:
        match node:
            case ast.Name(id=name):
                return self._name(name)
            case ast.Attribute(value=owner, attr=name):
                self._note_key(owner, name)
                return closures.key(self.code(owner), name)
            case ast.Constant():
                return _constant(node)
            case ast.Subscript(value=owner, slice=ast.Slice(lower=lower, upper=upper, step=step)):
                self.work += 12
                bounds = [self.code(bound or ast.Constant(None)) for bound in (lower, upper, step)]
                return closures.part(self.code(owner), bounds)
            case ast.Subscript(value=owner, slice=position):
                self.work += 2
                self._note_key(owner, position.value if isinstance(position, ast.Constant) else None)
                return closures.index(self.code(owner), self.code(position))
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in OPERATORS:
                apply, work = OPERATORS[type(operator)]
                self.work += work
                return closures.binary(apply, self.code(left), self.code(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return closures.negation(self.code(operand))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as operator, operand=operand):
                self.work += 2
                return closures.sign(self.code(operand), -1 if isinstance(operator, ast.USub) else 1)
            case ast.BoolOp(op=operator, values=operands):
                return closures.first_that_is(isinstance(operator, ast.Or), self._each(operands))
            case ast.IfExp(test=condition, body=chosen, orelse=otherwise):
                return closures.choice(self.code(condition), self.code(chosen), self.code(otherwise))
            case ast.Compare():
                return self._comparison(node)
            case ast.Call():
                return self._call(node)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                self.work += 4
                return closures.new_list(self._each(items))
            case ast.Dict(keys=keys, values=values):
                self.work += 3 + len(keys)
                names = [None if key is None else self.code(key) for key in keys]
                return closures.new_object(list(zip(names, self._each(values), strict=True)))
            case ast.ListComp(elt=element, generators=loops) | ast.GeneratorExp(elt=element, generators=loops):
                return comprehensions.list_of(*self._loops(loops, lambda: self.code(element)))
            case ast.DictComp(key=key, value=element, generators=loops):
                rounds, entry = self._loops(loops, lambda: self._each([key, element]))
                return comprehensions.object_of(rounds, *entry)
            case ast.JoinedStr(values=pieces):
                self.work += 5
                return closures.joined(self._each(pieces))
            case ast.FormattedValue():
                return self._field(node)
        raise unsupported(node)

    def _each(self, nodes: Sequence[ast.expr]) -> list[Code]:
        return [self.code(node) for node in nodes]

    def _note_key(self, owner: ast.expr, key: object) -> None:
        if isinstance(owner, ast.Name) and owner.id not in self._scope and isinstance(key, str):
            self.keys.add((owner.id, key))

    def _name(self, name: str) -> Code:
        if name in LITERALS:
            return closures.constant(LITERALS[name])
        if name in self._scope:
            return closures.slot(self._scope[name])
        self.names.add(name)
        return closures.variable(name)

    def _comparison(self, node: ast.Compare) -> Code:
        for operator, right in zip(node.ops, node.comparators, strict=True):
            if isinstance(operator, ast.Is | ast.IsNot) and not is_literal(right):
                raise Fault("'is' only goes before null, true or false. To compare other values, write ==.")
        self.work += 2 * len(node.ops)
        operators = [COMPARISONS[type(operator)] for operator in node.ops]
        return closures.chain(self.code(node.left), list(zip(operators, self._each(node.comparators), strict=True)))

    def _call(self, node: ast.Call) -> Code:
        function, arguments = find(node)
        self.makes_decimals |= function.name == "decimal"
        self.work += function.work + len(arguments) + 2 * len(node.keywords)
        match arguments:
            case [ast.GeneratorExp(elt=element, generators=loops)] if function.is_lazy:
                positional = [comprehensions.lazy_of(*self._loops(loops, lambda: self.code(element)))]
            case _:
                positional = self._each(arguments)
        named = []
        for each in node.keywords:
            if each.arg is None:
                raise Fault("** cannot unpack here. Name each argument.")
            named.append((each.arg, self.code(each.value)))
        return call_of(function, positional, named)

    def _field(self, node: ast.FormattedValue) -> Code:
        if node.conversion not in (-1, ord("s")):
            raise Fault("!r, !a and = are not supported in an f-string. Use to_json() to show text in quotes.")
        self.work += 2
        value = self.code(node.value)
        if node.conversion != -1:
            value = closures.field(value, closures.constant(""))
        match node.format_spec:
            case None:
                return closures.field(value, closures.constant(""))
            case ast.JoinedStr(values=[ast.Constant(value=str(specification))]) if not has_surrogate(specification):
                read_specification(specification)
                return closures.field(value, closures.constant(specification))
            case computed:
                return closures.field(value, self.code(computed))

    def _loops(self, loops: Sequence[ast.comprehension], body: Callable[[], _Body]) -> tuple[Rounds, _Body]:
        """Compile the clauses, and `body` where their variables are known."""
        outer_scope, self._scope = self._scope, dict(self._scope)
        clauses: list[Clause] = []
        works = []
        for loop in loops:
            if loop.is_async:
                raise Fault("async is not supported. Leave it out.")
            source = self.code(loop.iter)
            works.append(self.work + 8)
            # Each round is handed up through all the clauses before it.
            self.work = 2 + len(clauses)
            clauses.append(Clause(source, self._target(loop.target), tuple(self._each(loop.ifs))))
        compiled = body()
        works.append(self.work)
        self._scope, self.work = outer_scope, works[0]
        return comprehensions.rounds_of(clauses, works[1:]), compiled

    def _target(self, node: ast.expr) -> Target:
        if isinstance(node, ast.Tuple | ast.List):
            self.work += 4 + 2 * len(node.elts)
            return tuple(self._target(each) for each in node.elts)
        if not isinstance(node, ast.Name) or node.id in LITERALS:
            raise Fault(f"{quote(ast.unparse(node))} cannot follow 'for'. Use a name, or several with commas.")
        self._slots += 1
        self._scope[node.id] = self._slots
        return self._slots


def _constant(node: ast.Constant) -> Code:
    value = node.value
    if isinstance(value, str):
        if has_surrogate(value):
            raise Fault("it holds half of a surrogate pair. Write the character itself, or \\U and eight digits.")
    elif isinstance(value, int | float):
        if value == float("inf") or (isinstance(value, int) and value >= 10**MAX_DIGITS):
            raise too_large()
    elif value is not None:
        raise unsupported(node)
    return closures.constant(value)
