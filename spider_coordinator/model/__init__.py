"""Rows, statuses, ids, errors and limits, and the protocols that the engine reads through."""
