"""Finds which parts of a changed sequence stand for which parts of the original."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile

_MOST_COMPARED = 300  # since the comparison takes quadratic time, or worse


def counterparts(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Return the old index by the new, in order, for each part that is the same or takes the place of another."""
    head = _alike(old, new)
    tail = _alike(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    pairs = {index: index for index in range(head)}
    if max(old_end, new_end) - head > _MOST_COMPARED:
        pairs |= {index: index for index in range(head, min(old_end, new_end))}
    else:
        matcher = SequenceMatcher(None, old[head:old_end], new[head:new_end])
        for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            pairs.update(
                zip(range(head + new_from, head + new_to), range(head + old_from, head + old_to), strict=False)
            )
    return pairs | {new_end + index: old_end + index for index in range(tail)}


def _alike(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
