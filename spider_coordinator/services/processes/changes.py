"""Says in sentences what happens to demands and triggers."""

from collections.abc import Iterable

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.store.deployments import LATER, Deployment
from spider_coordinator.store.triggers import TriggerRow
from spider_sdk.contracts.demands import Demand, Demands, Source

DRAFT_REPLACED = "The draft had changes that were not published, and is replaced by this file."


def of_demands(before: Demands, after: Demands, origin: str | None = None) -> list[str]:
    def shown(demands: Demands, key: str) -> str:
        return f"'{Demand(key, demands[key], Source.DEFINITION)}'"

    changes, why = [], f", because {origin} does not have it" if origin else ""
    for key in sorted(before.keys() | after.keys()):
        if key not in after:
            changes.append(f"The demand {shown(before, key)} is removed{why}.")
        elif key not in before:
            changes.append(f"The demand {shown(after, key)} is added.")
        elif before[key] != after[key]:
            changes.append(f"The demand {shown(before, key)} is replaced by {shown(after, key)}.")
    return changes


def of_demands_in(before: Iterable[Deployment], after: Demands, origin: str | None = None) -> list[str]:
    """Say each change once, and where it happens unless that is everywhere."""
    changes = {
        each.environment: of_demands(DEMANDS.validate_json(each.demands), after, origin)
        for each in before
        if each.environment != LATER
    }
    places: dict[str, list[str]] = {}
    for environment, sentences in changes.items():
        for sentence in sentences:
            places.setdefault(sentence, []).append(environment)
    return [text if len(names) == len(changes) else f"{', '.join(names)}: {text}" for text, names in places.items()]


def passed_over(environment: str, reason: str) -> str:
    return f"{environment} was passed over, since {reason}."


def of_triggers(
    before: Iterable[TriggerRow], after: Iterable[TriggerRow], gone: str = "removed", come: str = "added"
) -> list[str]:
    old, new = ({f"'{row.name}' ({row.kind}, {row.environment})" for row in rows} for rows in (before, after))
    return [
        *(f"The trigger {each} is {gone}." for each in sorted(old - new)),
        *(f"The trigger {each} is {come}." for each in sorted(new - old)),
    ]
