"""A case is of the version on which its run began, but a move with a map gives the run's nodes other ids."""

import re
from dataclasses import replace

from spider_coordinator.engine.run import Run
from spider_coordinator.language.plan import Node
from spider_coordinator.model.node_ids import former_version
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.store.run_journal import Line

# Only the log has the maps.
_MOVE = "The run is moved from "
_PAIR = re.compile(r", ([^\s,]+) as ([^\s,]+)")


class FirstIds:
    def __init__(self, run: Run, lines: list[Line]) -> None:
        moves = [line.text for line in lines if line.node_key is None and line.text.startswith(_MOVE)]
        self._run, self._ways_back = run, [{new: old for old, new in _PAIR.findall(text)} for text in moves]

    def planned(self, row: NodeRow) -> Node:
        """Return the row's node, with the id that it had before any move."""
        node = self._run.planned(row)
        node_id = node.id
        # The last move has not renamed what was left behind, though it may have given its id to another.
        for way_back in reversed(self._ways_back[:-1] if former_version(row.node_id) else self._ways_back):
            node_id = way_back.get(node_id, node_id)
        return node if node_id == node.id else replace(node, id=node_id)
