"""Edits of lists, as the API takes them: what is not touched stays as it was typed."""

import json
import random
import re
from contextlib import suppress

import pytest
import yaml

from spider_coordinator.language.edits import Edit, edit
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.limits import Limits

FILE = """\
process: p  # name
nodes:
  # About a
  - id: a
    inputs: {version: 3.10}  # stays

  - id: b
    subprocess:
      nodes:
      - {id: c, zip: 007}
# The end
"""


def typed(value):
    if isinstance(value, dict):
        return {"entries": [[key, typed(part)] for key, part in value.items()]}
    if isinstance(value, list):
        return [typed(part) for part in value]
    return value if isinstance(value, str) else {"plain": json.dumps(value)}


def edited(source, *edits, file_format="yaml"):
    return edit(source, file_format, [Edit(**each) for each in edits], Limits()).source


def test_tree_has_scalars_as_typed():
    tree = edit("a: [3.10, '3.10', 007, x, ]\n2:\n", "yaml", [], Limits()).model_dump(mode="json")["tree"]
    assert tree == {"entries": [["a", [{"plain": "3.10"}, "3.10", {"plain": "007"}, "x"]], ["2", {"plain": ""}]]}


def test_new_nodes_are_indented_like_a_file_written_by_hand():
    first = {"op": "insert", "path": ["nodes", 0], "value": typed({"id": "a", "activity": "m/x@1"})}
    source = edited("process: p\nnodes: []\n", first)
    source = edited(source, {"op": "set", "path": ["nodes", 0, "inputs", "text"], "value": "${x}"})
    source = edited(source, {"op": "set", "path": ["variables", "x"], "value": {"plain": "1"}, "before": "nodes"})
    assert source == (
        'process: p\nvariables:\n  x: 1\nnodes:\n  - id: a\n    activity: m/x@1\n    inputs:\n      text: "${x}"\n'
    )


def test_moved_node_takes_its_comments_along():
    moved = edited(FILE, {"op": "move", "origin": ["nodes", 0], "path": ["nodes", 1, "subprocess", "nodes", 1]})
    assert moved.endswith("007}\n      # About a\n      - id: a\n        inputs: {version: 3.10}  # stays\n# The end\n")
    assert moved.count("# About a") == 1


def test_copy_can_be_changed_in_the_same_request():
    copied = edited(
        FILE,
        {"op": "copy", "origin": ["nodes", 0], "path": ["nodes", 1]},
        {"op": "set", "path": ["nodes", 1, "id"], "value": "a2"},
    )
    assert copied == FILE.replace("stays\n", "stays\n\n  # About a\n  - id: a2\n    inputs: {version: 3.10}  # stays\n")


def test_inserting_and_removing_gives_the_file_back():
    for index in range(3):
        longer = edited(FILE, {"op": "insert", "path": ["nodes", index], "value": typed({"id": "n"})})
        assert edited(longer, {"op": "remove", "path": ["nodes", index]}) == FILE


def test_aliases_outlive_their_anchor():
    source = "nodes:\n  - {id: a, inputs: &x {zip: 007}}\n  - {id: b, inputs: *x}  # b\n"
    assert edited(source, {"op": "remove", "path": ["nodes", 0]}) == "nodes:\n  - {id: b, inputs: {zip: 007}}  # b\n"
    assert edited(source, {"op": "move", "origin": ["nodes", 1], "path": ["nodes", 0]}) == (
        "nodes:\n  - {id: b, inputs: {zip: 007}}  # b\n  - {id: a, inputs: &x {zip: 007}}\n"
    )


def test_plain_value_cannot_bring_yaml_of_its_own():
    assert edited("a: 1\n", {"op": "set", "path": ["a"], "value": {"plain": "1\nb: 2"}}) == 'a: "1\\nb: 2"\n'


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        ({"op": "insert", "path": ["nodes", 3], "value": "x"}, "not a place in a list"),
        ({"op": "insert", "path": [0], "value": "x"}, "not an item of a list"),
        ({"op": "set", "path": ["nodes", -1, "id"], "value": "x"}, "not an item of a list"),
        ({"op": "set", "path": ["title"], "value": 1}, "a value is a string"),
        ({"op": "rename", "path": ["title"], "value": "x"}, "not an entry of a mapping"),
        ({"op": "rename", "path": ["nodes", 0], "value": "x"}, "not an entry of a mapping"),
        ({"op": "rename", "path": ["process"], "value": ["x"]}, "the new key"),
        ({"op": "rename", "path": ["process"], "value": "nodes"}, "there already is a 'nodes'"),
        ({"op": "copy", "path": ["nodes", 0]}, "not an item of a list"),
        ({"op": "move", "origin": ["nodes", 1], "path": ["nodes", 1, "subprocess", "nodes", 0]}, "into itself"),
    ],
)
def test_impossible_edit_is_refused_with_its_cause(wish, cause):
    with pytest.raises(Invalid, match=f"Edit 1 cannot be made: .*{cause}"):
        edited(FILE, wish)


