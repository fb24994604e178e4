"""Remembers for a week which of the console's forms were sent, and how each was answered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from spider_coordinator.store import locks, sent_forms
from spider_coordinator.store.database import Database
from spider_coordinator.store.sent_forms import SentForm
from spider_coordinator.store.transaction import Transaction

T = TypeVar("T")
KEPT_SECONDS = 7 * 86400


@dataclass(frozen=True)
class SentForms:
    database: Database

    async def claim(self, form_id: str, values_digest: str) -> SentForm | None:
        """Return None if the caller is the first, and may carry the form out. It then settles or releases it."""

        def write(transaction: Transaction) -> SentForm | None:
            if not (earlier := sent_forms.get(transaction.connection, form_id)):
                sent_forms.forget_some(transaction.connection, transaction.now - KEPT_SECONDS)
                sent_forms.add(transaction.connection, form_id, values_digest, transaction.now)
            return earlier

        return await self._write(form_id, write)

    async def settle(self, form_id: str, answer: str) -> None:
        await self._write(form_id, lambda transaction: sent_forms.set_answer(transaction.connection, form_id, answer))

    async def release(self, form_id: str) -> None:
        await self._write(form_id, lambda transaction: sent_forms.remove(transaction.connection, form_id))

    async def answer_of(self, form_id: str) -> str | None:
        earlier = await self.database.read(lambda connection: sent_forms.get(connection, form_id))
        return earlier.answer if earlier else None

    async def _write(self, form_id: str, work: Callable[[Transaction], T]) -> T:
        return await self.database.write(work, [locks.named("sent form", form_id)])
