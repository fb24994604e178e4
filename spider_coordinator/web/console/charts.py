"""The geometry of the dashboard's chart, in percentages of its width and height."""

import math
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from spider_coordinator.model.statuses import AT_REST, Status

GROUPS = MappingProxyType(
    {
        "Succeeded": (Status.SUCCEEDED,),
        "Failed": (Status.FAILED,),
        "Busy": tuple(each for each in Status if each not in AT_REST),
    }
)
_MOST_LABELS = 8


class Bar(NamedTuple):
    group: str
    top: float
    height: float


class Column(NamedTuple):
    label: str
    is_labelled: bool
    is_minor: bool  # Every other label is left out where the chart is narrow.
    middle: float
    counts: dict[str, int]
    bars: list[Bar]


class Chart(NamedTuple):
    columns: list[Column]
    bar_width: float
    levels: list[tuple[int, float]]  # a count, and how far down its line is


def grouped(counts: Mapping[Status, int], groups: Iterable[str] = GROUPS) -> dict[str, int]:
    return {group: sum(counts.get(status, 0) for status in GROUPS[group]) for group in groups}


def chart(labels: list[str], counts: list[dict[str, int]]) -> Chart:
    highest = max(4, *(sum(each.values()) for each in counts))
    power = 10 ** int(math.log10(highest / 4))
    step = next(power * each for each in (1, 2, 5, 10) if 4 * power * each >= highest)
    top, width, every = step * math.ceil(highest / step), 100 / len(labels), math.ceil(len(labels) / _MOST_LABELS)
    columns = []
    for index, (label, parts) in enumerate(zip(labels, counts, strict=True)):
        bars, reached = [], 100.0
        for group, count in parts.items():
            if count:
                # One failure among thousands must still show.
                height = max(100 * count / top, 1.5)
                bars.append(Bar(group, reached := reached - height, height))
        from_last = len(labels) - 1 - index
        columns.append(
            Column(label, from_last % every == 0, from_last % (2 * every) != 0, width * (index + 0.5), parts, bars)
        )
    return Chart(columns, min(width * 0.66, 7), [(level, 100 - 100 * level / top) for level in range(0, top + 1, step)])
