"""The coordinator's time. It follows the wall clock, but takes a jump only together with the stored deadlines."""

import sys
import time

# A smaller step of the wall clock is followed without more ado.
JUMP_SECONDS = 10
# How often a coordinator stores the time, and how old the stored time may therefore be while one is working.
MARK_SECONDS = 5
_MARK_AGE_SECONDS = MARK_SECONDS + 2


def elapsed() -> float:
    """Read a clock that nobody can set. It includes the time that the machine has slept."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    return time.monotonic()


def drift(reading: float, earliest: float, latest: float) -> float:
    """Return how far a reading of the wall clock lies outside the span in which it was taken."""
    return reading - min(max(reading, earliest), latest)


def unsettled(jump: float, since_mark: float) -> float:
    """Return the part of a jump that the stored deadlines have not followed. `since_mark` is the stored time's age.

    Another coordinator may have moved them first. Or it has worked on while this one's machine was paused.
    """
    seconds = min(max(jump, min(since_mark - _MARK_AGE_SECONDS, 0)), max(since_mark, 0))
    return seconds if abs(seconds) >= JUMP_SECONDS else 0


class SteadyClock:
    def __init__(self) -> None:
        self.offset = time.time() - elapsed()

    def now(self) -> float:
        return elapsed() + self.offset

    def follow(self, reading: float, asked_at: float) -> float:
        """Take a reading of the wall clock that was asked for at that time of this one. Return its jump, or else 0."""
        seconds = drift(reading, asked_at, self.now())
        if abs(seconds) >= JUMP_SECONDS:
            return seconds
        self.offset += seconds
        return 0

    def follow_machine(self) -> float:
        asked_at = self.now()
        return self.follow(time.time(), asked_at)
