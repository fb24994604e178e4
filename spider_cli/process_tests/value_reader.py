"""Reads the values of a test file. They are typed as in a process file, hold no expressions, and may hold files."""

import hashlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from spider_coordinator.language.document import Entries, Items, Place, Scalar, Tree
from spider_coordinator.language.expressions import Budget
from spider_coordinator.language.formulas import Formula
from spider_coordinator.language.plan import Node, Word
from spider_coordinator.language.reader import Findings, Reader, is_nothing
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.schemas import Schema, alternatives, inner, is_file
from spider_coordinator.model.times import as_datetime
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.values import BadValue, encode_value, looks_like_file

FILE_KEY = "$file"


class ValueReader(Reader):
    def __init__(self, folder: Path, limits: Limits) -> None:
        """Paths count from the folder."""
        super().__init__(Findings(), limits)
        self.folder = folder
        self.files: dict[str, dict[str, Any]] = {}

    def nodes(self, tree: Tree | None, what: str) -> list[Node]:
        raise TypeError("A test file has no nodes of its own.")

    def advice_on(self, key: str, keys: Collection[str]) -> str:
        if key == "inputs":
            return " To expect a node's inputs, write: expect: {inputs: {ID: {NAME: VALUE}}}"
        return super().advice_on(key, keys) or f" Choose from: {', '.join(keys)}."

    def listed(self, tree: Tree | None) -> list[Tree]:
        """Read a list, which may be empty, or one item that stands for a list of one."""
        if tree is None or is_nothing(tree):
            return []
        return [each for each in tree.items if not is_nothing(each)] if isinstance(tree, Items) else [tree]

    def known(self, word: Word, names: Collection[str], noun: str) -> bool:
        if word.text not in names:
            self.error(word.place, f"There is no {noun} '{word.text[:100]}'.{hint(word.text, names)}")
        return word.text in names

    def whole_number(self, tree: Tree, what: str) -> int:
        number = self.value(tree, {"type": "integer"})
        if type(number) is int and -(2**63) <= number < 2**63:
            return number
        self.error(tree.place, f"{what} must be a whole number that fits in 64 bits.")
        return 0

    def value(self, tree: Tree, schema: object = None, root: Schema | None = None) -> Any:
        value = Formula(tree, {}).evaluate(None, Budget.within(self.limits), as_datetime(0), schema, root)
        try:
            encode_value("The value", value, self.limits.values)
        except BadValue as error:
            self.error(tree.place, str(error))
            return None
        return self._with_files(value, alternatives(schema, root or {}), root or {}, tree.place)

    def values(self, entries: Entries, root: Schema | None = None) -> dict[str, Any]:
        """A plain `null` is null also where text is declared, since that is how an optional value is left out."""
        schemas = (root or {}).get("properties", {})
        return {
            name: None if isinstance(tree, Scalar) and tree.is_null else self.value(tree, schemas.get(name), root)
            for name, tree in entries.values.items()
        }

    def _with_files(self, value: Any, schemas: list[Schema], root: Schema, place: Place) -> Any:
        if isinstance(value, str) and is_file(schemas) and not any(each.get("type") == "string" for each in schemas):
            value = {FILE_KEY: value}
        if isinstance(value, dict) and FILE_KEY in value:
            value = self._file(value, place)
        if looks_like_file(value) and 0 <= value["size"] < 2**63:
            self.files[value["id"]] = value
        elif isinstance(value, dict):
            return {key: self._with_files(part, inner(schemas, key, root), root, place) for key, part in value.items()}
        elif isinstance(value, list):
            return [self._with_files(part, inner(schemas, at, root), root, place) for at, part in enumerate(value)]
        return value

    def _file(self, given: dict[str, Any], place: Place) -> dict[str, Any] | None:
        """A process sees only a file's name and size, so the contents are never read."""
        path, size = self.folder / str(given[FILE_KEY]), given.get("size")
        if given.keys() - {FILE_KEY, "size"} or not (size is None or (type(size) is int and 0 <= size < 2**63)):
            self.error(place, f"Write a file as {{{FILE_KEY}: PATH}}, or as {{{FILE_KEY}: NAME, size: BYTES}}.")
            return None
        try:
            size = path.stat().st_size if size is None else size
        except (OSError, ValueError):
            self.error(
                place, f"There is no file {path}. For one that need not exist, write {{{FILE_KEY}: NAME, size: 1}}."
            )
            return None
        return {"id": hashlib.sha256(f"{size} {path.name}".encode()).hexdigest()[:32], "name": path.name, "size": size}
