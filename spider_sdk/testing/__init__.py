"""Runs activities and triggers in a test, through the same code as an agent's worker."""

from spider_sdk.testing._resources import MemoryCollection, MemoryCounter, MemoryEntry, MemoryQueue
from spider_sdk.testing._results import ActivityFailed, LogLine, Polled, Result
from spider_sdk.testing._runner import poll_trigger, run_activity, same_agent

__all__ = [
    "ActivityFailed",
    "LogLine",
    "MemoryCollection",
    "MemoryCounter",
    "MemoryEntry",
    "MemoryQueue",
    "Polled",
    "Result",
    "poll_trigger",
    "run_activity",
    "same_agent",
]
