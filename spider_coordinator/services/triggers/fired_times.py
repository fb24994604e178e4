"""The times at which a schedule has fired, so that none fires twice when the clock comes by again."""

from spider_coordinator.language.schedules import Schedule

# The first and the last of each series of firings without a gap, in order.
Spans = list[tuple[float, float]]
_MOST_SPANS = 100


def with_firing(spans: Spans, schedule: Schedule, at: float) -> Spans:
    joined: Spans = []
    for first, last in sorted([*spans, (at, at)]):
        touches = joined and (first <= joined[-1][1] or (first == at and schedule.after(joined[-1][1]) == at))
        if touches:
            joined[-1] = (joined[-1][0], max(joined[-1][1], last))
        else:
            joined.append((first, last))
    return joined[-_MOST_SPANS:]


def next_firing(spans: Spans, schedule: Schedule, now: float) -> float | None:
    """Return the schedule's first time after `now` at which it has not fired."""
    at = schedule.after(now)
    for first, last in spans:
        if at is not None and first <= at <= last:
            at = schedule.after(last)
    return at
