"""What a message is recognized by.

Its digest is stored in ids and in triggers' states. So this must give the same for a message in every release, however
the headers are read for people.
"""

from contextlib import suppress
from email import message_from_bytes

_FIELDS = ("message-id", "date", "from", "subject")
_LONGEST = 100_000


def identity(header: bytes) -> list[str]:
    """The Message-ID, the date, the sender and the subject, without white space."""
    values: dict[str, str] = {}
    for name, value in message_from_bytes(header).raw_items():
        values.setdefault(name.lower(), value[:_LONGEST].replace("\r", "").replace("\n", "").strip())
    return ["".join(_spelled(values.get(name, "").encode("ascii", "surrogateescape")).split()) for name in _FIELDS]


def _spelled(value: bytes) -> str:
    """Only ever hashed."""
    value = value.removeprefix(b"\xef\xbb\xbf")
    for codec in ("utf-8", "cp1252"):
        with suppress(UnicodeError):
            return value.decode(codec)
    return value.decode("latin-1")
