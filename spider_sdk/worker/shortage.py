"""Notices that a worker has run out of something that only a new process gets back."""

import errno
from types import TracebackType

from spider_sdk.contracts.pipe import Shortage

_BY_ERRNO: dict[int | None, Shortage] = {errno.ENOMEM: "memory", errno.EMFILE: "file descriptors"}
# ERROR_OUTOFMEMORY and ERROR_COMMITMENT_LIMIT, which Python does not turn into ENOMEM.
_WINDOWS_MEMORY_ERRORS = (14, 1455)
_RESERVE_BYTES = 4 << 20


def shortage_behind(error: BaseException) -> Shortage | None:
    """Return the shortage behind the error, or behind any that it is chained to, groups or has as an argument."""
    waiting, seen = [error], {id(error)}
    while waiting:
        each = waiting.pop()
        if shortage := _shortage_of(each):
            return shortage
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        arguments = each.args if isinstance(each.args, tuple) else ()  # a subclass may use the name for its own
        for related in (each.__cause__, each.__context__, *members, *arguments):
            if isinstance(related, BaseException) and id(related) not in seen:
                seen.add(id(related))
                waiting.append(related)
    return None


def _shortage_of(error: BaseException) -> Shortage | None:
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, OSError):
        if getattr(error, "winerror", None) in _WINDOWS_MEMORY_ERRORS:
            return "memory"
        return _BY_ERRNO.get(error.errno) if isinstance(error.errno, int) else None
    if type(error) is RuntimeError and str(error) == "can't start new thread":
        return "threads"
    return None


class ShortageWatch:
    """Remembers the first shortage. As a context manager, it swallows an error that comes of one."""

    def __init__(self) -> None:
        self.found: Shortage | None = None
        # This is freed to leave room for the report. Nothing writes to it, so it is never resident.
        self._reserve = bytes(_RESERVE_BYTES)

    def notice(self, error: BaseException) -> bool:
        """Return whether the error comes of a shortage."""
        shortage: Shortage | None
        try:
            shortage = shortage_behind(error)
        except MemoryError:
            shortage = "memory"
        if shortage:
            self._reserve, self.found = b"", self.found or shortage
        return shortage is not None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        return error is not None and self.notice(error)