def test_edit_cannot_take_a_file_past_the_limits():
    with pytest.raises(Invalid, match="process_nesting"):
        edited(FILE, {"op": "set", "path": ["deeper"] * 200, "value": [[[[[[[[[[["x"]]]]]]]]]]]})
    with pytest.raises(Invalid, match="process_bytes"):
        edited(FILE, {"op": "set", "path": ["title"], "value": "x" * Limits().process_bytes})


def _nodes(chance, depth):
    return [
        {"id": f"n{chance.randrange(10**9)}", "text": chance.choice(["x", "a: b", "two\nlines\n", "no", 1, None])}
        | ({"nodes": _nodes(chance, depth - 1)} if depth and chance.random() < 0.5 else {})
        for _ in range(chance.randint(0, 3))
    ]


def _lists(holder, path=()):
    if "nodes" in holder:
        yield (*path, "nodes"), holder["nodes"]
        for index, node in enumerate(holder["nodes"]):
            yield from _lists(node, (*path, "nodes", index))


def _any_edit(chance, value):
    """Makes it in the value too."""
    (path, items), (origin, others) = chance.choices(list(_lists(value)), k=2)
    at, op = chance.randint(0, len(items)), chance.choice(["insert", "remove", "move", "copy", "set"])
    origin = (*origin, index := chance.randrange(len(others) or 1))
    if op == "insert" or not others or path[: len(origin)] == origin:
        items.insert(at, {"id": "new", "nodes": _nodes(chance, 1)})
        return {"op": "insert", "path": [*path, at], "value": typed(items[at])}
    if op == "remove":
        del others[index]
        return {"op": op, "path": origin}
    if op == "set":
        others[index]["loop"] = {"over": [1, {"a": 2}]}
        return {"op": op, "path": [*origin, "loop"], "value": typed(others[index]["loop"])}
    items.insert(at, json.loads(json.dumps(others[index])))
    if op == "move":
        del others[index + (others is items and at <= index)]
    return {"op": op, "path": [*path, at], "origin": origin}


@pytest.mark.full
def test_any_edits_of_lists_give_the_edited_values():
    for seed in range(300):
        chance = random.Random(seed)
        value, file_format = {"nodes": _nodes(chance, 2), "last": 1}, chance.choice(["json", "yaml", "yaml"])
        if file_format == "json":
            source = json.dumps(value, indent=chance.choice([None, 2, "\t"]))
        else:
            source = yaml.safe_dump(value, default_flow_style=chance.choice([None, True, False]), sort_keys=False)
            source = re.sub(r"(?m)^ *- id: (\w+)$", r"\g<0>  # \1", source)
        source = source.replace("\n", chance.choice(["\n", "\r\n"]))
        edits = [_any_edit(chance, value) for _ in range(chance.randint(1, 4))]
        text = edited(source, *edits, file_format=file_format)
        assert (json.loads if file_format == "json" else yaml.safe_load)(text) == value, seed
        assert all(node == comment for node, comment in re.findall(r"id: (\w+)  # (\w+)", text)), seed
        if all(each["op"] in ("insert", "set") for each in edits):
            assert re.findall("# .*", text) == re.findall("# .*", source), seed


@pytest.mark.full
def test_made_up_edits_are_made_or_refused():
    sources = [
        FILE,
        "a: &x {b: [1, 2]}\nnodes:\n  <<: *x\nb: *x",
        "nodes:\n- - 1\n  - |\n    x\n-\n- [a: 1]",
        "{}",
        "[]",
    ]
    steps, made = ["nodes", "a", "b", "<<", "", "subprocess", 0, 0, 1, 2, -1], 0
    values = [None, "x", [], [[]], {"plain": ""}, {"plain": "~"}, {"entries": []}, typed({"a": [{"b": 1}]})]
    for seed in range(2400):
        chance = random.Random(seed)
        edits = [
            {"op": chance.choice(["set", "remove", "rename", "insert", "move", "copy"])}
            | {"value": chance.choice(values)}
            | {
                key: [chance.choice(steps[:3]), *chance.choices(steps, k=chance.randint(0, 2))]
                for key in ("path", "origin")
            }
            for _ in range(chance.randint(1, 3))
        ]
        with suppress(Invalid):
            answer = edit(chance.choice(sources), "yaml", [Edit(**each) for each in edits], Limits())
            assert edit(answer.source, "yaml", [], Limits()).tree == answer.tree, seed
            made += 1
    assert made > 200
