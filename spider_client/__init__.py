"""The HTTP API for Python programs."""
