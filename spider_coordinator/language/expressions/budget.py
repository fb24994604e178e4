"""The meter, and the prices that several operations share.

A unit of work is about a tenth of a microsecond. Memory counts all that is ever built and is never given back, which
overstates the peak and needs no tracking. Whatever can grow with its input is paid for before it is done.
"""

from spider_coordinator.model.limits import DEFAULT_MEMORY_BYTES, DEFAULT_WORK, Limits

from .errors import Fault

REFERENCE_BYTES = 9  # a place in a list, with the spare room that lists keep
ITEM_BYTES = 48  # a place, and a new number in it
ENTRY_BYTES = 80  # the same in an object, with the room that growing its table takes
LIST_BYTES = 80
OBJECT_BYTES = 192
TEXT_BYTES = 80


class Budget:
    """What all the templates of one node may spend together. It belongs to one thread."""

    __slots__ = ("_memory_left", "_memory_limit", "_work_left", "_work_limit")

    def __init__(self, *, work: int = DEFAULT_WORK, memory_bytes: int = DEFAULT_MEMORY_BYTES) -> None:
        self._work_left = self._work_limit = work
        self._memory_left = self._memory_limit = memory_bytes

    @classmethod
    def within(cls, limits: Limits) -> "Budget":
        return cls(work=limits.expression_work, memory_bytes=limits.expression_memory_bytes)

    @property
    def work_spent(self) -> int:
        return self._work_limit - self._work_left

    def spend(self, work: int, memory_bytes: int = 0) -> None:
        """Pay for what is about to be done, or refuse it."""
        if memory_bytes > self._memory_left:
            raise Fault(
                f"it needs more memory than the limit of {self._memory_limit:,} bytes (expression_memory_bytes). "
                "Work on less data, move the work into an activity, or raise the limit."
            )
        if work > self._work_left:
            raise Fault(
                f"it needs more work than the limit of {self._work_limit:,} units (expression_work). "
                "Work on less data, move the work into an activity, or raise the limit."
            )
        self._work_left -= work
        self._memory_left -= memory_bytes

    def spend_on_text(self, characters: int, is_ascii: bool) -> None:
        """Pay for new text. One wide character makes all the others of its text as wide."""
        self.spend(1 + characters // 64, TEXT_BYTES + (characters if is_ascii else 4 * characters))

    def spend_on_list(self, items: int, bytes_each: int = REFERENCE_BYTES) -> None:
        self.spend(1 + items * bytes_each // 24, LIST_BYTES + items * bytes_each)

    def spend_on_object(self, entries: int) -> None:
        self.spend(1 + entries, OBJECT_BYTES + entries * ENTRY_BYTES)

    def spend_on_search(self, text: str, part: str) -> None:
        """Pay for the worst case of looking for `part` in `text`."""
        # CPython compares naively in short texts and for short parts, and takes linear time otherwise.
        places = max(0, len(text) - len(part) + 1)
        self.spend(1 + (min(places, 30_000) * len(part) + 6 * len(text)) // 64)
