"""From an expression's source to its tree, and the words for syntax that is not part of the language."""

import ast
import keyword
import re
from collections.abc import Mapping
from decimal import Decimal
from types import MappingProxyType

from .errors import Fault, quote, shorten

LITERALS: Mapping[str, bool | None] = MappingProxyType({"true": True, "false": False, "null": None})
RESERVED_NAMES: frozenset[str] = frozenset(keyword.kwlist) | frozenset(LITERALS)

_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTED = re.compile(r""""[^"]*+"|'[^']*+'""")
_FRACTION = re.compile(r"""(?<![\w."'])(?:[0-9][0-9_]*+\.?+|\.[0-9])[0-9_]*+(?:[eE][-+]?+[0-9]{1,9}+)?(?![\w."'])""")
_KEYWORD_KEY = re.compile(rf"\.({'|'.join(keyword.kwlist)})\b")
_NO_COMMAS = "A number has no commas, as in 1500.25, and a list has brackets, as in [1, 500]."
_HABITS = (
    (re.compile(r"&&|\|\||!(?!=)"), "Write and, or and not for &&, || and !."),
    (re.compile(r"\?"), "A choice is written: a if condition else b."),
    (re.compile(r"\$"), "Inside an expression, a variable needs no $."),
    (re.compile(r"[“”‘’„]"), "Use straight quotes."),
    (re.compile(r"[0-9],0[0-9]"), _NO_COMMAS),
    (re.compile(r"(?<![\w.])0[0-9]"), "A number cannot start with 0: put it in quotes if it is text."),
    (re.compile(r"(?<![=<>!])=(?!=)|==="), "To compare, write ==."),
    (re.compile(r"\A(?!.*\b(?:else|for)\b).*\bif\b", re.DOTALL), "A choice is written: a if condition else b."),
)
_UNSUPPORTED: Mapping[type[ast.AST], str] = MappingProxyType(
    {
        ast.Lambda: 'lambda is not supported. Use a comprehension, or name a key, as in sorted(rows, key="total").',
        ast.Set: "sets are not supported. Use a list, and write ${name} with single braces.",
        ast.SetComp: "sets are not supported. Use unique() on a list.",
        ast.NamedExpr: ":= is not supported. Set a variable in an earlier step.",
        ast.Starred: "* cannot unpack here. Join lists with +, or use flatten().",
        ast.BitAnd: "& is not supported. For conditions, write 'and'.",
        ast.BitXor: "^ is not supported. For a power, write **.",
    }
)


def has_surrogate(text: str) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def parse(source: str) -> ast.expr:
    """Return the tree of a source that the scanner has passed."""
    if not source.strip():
        raise Fault("it is empty. Put an expression in it, or write $${ for a literal ${.")
    if "\0" in source or has_surrogate(source):
        raise Fault("it holds NUL or half of a surrogate pair. Remove that character.")
    try:
        # The brackets allow line breaks and leading spaces.
        tree = _tree(f"({source}\n)")
    except MemoryError:
        # This is how the parser reports that its own stack is full.
        raise RecursionError from None
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            raise RecursionError from None
        # Python's own messages differ between versions and speak of things that this language lacks.
        raise Fault(f"it is not a valid expression. {_remedy(source, error)}") from None
    is_bare_list = isinstance(tree, ast.Tuple) and (tree.lineno, tree.col_offset) == (1, 0)
    if is_bare_list and re.search("[0-9],[0-9]", _QUOTED.sub('""', source)):
        raise Fault(f"it is not a valid expression. {_NO_COMMAS}")
    return tree


def _tree(source: str) -> ast.expr:
    try:
        return ast.parse(source, mode="eval").body
    except SystemError:
        # Some releases of 3.11 and 3.12 fail a parse when another thread parses in the middle of it.
        return ast.parse(source, mode="eval").body


def _remedy(source: str, error: Exception) -> str:
    if "unicode error" in str(error):
        return "Write \\\\ for a backslash."
    code = _QUOTED.sub('""', source)
    if "\u00a0" in code:
        return "It has a no-break space, where only a plain one may stand."
    if key := _KEYWORD_KEY.search(code):
        return f'{quote(key[1])} is a reserved word: write ["{key[1]}"] for .{key[1]}.'
    for habit, remedy in _HABITS:
        if habit.search(code):
            return remedy
    return "Check its operators, commas and quotes."


def check_fractions(tree: ast.expr, source: str) -> None:
    """Refuse a number in the source that Python has rounded, since next to decimals it would pass for exact."""
    fractions = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and type(node.value) is float}
    for match in _FRACTION.finditer(source):
        spelt = match[0].replace("_", "")
        if not spelt.isdigit() and float(spelt) in fractions and Decimal(spelt) != Decimal(repr(float(spelt))):
            raise Fault(f"{shorten(spelt)} has more digits than a plain number holds. Put it in quotes, in decimal().")


def unsupported(node: ast.AST) -> Fault:
    culprit = node.op if isinstance(node, ast.BinOp) else node
    general = f"{shorten(ast.unparse(node))} is not supported. Move this work into an activity."
    return Fault(_UNSUPPORTED.get(type(culprit), general))


def is_literal(node: ast.expr) -> bool:
    """Tell whether the node is true, false or null, in either spelling."""
    if isinstance(node, ast.Name):
        return node.id in LITERALS
    return isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, bool))


def passes_through(node: ast.expr) -> bool:
    """Tell whether the result can only be a variable, a part of one, or something spelt out in the source."""
    match node:
        case ast.Name() | ast.Constant() | ast.List(elts=[]) | ast.Dict(keys=[]):
            return True
        case ast.Attribute(value=inner) | ast.Subscript(value=inner, slice=ast.expr()):
            is_slice = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)
            return not is_slice and passes_through(inner)
        case ast.IfExp(body=body, orelse=otherwise):
            return passes_through(body) and passes_through(otherwise)
        case ast.BoolOp(values=values) | ast.Call(func=ast.Name(id="get"), args=values, keywords=[]):
            return all(map(passes_through, values))
        case ast.Call(func=ast.Attribute(value=inner, attr="get"), args=values, keywords=[]):
            return all(map(passes_through, [inner, *values]))
    return False
