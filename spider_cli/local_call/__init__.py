"""Tries one activity or trigger in a real worker, with no coordinator."""
