"""The check of types does work in proportion to the file, and a bounded amount on any file."""

import json

import pytest

from spider_coordinator.language.check import outline
from spider_coordinator.language.types.analysis import survey_of
from spider_coordinator.model.limits import Limits
from tests.coordinator.type_check.books import LIMITS, context, warnings


def write(number, **more):
    return {"id": f"n{number}", "set": {f"v{number}": "${size + 1}"}} | more


def gateway(kind, count):
    return [{"id": "all", "gateway": kind, "branches": [{"nodes": [write(each)]} for each in range(count)]}]


def choices(count):
    branches = [{"when": f"${{size == {each}}}", "next": f"n{each}"} for each in range(count)]
    return [{"id": "all", "gateway": "exclusive", "branches": branches}, *(write(n, next="end") for n in range(count))]


def cycles(count):
    def back(number):
        branches = [{"when": f"${{v{number} < 5}}", "next": f"n{number}"}, {"next": f"n{number + 1}"}]
        return {"id": f"back{number}", "gateway": "exclusive", "branches": branches}

    return [*(node for each in range(count // 2) for node in (write(each), back(each))), write(count // 2)]


def handled(count):
    nodes = [{"id": f"n{n}", "activity": "books/book@1", "outputs": {f"v{n}": "result"}} for n in range(count)]
    return [{"id": "all", "subprocess": {"nodes": nodes}, "on_error": {"as": "problem"}}]


SHAPES = {
    "conditions": lambda count: [write(each, when=f"${{size > {each}}}") for each in range(count)],
    "loops": lambda count: [write(each, loop={"over": "${range(size)}"}) for each in range(count)],
    "parallel": lambda count: gateway("parallel", count),
    "race": lambda count: gateway("race", count),
    "choices": choices,
    "cycles": cycles,
    "handled": handled,
}


def process(nodes, **more):
    return {"process": "p", "parameters": {"size": {"type": "integer"}}, "nodes": nodes} | more


def work(nodes):
    survey = survey_of(outline(json.dumps(process(nodes)), "json", LIMITS), context(), LIMITS)
    return LIMITS.type_check_work - survey.contracts.work.left


@pytest.mark.full
@pytest.mark.parametrize("shape", SHAPES)
def test_four_times_the_nodes_take_less_than_eight_times_the_work(shape):
    assert work(SHAPES[shape](160)) < 8 * work(SHAPES[shape](40))


def test_loops_at_the_deepest_nesting_around_the_deepest_expression_settle_together():
    nodes = [{"id": "in", "set": {"x": "${[x, {'a': x}]}", "y": "${" + "1 + " * 140 + "size.a}"}}]
    for level in range(47):
        nodes = [{"id": f"n{level}", "loop": {"over": "${range(size)}"}, "subprocess": {"nodes": nodes}}]
    (warning,) = warnings(process(nodes, variables={"x": 0}), Limits(process_nesting=48, type_check_work=50_000))
    assert "has no key 'a'" in warning.message


def test_a_value_that_doubles_at_each_step_keeps_a_small_type():
    nodes = [{"id": f"n{each}", "set": {"x": "${{'a': x, 'b': x}}"}} for each in range(60)]
    (warning,) = warnings(process([*nodes, {"id": "read", "set": {"y": "${x.a.b.c}"}}], variables={"x": 0}))
    assert "x.a.b has no key 'c'" in warning.message


def test_a_check_that_passes_its_limit_says_so():
    (warning,) = warnings(process(SHAPES["conditions"](20)), Limits(type_check_work=100))
    assert "limit type_check_work, 100," in warning.message
    assert warning.concerns == "file"
