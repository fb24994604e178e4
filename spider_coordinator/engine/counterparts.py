"""Says which node of another version stands for each node of a run."""

from collections.abc import Collection, Mapping

from spider_coordinator.language.plan import END, START, Node, Plan
from spider_coordinator.model.advice import Advice
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.node_ids import former_version, id_beside, plain_id
from spider_sdk.contracts.suggestions import hint


def is_in_file(node_id: str) -> bool:
    """The events are not, and neither are the nodes by which a run is undone or a trigger fires."""
    return "/" not in node_id and node_id not in (START, END)


def require_valid_map(mapping: Mapping[str, str], old_ids: Collection[str], new: Plan, version: int) -> None:
    olds, news = set(filter(is_in_file, old_ids)), set(filter(is_in_file, new.nodes))
    taken: dict[str, str] = {}
    for old_id, new_id in mapping.items():
        if old_id not in olds:
            raise Invalid(f"The run's version has no node '{old_id[:100]}' to map.{hint(old_id, olds)}")
        if new_id not in news:
            raise Invalid(f"Version {version} has no node '{new_id[:100]}' to map '{old_id}' to.{hint(new_id, news)}")
        if taken.setdefault(new_id, old_id) != old_id:
            raise Invalid(f"Both '{taken[new_id]}' and '{old_id}' are mapped to '{new_id}'. Only one of them can be.")


class Counterparts:
    """A counterpart has the same id, or the one that the map gives. It is of the same kind, and in the same place."""

    def __init__(self, old: Plan, new: Plan, mapping: Mapping[str, str]) -> None:
        self.old, self.new, self._mapping, self._mapped_to = old, new, mapping, set(mapping.values())
        self._found: dict[str, Node | str] = {}

    def of(self, node_id: str) -> Node | None:
        found = self._find(node_id)
        return found if isinstance(found, Node) else None

    def why_none(self, node_id: str) -> str | None:
        """Return what the new version has instead, in words that follow its name."""
        found = self._find(node_id)
        return found if isinstance(found, str) else None

    def namesake(self, node_id: str) -> Node | None:
        """Return the node that is meant to stand for it, whatever its kind and place."""
        own, slash, rest = plain_id(node_id).partition("/")  # The nodes that undo a node are named after it.
        if own in self._mapped_to and own not in self._mapping:
            return None
        return self.new.nodes.get(self._mapping.get(own, own) + slash + rest)

    def _find(self, node_id: str) -> Node | str:
        if node_id not in self._found:
            self._found[node_id] = self._look_for(node_id)
        return self._found[node_id]

    def _look_for(self, node_id: str) -> Node | str:
        old, new = self.old.nodes[node_id], self.namesake(node_id)
        own = old.id.partition("/")[0]
        if own and own != old.id and not self.old.trigger and (why := self.why_none(id_beside(node_id, own))):
            return why
        if new is None:
            return f"has no node for '{own}'. {Advice.MAP(node=own)}" if own == old.id else "no longer undoes that."
        if _kind(new) != _kind(old):
            return f"has '{new.id}' as {_kind(new)}, and not as {_kind(old)}."
        around = self.of(id_beside(node_id, old.parent.id)) if old.parent else None
        if new.parent is not around or (old.parent and around is None):
            return f"has '{new.id}' {_place(new)}, and not {_place(old)}."
        if former_version(node_id) and old.id in self.old.nodes and self.of(old.id) is new:
            return f"has another node as '{new.id}'."  # An earlier move has told the two apart.
        return new


def _kind(node: Node) -> str:
    more = [name for name, has in (("a loop", node.loop), ("same_agent", node.same_agent)) if has]
    return f"'{node.step.kind}'" + (f" with {' and '.join(more)}" if more else "")


def _place(node: Node) -> str:
    return f"inside '{node.parent.id}'" if node.parent else "at the top"
