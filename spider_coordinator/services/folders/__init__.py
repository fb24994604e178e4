"""Applying a folder of files to an environment, and what an export needs to write one."""
