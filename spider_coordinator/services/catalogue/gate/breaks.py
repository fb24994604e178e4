"""What a release changes for the nodes and triggers that use an earlier one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from spider_coordinator.model.schemas import Schema
from spider_coordinator.services.catalogue.gate.comparison import Comparison, Role
from spider_sdk.contracts.manifest import ActivityDescription, Description
from spider_sdk.contracts.values import schema_holds


class Change(Enum):
    """Says which of an activity's nodes a break hits."""

    WHOLE = auto()
    INPUT = auto()
    REQUIRED_INPUT = auto()
    OUTPUT = auto()


@dataclass(frozen=True)
class Break:
    owner: str  # such as "Activity 'quote'"
    what: str  # such as "input 'sku' is removed"
    certain: bool
    change: Change
    # The activities or triggers that it is in, each with the name of the input or output.
    places: tuple[tuple[str, str], ...]

    @property
    def text(self) -> str:
        return f"{self.owner}: {self.what}."

    def hits(self, activity: str, inputs: Collection[str], outputs: Collection[str]) -> bool:
        """Whether it hits a node that gives these inputs and reads these outputs."""
        return any(
            self.change is Change.WHOLE
            or (self.change is Change.INPUT and field in inputs)
            or (self.change is Change.REQUIRED_INPUT and field not in inputs)
            or (self.change is Change.OUTPUT and field in outputs)
            for name, field in self.places
            if name == activity
        )

    def __str__(self) -> str:
        return self.text if self.certain else f"{self.text} Spider cannot tell whether that breaks anything."


def breaks(old: Description, new: Description) -> list[Break]:
    found: list[Break] = []
    for noun, before, after in (("Activity", old.activities, new.activities), ("Trigger", old.triggers, new.triggers)):
        for name, activity in before.items():
            if name in after:
                found += field_breaks(name, activity, after[name], noun)
            else:
                found.append(Break(f"{noun} '{name}'", "it is removed", True, Change.WHOLE, ((name, ""),)))
    return found + setting_breaks(old, new)


def setting_breaks(old: Description, new: Description) -> list[Break]:
    found: list[Break] = []
    for kind in old.connections:
        # Where a kind is gone, the inputs that took it say so.
        if kind in new.connections and (settings := old.connections[kind].settings) != new.connections[kind].settings:
            found += _of_settings(kind, settings, new.connections[kind].settings, tuple(_inputs_taking(kind, old)))
    return found


def field_breaks(name: str, old: ActivityDescription, new: ActivityDescription, noun: str = "Activity") -> list[Break]:
    found = []
    for role, before, after in ((Role.INPUT, old.inputs, new.inputs), (Role.OUTPUT, old.outputs, new.outputs)):
        for field, change, text, certain in _of_fields(before, after, role) if before != after else ():
            # No trigger names its outputs: each of them starts its runs from the items.
            change = Change.WHOLE if noun == "Trigger" and role is Role.OUTPUT else change
            found.append(Break(f"{noun} '{name}'", f"{role.value} {text}", certain, change, ((name, field),)))
    return found


def _of_fields(old: Schema, new: Schema, role: Role) -> Iterator[tuple[str, Change, str, bool]]:
    """Nodes name inputs and outputs one by one, and every output is always there."""
    before, after = old.get("properties", {}), new.get("properties", {})
    change, comparison = Change.OUTPUT if role is Role.OUTPUT else Change.INPUT, Comparison(old, new, role)
    for field, schema in before.items():
        if field not in after:
            yield field, change, f"'{field}' is removed", True
            continue
        for gap in comparison.gaps(schema, after[field]):
            yield field, change, f"'{field}{gap.path}' {gap.text}", gap.certain
    for field in new.get("required", ()) if role is Role.INPUT else ():
        if field not in old.get("required", ()):
            how = "is now required" if field in before else "is new, and required"
            yield field, Change.REQUIRED_INPUT, f"'{field}' {how}", True


def _of_settings(kind: str, old: Schema, new: Schema, places: tuple[tuple[str, str], ...]) -> Iterator[Break]:
    for gap in Comparison(old, new, Role.SETTING).gaps(old, new):
        place = f"setting '{gap.path[1:]}'" if gap.path else "it"
        yield Break(f"Connection kind '{kind}'", f"{place} {gap.text}", gap.certain, Change.INPUT, places)


def _inputs_taking(kind: str, module: Description) -> Iterator[tuple[str, str]]:
    for name, activity in module.callables.items():
        for field, schema in activity.inputs.get("properties", {}).items():
            if schema_holds(schema, lambda part: isinstance(part.get("kinds"), list) and kind in part["kinds"]):
                yield name, field
