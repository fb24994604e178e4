"""Words an exception for the author of a module or a plugin."""

import traceback
from types import TracebackType

from spider_sdk._errors import ActivityError, ModuleError

_MACHINERY = frozenset(
    {"spider_sdk", "asyncio", "contextlib", "functools", "importlib", "importlib_metadata", "pluggy", "pydantic"}
)


def summary(error: BaseException) -> str:
    if isinstance(error, ActivityError | ModuleError):
        return str(error) or type(error).__name__
    if isinstance(error, SystemExit):
        return f"The module called sys.exit({error.code!r}). Return, or raise ActivityError, instead."
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error}"
    return "".join(traceback.format_exception_only(error)).strip()


def authors_frames(error: BaseException) -> TracebackType | None:
    """Return the traceback without the leading frames of Spider and of the libraries that call the author's code."""
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).partition(".")[0] in _MACHINERY:
        frames = frames.tb_next
    return frames


def authors_traceback(error: BaseException) -> str | None:
    """Format the traceback, or return None if the message says it all."""
    if isinstance(error, ActivityError) and error.__cause__ is None:
        return None
    frames = authors_frames(error)
    if frames is None and not isinstance(error, SyntaxError):
        return None
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
