"""The users' words for types, and the remedies for a value of the wrong one."""

from spider_coordinator.language.types.model import NUMBERS, TEXTS, Kind, Type

_WORDS = {
    Kind.TEXT: ("text", "texts"),
    Kind.AMOUNT: ("an amount as text", "amounts as text"),
    Kind.NUMBER: ("a number", "numbers"),
    Kind.DECIMAL: ("a decimal", "decimals"),
    Kind.BOOLEAN: ("true or false", "booleans"),
    Kind.LIST: ("a list", "lists"),
    Kind.OBJECT: ("an object", "objects"),
    Kind.NULL: ("null", "nulls"),
}


def described(of: Type, is_plural: bool = False) -> str:
    if Kind.UNKNOWN in of.kinds:
        return "anything"
    words = {kind: forms[is_plural] for kind, forms in _WORDS.items() if kind in of.kinds}
    if of.is_file and Kind.OBJECT in words:
        words[Kind.OBJECT] = "files" if is_plural else "a file"
    if Kind.LIST in words and not is_plural and of.item.kinds and Kind.UNKNOWN not in of.item.kinds:
        words[Kind.LIST] = f"a list of {described(of.item, is_plural=True)}"
    return " or ".join(words.values()) or "anything"


def conversion(name: str, given: Type, wanted: Kind) -> str:
    """Return a sentence on how to get from what `name` is to one of the wanted kinds."""
    kinds = given.kinds
    if wanted == Kind.BOOLEAN:
        return f"Compare it with something, or write bool({name})."
    if kinds & TEXTS and wanted & Kind.NUMBER:
        if Kind.AMOUNT in kinds:
            return f"Write decimal({name})."
        return f"Write parse_number({name}), or decimal({name}) for money."
    if Kind.LIST in kinds:
        return f"Pick an item, as in {name}[0], or go through them."
    if Kind.OBJECT in kinds and given.keys and not wanted & Kind.LIST:
        return f"Pick a key, as in {name}.{next(iter(given.keys))[:40]}."
    if kinds & NUMBERS and Kind.TEXT in wanted:
        return f"Write str({name})."
    if Kind.BOOLEAN in kinds and Kind.NUMBER in wanted:
        return f"Write int({name})."
    if Kind.LIST in wanted:
        examples = {Kind.NUMBER: f"range({name})", Kind.OBJECT: f"items({name})", Kind.TEXT: f"{name}.split(',')"}
        return f"Make a list of it, as in {examples.get(kinds, f'[{name}]')}."
    return "Give it another value."


def null_guard(name: str, wanted: Kind) -> str:
    stand_ins = {Kind.NUMBER: "0", Kind.LIST: "[]", Kind.TEXT: "''", Kind.BOOLEAN: "false"}
    guard = f"Check '{name} is not null' first"
    stand_in = next((text for kind, text in stand_ins.items() if kind in wanted), None)
    return f"{guard}, or write ({name} or {stand_in})." if stand_in else f"{guard}."
