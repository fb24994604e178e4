"""Turns the moments of a run into the delays of its stand-ins."""

import math

from spider_coordinator.language.plan import ParallelStep, Plan
from spider_coordinator.model.times import exact_duration
from spider_coordinator.services.cases.story import Story


def is_concurrent(plan: Plan) -> bool:
    return any(
        isinstance(node.step, ParallelStep) or (node.loop and node.loop.parallel > 1) for node in plan.nodes.values()
    )


class Timing:
    """Delays are in whole seconds, unless milliseconds may decide what comes first."""

    def __init__(self, story: Story) -> None:
        plan, self.start = story.run.plan, story.run.row.started_at or 0
        has_deadline = any(node.timeout_seconds and node.lists for node in plan.nodes.values())
        self._is_exact = is_concurrent(plan) or has_deadline or not story.is_at_rest
        moments = {self.start, story.end}
        for visit in story.visits:
            moments.update(filter(None, (visit.began, visit.ended, visit.late and visit.late.time)))
        # Rounding must not make two moments one, or their order would be lost.
        self._milliseconds: dict[float, int] = {}
        last = -math.inf
        for moment in sorted(moments):
            self._milliseconds[moment] = last = int(max(round((moment - self.start) * 1000), last + 1))

    def between(self, began: float, ended: float) -> float:
        milliseconds = max(self._milliseconds[ended] - self._milliseconds[began], 0)
        return milliseconds / 1000 if self._is_exact else milliseconds // 1000


def after(seconds: float) -> dict[str, str]:
    return {"after": exact_duration(seconds)} if seconds > 0 else {}
