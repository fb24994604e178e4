"""Checking, drafting, publishing and exporting processes."""
