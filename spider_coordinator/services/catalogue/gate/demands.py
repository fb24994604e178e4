"""Where a release asks more of an agent than an earlier one."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from spider_coordinator.services.catalogue.gate.wording import listed
from spider_sdk.contracts.demands import Capabilities, Demand, Test, merge
from spider_sdk.contracts.manifest import Description


@dataclass(frozen=True)
class Tightening:
    demand: str
    activities: list[str]  # empty if it holds for all of them
    lost: list[str]  # of the fleet: those that could run one of them, and do not meet this demand

    def __str__(self) -> str:
        who = f"{listed([repr(name) for name in self.activities])} now" if self.activities else "The module now"
        return f"{who} {'demand' if len(self.activities) > 1 else 'demands'} {self.demand}."


def tightenings(old: Description, new: Description, fleet: Mapping[str, Capabilities]) -> list[Tightening]:
    """`fleet` has agents and pools, by the names under which to show them."""
    shared = [name for name in old.callables if name in new.callables]
    activities: dict[str, list[str]] = {}
    lost: dict[str, set[str]] = {}
    for name in shared:
        before, after = (merge({}, (), each.demands, each.callables[name].demands) for each in (old, new))
        for demand in (each for each in after if each not in before):
            able = {who: has for who, has in fleet.items() if all(each.met_by(has) for each in before)}
            unable = {who for who, has in able.items() if not demand.met_by(has)}
            if unable or _is_tighter(demand, [each for each in before if each.key == demand.key]):
                activities.setdefault(str(demand), []).append(name)
                lost.setdefault(str(demand), set()).update(unable)
    return [
        Tightening(demand, [] if names == shared else names, sorted(lost[demand]))
        for demand, names in activities.items()
    ]


def _is_tighter(demand: Demand, before: list[Demand]) -> bool:
    """Try an agent without the key, and one with each value at which a demand's verdict changes."""
    values = {"0", "other value", *(value for each in (demand, *before) for value in _edges(each))}
    agents = [{}, *({demand.key: value} for value in values)]
    return any(all(each.met_by(agent) for each in before) and not demand.met_by(agent) for agent in agents)


def _edges(demand: Demand) -> Iterator[str]:
    test = demand.wanted
    if not isinstance(test, Test):
        yield from filter(None, [test])
        return
    yield from (str(value) for value in (*(test.one_of or ()), test.not_, test.at_least) if value is not None)
    for specifier in SpecifierSet(test.version or ""):
        with suppress(InvalidVersion):
            parts = (*Version(specifier.version.removesuffix(".*")).release, 0, 0, 0)
            yield ".".join(map(str, parts))
            for index, part in enumerate(parts):
                yield ".".join(map(str, (*parts[:index], part + 1)))
