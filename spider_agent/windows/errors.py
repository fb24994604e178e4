"""Turns pywin32's errors into OSErrors, which the rest of Spider expects of the system."""

from collections.abc import Iterator
from contextlib import contextmanager

import pywintypes


@contextmanager
def os_errors(*ignored: int) -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        if error.winerror not in ignored:
            raise OSError(None, f"{error.strerror.rstrip('.')} ({error.funcname})", None, error.winerror) from None
