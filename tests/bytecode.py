"""A pytest plugin that keeps the bytecode of tests and plugins, even where PYTHONDONTWRITEBYTECODE is set.

Without it, each worker and each pytest that a test starts spends seconds on rewriting the same asserts.
"""

import sys

_AS_GIVEN, sys.dont_write_bytecode = sys.dont_write_bytecode, False


def pytest_collection_finish():
    sys.dont_write_bytecode = _AS_GIVEN
