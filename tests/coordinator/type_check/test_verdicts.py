"""Which processes get a warning of types, and where."""

import re
from pathlib import Path

import pytest
import yaml

from spider_coordinator.language.check import CheckContext, check
from tests.coordinator.type_check.books import LIMITS, context, warnings

TABLE = yaml.load((Path(__file__).parent / "verdicts.yaml").read_text(encoding="utf-8"), yaml.CSafeLoader)


def process(pair, twin):
    common, more = TABLE["common"], pair.get("with", {})
    parameters = common["parameters"] | more.get("parameters", {})
    return more | {"process": "p", "parameters": parameters, "nodes": common["nodes"] + pair[twin]}


@pytest.mark.parametrize("name", TABLE["pairs"])
def test_faulty_process_gets_one_warning_and_its_sound_twin_none(name):
    pair = TABLE["pairs"][name]
    (warning,) = warnings(process(pair, "faulty"))
    assert (warning.severity, warning.node_id, warning.concerns) == ("warning", "at", "file")
    assert pair["says"] in warning.message
    assert warnings(process(pair, "sound")) == []


TRIGGERS = """\
process: p
parameters: {number: {type: integer}, day: {type: string, default: ""}}
outputs: {twice: "${day / 2}"}
nodes: [{id: a, wait: 1s}]
triggers:
  - {id: poll, environment: Test, trigger: books/arrived@1, parameters: {day: "${item.dew}"}}
  - {id: hook, environment: Test, webhook: true, parameters: {number: "${query.n}", day: "${body.day}"}}
  - {id: clock, environment: Test, schedule: "@daily", parameters: {number: 1, day: "${time.day}"}}
  - {id: ask, environment: Test, form: {fields: {n: {type: integer}}}, send: {message: m, key: "${answers.m}"}}
"""


def test_warnings_have_their_places_also_in_outputs_and_triggers():
    found = [(each.line, each.column, each.node_id, each.message) for each in warnings(TRIGGERS)]
    expected = [
        (3, 18, None, "Output 'twice', in ${day / 2}: / does not work on text and a number."),
        (6, 5, "trigger/poll", "Parameter 'number': a number is needed, but item.number is text."),
        (6, 79, "trigger/poll", "Parameter 'day', in ${item.dew}: item has no key 'dew'."),
        (7, 71, "trigger/hook", "Parameter 'number', in ${query.n}: a number is needed, but query.n is text or a list"),
        (8, 85, "trigger/clock", "Parameter 'day', in ${time.day}: time is text, and has no key 'day'."),
        (9, 96, "trigger/ask", "'key', in ${answers.m}: answers has no key 'm'."),
    ]
    assert [(*each[:3], each[3][: len(wanted[3])]) for each, wanted in zip(found, expected, strict=True)] == expected


def test_an_error_in_a_value_leaves_the_warnings_and_one_in_the_paths_holds_them_back():
    source = "process: p\nnodes:\n  - {id: a, set: {x: '${1 + run.id}'}}\n  - {id: b, activity: books/book@1, %s}"

    def severities(keys):
        return [each.severity for each in check(source % keys, "yaml", context(), LIMITS).problems]

    assert severities("inputs: {count: 'No. ${run.id}'}") == ["warning", "error"]
    assert severities("next: nowhere") == ["error"]


def test_many_nodes_without_an_agent_do_not_crowd_out_a_warning_of_types():
    nodes = "".join(f"  - {{id: n{number}, activity: books/read@1}}\n" for number in range(210))
    source = f"process: p\nnodes:\n{nodes}  - {{id: last, wait: '${{5}}'}}"
    problems = check(source, "yaml", CheckContext(context().catalogue, agents=[]), LIMITS).problems
    assert [each.node_id for each in problems if each.concerns == "file"] == ["last"]
    assert all(re.match("No known agent", each.message) for each in problems if each.concerns == "installation")
