"""The console's forms that have been sent, so that one which is sent again is not carried out twice."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from spider_coordinator.store.schema import sent_forms

_FORGOTTEN_AT_ONCE = 20


class SentForm(NamedTuple):
    values_digest: str
    answer: str | None  # None while it is under way, and for good if its coordinator stopped meanwhile.


def get(connection: Connection, form_id: str) -> SentForm | None:
    row = connection.execute(select(sent_forms.c.values_digest, sent_forms.c.answer).filter_by(id=form_id)).first()
    return SentForm(*row) if row else None


def add(connection: Connection, form_id: str, values_digest: str, now: float) -> None:
    connection.execute(insert(sent_forms).values(id=form_id, sent_at=now, values_digest=values_digest))


def set_answer(connection: Connection, form_id: str, answer: str) -> None:
    connection.execute(update(sent_forms).filter_by(id=form_id).values(answer=answer))


def remove(connection: Connection, form_id: str) -> None:
    connection.execute(delete(sent_forms).filter_by(id=form_id))


def forget_some(connection: Connection, sent_before: float) -> None:
    old = select(sent_forms.c.id).where(sent_forms.c.sent_at < sent_before).limit(_FORGOTTEN_AT_ONCE)
    connection.execute(delete(sent_forms).where(sent_forms.c.id.in_(old.with_for_update(skip_locked=True))))
