"""One file for each kind of node. Its `evaluate` only reads, and returns what is then to be done with the node."""

from collections.abc import Callable, Mapping
from typing import Any

from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.nodes import (
    activity,
    call,
    event,
    exclusive,
    fail,
    form,
    launch,
    message,
    parallel,
    send,
    set_variables,
    start_run,
    subprocess,
    undo,
    wait,
)
from spider_coordinator.language import plan

KINDS: Mapping[type, Callable[[Evaluation, Any], Action]] = {
    plan.ActivityStep: activity.evaluate,
    plan.AwaitUndoingStep: undo.evaluate_wait,
    plan.CallStep: call.evaluate,
    plan.EventStep: event.evaluate,
    plan.ExclusiveStep: exclusive.evaluate,
    plan.FailStep: fail.evaluate,
    plan.FormStep: form.evaluate,
    plan.LaunchStep: launch.evaluate,
    plan.MessageStep: message.evaluate,
    plan.ParallelStep: parallel.evaluate,
    plan.RaceStep: parallel.evaluate,
    plan.SendStep: send.evaluate,
    plan.SetStep: set_variables.evaluate,
    plan.StartRunStep: start_run.evaluate,
    plan.SubprocessStep: subprocess.evaluate,
    plan.UndoCallStep: call.evaluate_undo,
    plan.UndoingStep: undo.evaluate_undoing,
    plan.UndoStep: undo.evaluate_list,
    plan.WaitStep: wait.evaluate,
}
