"""The text of a process file, as it was typed."""

from dataclasses import dataclass

from spider_coordinator.language.document import Format


@dataclass(frozen=True)
class Source:
    format: Format
    text: str


def spellings(text: str) -> set[str]:
    """Return the forms that checkouts and editors give to one text: either line end, and a byte order mark or none."""
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return {text, *(mark + each for mark in ("", "\ufeff") for each in (plain, plain.replace("\n", "\r\n")))}
