"""The text of a process file, as it was typed."""

from dataclasses import dataclass

from spider_coordinator.language.document import Format


@dataclass(frozen=True)
class Source:
    format: Format
    text: str
