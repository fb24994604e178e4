"""The HTTP API: a thin skin over the operations."""
