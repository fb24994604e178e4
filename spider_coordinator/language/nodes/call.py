"""A node that starts a run of a process, and waits for its outputs."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, OUTPUTS, TIMEOUT, UNDO, NodeKind
from spider_coordinator.language.nodes.start_run import PARAMETERS, PROCESS, check_parameters


def _read(node: plan.Node, values: Values) -> plan.Step:
    call = values["call"]
    process, parameters = call["process"], call["parameters"]
    if process is None:
        return plan.EventStep()
    return plan.CallStep(process, values.reader.formulas(parameters), parameters.key_places, None)


def _check(checker: Checker, node: plan.Node, step: plan.CallStep) -> None:
    if called := check_parameters(checker, step):
        checker.outputs(node, list(called.outputs))


KIND = NodeKind(
    Key("call", keys.section(PROCESS, PARAMETERS), "[Runs another process](waiting.md#calls), and waits for it"),
    (NEXT, LOOP, OUTPUTS, TIMEOUT, UNDO),
    _read,
    {plan.CallStep: _check},
)
