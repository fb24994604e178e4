"""The plans of stored versions."""

import threading
from collections import OrderedDict

from spider_coordinator.engine.moved_plans import with_former
from spider_coordinator.engine.requirements import PlannedVersion
from spider_coordinator.language.parser import NO_LIMITS, parse, read_document
from spider_coordinator.language.plan import Plan
from spider_coordinator.language.reader import Findings
from spider_coordinator.model.runs import RunRow
from spider_coordinator.store import Connection, processes

_KEPT_CHARACTERS = 4 << 20
_KEPT_MOVES = 16


class Plans:
    """Keeps the recently used ones. Safe from any thread."""

    def __init__(self) -> None:
        self._recent: OrderedDict[str, PlannedVersion] = OrderedDict()
        self._weights: dict[str, int] = {}
        self._weight = 0
        self._lock = threading.Lock()

    def get(self, connection: Connection, version_id: str) -> PlannedVersion:
        with self._lock:
            if version_id in self._recent:
                self._recent.move_to_end(version_id)
                return self._recent[version_id]
        source = processes.get_source(connection, version_id)
        plan = parse(read_document(source.text, source.format, NO_LIMITS), Findings(), NO_LIMITS)
        return self.keep(version_id, plan, source.text)

    def of(self, connection: Connection, run: RunRow) -> PlannedVersion:
        version = self.get(connection, run.version_id)
        if not (run.is_trigger_run and run.trigger):
            return self._of_moved(connection, version, run.former_versions) if run.former_versions else version
        if run.trigger not in version.of_triggers:
            plan = version.plan.for_trigger(version.plan.triggers[run.trigger])
            version.of_triggers[run.trigger] = PlannedVersion(plan)
        return version.of_triggers[run.trigger]

    def _of_moved(self, connection: Connection, version: PlannedVersion, former_ids: str) -> PlannedVersion:
        if (moved := version.of_moved.get(former_ids)) is None:
            moved = with_former(version, {each: self.get(connection, each).plan for each in former_ids.split()})
            if len(version.of_moved) >= _KEPT_MOVES:  # Each keeps other plans alive, beyond what is weighed here.
                version.of_moved = {}
            version.of_moved[former_ids] = moved
        return moved

    def keep(self, version_id: str, plan: Plan, source: str) -> PlannedVersion:
        with self._lock:
            if version_id not in self._recent:
                self._recent[version_id], self._weights[version_id] = PlannedVersion(plan), len(source) + 2000
                self._weight += self._weights[version_id]
            version = self._recent[version_id]
            # A few always stay, or the runs of three large files would take turns at being parsed.
            while self._weight > _KEPT_CHARACTERS and len(self._recent) > 16:
                self._weight -= self._weights.pop(self._recent.popitem(last=False)[0])
            return version
