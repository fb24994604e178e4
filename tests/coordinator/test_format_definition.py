"""What the parser, the JSON Schema and the editor rely on in the definition of the process format."""

import pytest

from spider_coordinator.language.file_schema import NODE
from spider_coordinator.language.nodes import NODE_KINDS
from spider_coordinator.language.plan import Step
from spider_coordinator.language.triggers import TRIGGER_KEYS, TRIGGER_KINDS
from spider_coordinator.language.value_edits import Editor


@pytest.mark.parametrize(("kinds", "merged"), [(NODE_KINDS, NODE.keys), (TRIGGER_KINDS, TRIGGER_KEYS)])
def test_key_means_the_same_in_every_kind_that_has_it(kinds, merged):
    assert [
        (name, key.name) for name, kind in kinds.items() for key in kind.keys.values() if key != merged[key.name]
    ] == []


def test_every_step_has_a_kind_of_its_own():
    kinds = [step.kind for step in Step.__subclasses__()]
    assert len(kinds) == len(set(kinds))


def test_editor_finds_nodes_only_where_the_definition_has_them():
    source = """\
process: nested
variables: {nodes: [{id: data}]}
nodes:
  - id: a
    subprocess:
      nodes:
        - {id: b, gateway: parallel, branches: [{nodes: [{id: c, wait: 1s}]}]}
  - {id: d, activity: kit/typed@1, inputs: {nodes: [{id: data}]}}
"""
    assert [node.values["id"].text for _, node in Editor(source, "yaml").nodes()] == ["a", "b", "c", "d"]
