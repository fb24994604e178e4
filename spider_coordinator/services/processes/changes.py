"""Says what publishing a file changes besides the version."""

from collections.abc import Iterable

from spider_coordinator.store.triggers import TriggerRow
from spider_sdk.contracts.demands import Demand, Demands, Source

DRAFT_REPLACED = "The draft had changes that were not published, and is replaced by this file."


def of_demands(before: Demands, after: Demands) -> list[str]:
    def shown(demands: Demands, key: str) -> str:
        return f"'{Demand(key, demands[key], Source.DEFINITION)}'"

    changes = []
    for key in sorted(before.keys() | after.keys()):
        if key not in after:
            changes.append(f"The demand {shown(before, key)} is removed, because the file does not have it.")
        elif key not in before:
            changes.append(f"The demand {shown(after, key)} is added.")
        elif before[key] != after[key]:
            changes.append(f"The demand {shown(before, key)} is replaced by {shown(after, key)}.")
    return changes


def of_triggers(before: Iterable[TriggerRow], after: Iterable[TriggerRow]) -> list[str]:
    old, new = ({f"'{row.name}' ({row.kind}, {row.environment})" for row in rows} for rows in (before, after))
    return [
        *(f"The trigger {each} is removed." for each in sorted(old - new)),
        *(f"The trigger {each} is added." for each in sorted(new - old)),
    ]
