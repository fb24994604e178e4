"""Rectangles on a page."""

from collections.abc import Iterable
from typing import NamedTuple


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, bottoms, rights, tops = zip(*boxes, strict=True)
        return cls(min(lefts), min(bottoms), max(rights), max(tops))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def level(self) -> float:
        return (self.bottom + self.top) / 2

    def turned(self, quarters: int) -> "Box":
        """As it lies once the page is turned clockwise."""
        box = self
        for _ in range(quarters):
            box = Box(box.bottom, -box.right, box.top, -box.left)
        return box

    def overlaps(self, other: "Box") -> bool:
        return not self.distance_across(other) and self.bottom <= other.top and other.bottom <= self.top

    def distance_across(self, other: "Box") -> float:
        return max(other.left - self.right, self.left - other.right, 0)

    def is_level_with(self, other: "Box") -> bool:
        return self.bottom <= other.level <= self.top or other.bottom <= self.level <= other.top

    def holds_centre_of(self, other: "Box") -> bool:
        return self.left <= other.centre <= self.right and self.bottom <= other.level <= self.top
