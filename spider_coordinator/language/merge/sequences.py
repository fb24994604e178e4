"""Merges two changed copies of a sequence: the lines of a file, or the items of a list."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from spider_coordinator.language.alignment import Change, differences


class Stretch(NamedTuple):
    """A part of the base, and what stands for it in each copy."""

    base: range
    mine: range
    theirs: range


def changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Change]:
    """Items that were replaced one for one are a change each, so that they do not clash with their neighbours'."""
    for change in differences(old, new):
        if len(change.old) == len(change.new):
            pairs = zip(change.old, change.new, strict=True)
            yield from (Change(range(at, at + 1), range(to, to + 1)) for at, to in pairs if old[at] != new[to])
        else:
            yield change


def stretches(base: Sequence[Hashable], mine: Sequence[Hashable], theirs: Sequence[Hashable]) -> Iterator[Stretch]:
    """Cut all three into stretches. Changes share one only if they overlap, or insert at the same place."""
    found = [(change, side) for side, copy in enumerate((mine, theirs)) for change in changes(base, copy)]
    waiting = sorted(found, key=lambda each: (each[0].old.start, each[0].old.stop), reverse=True)
    done, shifts = 0, [0, 0]

    def up_to(end: int, grown: list[int]) -> Stretch:
        copies = (range(done + shift, end + shift + more) for shift, more in zip(shifts, grown, strict=True))
        return Stretch(range(done, end), *copies)

    while waiting:
        start, end, grown = waiting[-1][0].old.start, waiting[-1][0].old.stop, [0, 0]
        yield up_to(start, grown)
        done = start
        while waiting and (waiting[-1][0].old.start < end or waiting[-1][0].old.stop == start):
            change, side = waiting.pop()
            end = max(end, change.old.stop)
            grown[side] += len(change.new) - len(change.old)
        yield up_to(end, grown)
        done, shifts = end, [shift + more for shift, more in zip(shifts, grown, strict=True)]
    yield up_to(len(base), [0, 0])
