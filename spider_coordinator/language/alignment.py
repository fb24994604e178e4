"""Finds which parts of a changed sequence stand for which parts of the original."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

# Comparing each part with each takes up to cubic time, so only short stretches get that. A longer one is cut at the
# parts that stand once on each side. What is still long after a few such cuts counts as changed throughout.
_MOST_PAIRS, _MOST_CUTS = 2500, 3


class Change(NamedTuple):
    """The parts at `old` gave way to those at `new`."""

    old: range
    new: range


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Change]:
    """Yield them in order. Between them, the two sequences are the same."""
    return _differences(old, new, Change(range(len(old)), range(len(new))), _MOST_CUTS)


def counterparts(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Return the old index by the new, in order, for each part that is the same or takes the place of another."""
    pairs, old_done, new_done = dict[int, int](), 0, 0
    for was, now in differences(old, new):
        pairs.update(zip(range(new_done, now.stop), range(old_done, was.stop), strict=False))
        old_done, new_done = was.stop, now.stop
    return pairs | dict(zip(range(new_done, len(new)), range(old_done, len(old)), strict=True))


def _differences(old: Sequence[Hashable], new: Sequence[Hashable], within: Change, cuts: int) -> Iterator[Change]:
    was, now = old[within.old.start : within.old.stop], new[within.new.start : within.new.stop]
    head = _alike(was, now)
    tail = _alike(was[head:][::-1], now[head:][::-1])
    before, after = (each[head : len(each) - tail] for each in within)
    was, now = was[head : len(was) - tail], now[head : len(now) - tail]
    if not (was and now):
        yield from [Change(before, after)] if was or now else []
    elif len(was) * len(now) <= _MOST_PAIRS:
        for kind, start, end, new_start, new_end in SequenceMatcher(None, was, now).get_opcodes():
            if kind != "equal":
                yield Change(before[start:end], after[new_start:new_end])
    elif cuts and (anchors := _anchors(was, now)):
        start = new_start = 0
        for end, new_end in [*anchors, (len(was), len(now))]:
            if (start, new_start) != (end, new_end):
                yield from _differences(old, new, Change(before[start:end], after[new_start:new_end]), cuts - 1)
            start, new_start = end + 1, new_end + 1
    else:
        yield Change(before, after)


def _alike(one: Sequence[Hashable], other: Sequence[Hashable]) -> int:
    """Count the parts that both begin with."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (part, twin) in pairs if part != twin), min(len(one), len(other)))


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Of the parts that each has once, return the two indexes of as many as have kept their order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {part: at for at, part in enumerate(new) if in_old[part] == in_new[part] == 1}
    old_places = {places[part]: at for at, part in enumerate(old) if part in places}
    ends: list[int] = []  # By its length, the lowest new index at which a rising series ends.
    previous: dict[int, int | None] = {}
    for place in old_places:
        length = bisect_left(ends, place)
        previous[place] = ends[length - 1] if length else None
        ends[length : length + 1] = [place]
    found, last = [], ends[-1] if ends else None
    while last is not None:
        found.append((old_places[last], last))
        last = previous[last]
    return found[::-1]
