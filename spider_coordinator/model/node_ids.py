"""The ids in a run's rows. A node that only a version before a move has is stored as `VERSION_ID:id`.

So an id names one planned node, also when the run's present version uses the same word for something else.
"""

SEPARATOR = ":"  # No id in a file has one.


def former_id(version_id: str, node_id: str) -> str:
    return f"{version_id}{SEPARATOR}{node_id}"


def former_version(node_id: str) -> str | None:
    """Return None if the node belongs to the run's present version."""
    return node_id.rpartition(SEPARATOR)[0] or None


def plain_id(node_id: str) -> str:
    """Return the id as its file has it."""
    return node_id.rpartition(SEPARATOR)[2]


def id_beside(node_id: str, other: str) -> str:
    """Return the id of another node of the same version."""
    return node_id[: node_id.find(SEPARATOR) + 1] + other
