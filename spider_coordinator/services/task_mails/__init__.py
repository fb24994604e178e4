"""Tells people of their tasks by mail."""
