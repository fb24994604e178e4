"""One file for each kind of node. Its `evaluate` only reads, and returns what is then to be done with the node."""

from collections.abc import Callable, Mapping
from typing import Any

from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.nodes import (
    activity,
    event,
    exclusive,
    form,
    launch,
    parallel,
    start_run,
    subprocess,
    wait,
)
from spider_coordinator.language import plan

KINDS: Mapping[type, Callable[[Evaluation, Any], Action]] = {
    plan.ActivityStep: activity.evaluate,
    plan.EventStep: event.evaluate,
    plan.ExclusiveStep: exclusive.evaluate,
    plan.FormStep: form.evaluate,
    plan.LaunchStep: launch.evaluate,
    plan.ParallelStep: parallel.evaluate,
    plan.StartRunStep: start_run.evaluate,
    plan.SubprocessStep: subprocess.evaluate,
    plan.WaitStep: wait.evaluate,
}
