"""Writes who did what, in the transaction that does it."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import BaseModel, RootModel

from spider_coordinator.model.errors import StorageError
from spider_coordinator.store import audit
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.web.api.routing import Call, Route
from spider_sdk.contracts.model import Contract

# Business data and whole files stay out of the trail; a password is written as stars by its type.
_NAMED_ONLY = frozenset({"parameters", "source", "webhook", "settings", "answers", "value", "values", "state", "body"})
_DETAILS_CHARACTERS = 4000


class Auditor:
    """Gives one request one entry, however many transactions it takes."""

    def __init__(self, call: Call, route: Route, arguments: dict[str, Any], path: str) -> None:
        self._call, self._action, self._path = call, route.name, path
        self._asked = _asked(route, arguments)
        self._recorded: tuple[str, dict[str, Any]] | None = None  # the entry's id, and its result

    def record(self, transaction: Transaction, result: Any) -> None:
        """In the request's first transaction, so that nothing is changed without an entry."""
        if self._recorded:
            return
        call, made = self._call, _summary(result)
        entry = audit.Entry(
            id=call.coordinator.ids.new(),
            time=transaction.now,
            user=call.admitted.user.name if call.admitted.user else self._asked.get("name", ""),
            address=call.address,
            organization_id=call.admitted.owner_id,
            action=self._action,
            path=self._path,
            details=self._details(made),
        )
        audit.add(transaction.connection, entry)
        transaction.assign(self, "_recorded", (entry.id, made))

    async def complete(self, answer: Any) -> None:
        """Add the result, if the first transaction did not have it yet."""
        if self._recorded and not self._recorded[1] and (made := _summary(answer)):
            with suppress(StorageError):  # The work is done and has its entry, so the client must hear of it.
                await self._call.write(partial(audit.complete, entry_id=self._recorded[0], details=self._details(made)))

    def _details(self, made: dict[str, Any]) -> str:
        return json.dumps({"request": self._asked, "result": made})


def _asked(route: Route, arguments: dict[str, Any]) -> dict[str, Any]:
    asked: dict[str, Any] = {}
    for model in (arguments.get("query"), arguments.get("body")):
        if isinstance(model, RootModel) and route.name == "edit_variables":
            asked["variables"] = list(model.root)
        elif isinstance(model, BaseModel):
            named_only = set() if isinstance(model, RootModel) else _NAMED_ONLY & model.model_fields_set
            asked |= model.model_dump(mode="json", exclude_unset=True, exclude=set(named_only))
            asked |= dict.fromkeys(sorted(named_only), "…")
    if len(json.dumps(asked)) > _DETAILS_CHARACTERS:
        asked = {name[:100]: "…" for name in list(asked)[:30]}
    return asked


def _summary(result: Any) -> dict[str, Any]:
    """What names the thing that was made; or the counts, of an answer that has nothing else."""
    made = {name: value for name in ("id", "name", "version") if (value := getattr(result, name, None))}
    if not made and isinstance(result, Contract) and all(type(value) is int for _, value in result):
        return dict(result)
    return made
