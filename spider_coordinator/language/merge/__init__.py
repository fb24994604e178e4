"""Merges two people's changes to one process file. `files.merge` is the way in."""
