"""Which processes and agents a change of release would hit."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from spider_coordinator.language.uses import Use, uses
from spider_coordinator.language.value_edits import Editor
from spider_coordinator.services.catalogue.gate import Break
from spider_coordinator.services.catalogue.gate.wording import listed
from spider_coordinator.store import Connection, agents, processes, releases
from spider_sdk.contracts.demands import Capabilities


class Users:
    """The nodes and triggers that follow one major of a module, in all organizations. Pinned ones do not."""

    def __init__(self, connection: Connection, module: str, major: int) -> None:
        self._connection, self._module, self._major = connection, module, major

    def hit_by(self, change: Break) -> str:
        """Name the processes and nodes that the change hits. The text is empty if it hits none."""
        return self.where(lambda use: change.hits(use.reference.activity, use.inputs, use.outputs.values()))

    def where(self, test: Callable[[Use], bool]) -> str:
        hit = [(process, [use.name for use in found if test(use)]) for process, found in self._by_process]
        return listed(
            [f"{process} ({listed([repr(name) for name in names], 3)})" for process, names in hit if names], 20
        )

    @cached_property
    def _by_process(self) -> list[tuple[str, list[Use]]]:
        found = []
        for version in releases.list_versions_in_use(self._connection, self._module):
            source = processes.get_source(self._connection, version.id)
            following = [
                use
                for use in uses(Editor(source.text, source.format))
                if (use.reference.module, use.reference.major, use.reference.pinned)
                == (self._module, self._major, None)
            ]
            name = f"{version.organization}/{version.process}"
            older = f"version {version.number}" if version.number else "the draft"
            if not version.is_current:
                name = f"unfinished runs of {older} of {name}"
            elif not version.is_latest:
                name = f"{older} of {name}"
            found.append((name, following))
        return found


def known_fleet(connection: Connection) -> dict[str, Capabilities]:
    """Return the capabilities of the agents, and of the pools that are scaled to zero."""
    known = agents.list_all(connection)
    names, manned = Counter(each.name for each in known), {each.pool.id for each in known}
    empty = (pool for pool in agents.list_pools(connection) if pool.last_reported and pool.id not in manned)
    return {
        **{each.name if names[each.name] == 1 else f"{each.name} ({each.id})": each.capabilities for each in known},
        **{f"pool {pool.name}": pool.capabilities for pool in empty},
    }
