"""The `demands` of a file, a node or a trigger."""

from spider_coordinator.language.document import Items, Scalar, Tree
from spider_coordinator.language.formulas import scalars
from spider_coordinator.language.keys import NUMBER, TEXT, Key, list_of, mapping, section
from spider_coordinator.language.reader import Reader
from spider_sdk.contracts.demands import Demands, Test, normal_key

_TEST = section(
    Key("version", TEXT, "A range of versions, such as `>=2019`"),
    Key("at_least", NUMBER, "The lowest number that meets it"),
    Key("one_of", list_of(TEXT), "The values that meet it"),
    Key("not", TEXT, "The one value that does not meet it"),
)


def _read_demands(reader: Reader, tree: Tree | None, what: str) -> Demands:
    entries = reader.entries(tree, what)
    demands: Demands = {}
    for key, wanted in entries.values.items():
        try:
            if normal_key(key) in demands:
                raise ValueError("it is already there in another letter case")
            demands[normal_key(key)] = _read_demand(reader, wanted)
        except ValueError as error:
            reader.error(entries.key_places[key], f"Demand '{key[:100]}': {error}.")
    return demands


def _read_demand(reader: Reader, wanted: Tree) -> str | Test | None:
    if isinstance(wanted, Items):
        raise ValueError("to accept any of several values, write {one_of: [a, b]}")
    if any("${" in scalar.text for _, scalar in scalars(wanted)):
        raise ValueError("a demand cannot hold an expression")
    if isinstance(wanted, Scalar):
        return None if wanted.is_null else wanted.text
    errors = reader.findings.errors
    test, parts = _TEST.read(reader, wanted, "a demand"), {}
    for key, part in wanted.values.items():
        if key == "at_least":
            parts[key] = test[key]
        elif key == "one_of":
            parts[key] = [word.text for item in test[key] if (word := reader.word(item, "a value"))]
        elif word := reader.word(part, f"'{key}'"):
            parts[key] = word.text
    return Test.parse(parts) if errors == reader.findings.errors else None


DEMANDS = mapping(_read_demands, {"anyOf": [TEXT.schema, {"type": "null"}, _TEST.schema]})
