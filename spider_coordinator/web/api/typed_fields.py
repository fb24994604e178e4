"""The fields of a posted form, each read as its type."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import IO, Any

from aiohttp import web

from spider_coordinator.language.scalars import read_typed
from spider_coordinator.model.errors import ANSWERS_NOT_VALID, Invalid
from spider_coordinator.model.files import Upload
from spider_coordinator.model.schemas import Schema, allowed_types, alternatives, inner
from spider_coordinator.services.resources.files import Files
from spider_coordinator.web.api.form_bodies import FormValue
from spider_sdk.contracts.values import storable


class TypedFields:
    """Its files are stored only when that is asked for."""

    def __init__(self, pairs: Iterable[tuple[str, FormValue]], schema: Schema) -> None:
        self._files: list[tuple[dict[str, Any], web.FileField]] = []
        self._root = schema
        given: dict[str, list[FormValue]] = {}
        for name, value in pairs:
            given.setdefault(storable(name), []).append(value)
        self.values: dict[str, Any] = {}
        for name, values in given.items():
            schemas = alternatives(schema["properties"].get(name, {"type": "string"}), schema)
            # That is how a browser sends a field that was left empty.
            if values != [""] or "string" in (allowed_types(schemas) or {"string"}):
                try:
                    self.values[name] = self._several(values, schemas)
                except ValueError as error:
                    raise Invalid(f"{ANSWERS_NOT_VALID}\n{name}: it is {error}") from None

    def _several(self, values: list[FormValue], schemas: list[Schema]) -> Any:
        is_list = (allowed_types(schemas) or set()) - {"null"} == {"array"}
        if len(values) == 1 and (not is_list or str(values[0]).lstrip().startswith("[")):
            return self.read(values[0], schemas)
        return [
            self.read(value, inner(schemas, index, self._root) if is_list else schemas)
            for index, value in enumerate(values)
        ]

    def read(self, value: FormValue, schemas: list[Schema]) -> Any:
        """A file becomes a reference, which `stored` fills in."""
        if isinstance(value, str):
            return read_typed(value, allowed_types(schemas))
        self._files.append((reference := {"id": "", "name": storable(value.filename)[:500], "size": 0}, value))
        return reference

    async def stored(self, files: Files, organization_id: str) -> dict[str, Any]:
        for reference, file in self._files:
            reference |= (await files.store(organization_id, upload_of(file), reference["name"])).model_dump()
        return self.values


def upload_of(file: web.FileField) -> Upload:
    return Upload(chunks(file.file), None)


async def chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(file.read, 1 << 20):
        yield chunk
