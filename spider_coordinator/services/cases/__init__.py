"""Writes a case for a process test from a real run."""
