"""What the version that a run moves to asks for, and that run will not do."""

from collections.abc import Iterator, Sequence

from spider_coordinator.language.plan import Node, written_by

_MOST_NAMED = 20
Pair = tuple[Node, Node]  # This is a node and its counterpart.


def of(passed: Sequence[Node], succeeded: Sequence[Pair], entered: Sequence[Pair]) -> list[str]:
    """`entered` has the open nodes that have begun their lists."""
    notes = {
        "The run is past these nodes, and does not run them": [node.name for node in passed],
        "What these have done so far will not be undone, since only one of the versions gives them an undo": [
            new.name for old, new in succeeded if bool(old.undo) != bool(new.undo)
        ],
        "These have new outputs, which were not kept from what they have done so far": [
            new.name for old, new in succeeded if not _kept(new) <= _kept(old)
        ],
        "These variables belong elsewhere now, and have not kept their values": sorted(
            {name for pair in entered for name in _with_another_owner(*pair)}
        ),
    }
    return [f"{text}: {_listed(names)}" for text, names in notes.items() if names]


def _kept(node: Node) -> set[str]:
    """The rounds of a loop keep their outputs by name, until it has ended."""
    return {each.source.text if node.loop else f"{each.variable.text} {each.source.text}" for each in node.outputs}


def _with_another_owner(old: Node, new: Node) -> Iterator[str]:
    """Yield the names that a sub-process has to itself in one version, and writes further out in the other."""
    for one, other in ((old, new), (new, old)):
        for name in one.step.own_variables().keys() - other.step.own_variables().keys():
            if any(name in (word.text for word in written_by(node)) for node in other.inwards()):
                yield name


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else "")
