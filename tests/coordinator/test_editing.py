"""An edit changes one value of a file, and nothing else in its text."""

import json
import random
import re

import pytest
import yaml

from spider_coordinator.language.value_edits import Editor

GONE = object()


def edited(source, *edits, file_format="yaml"):
    editor = Editor(source, file_format)
    for path, value in edits:
        steps = tuple(int(step) if step.isdigit() else step for step in path.split("."))
        editor.remove(steps) if value is GONE else editor.set(steps, value)
    return editor.text()


@pytest.mark.parametrize(
    ("source", "edits", "expected"),
    [
        ("a: m/x@1  # why\nb: 007\n", {"a": "m/x@2"}, "a: m/x@2  # why\nb: 007\n"),
        ("a: 'x'\nb: \"x\"", {"a": "it's", "b": "y"}, "a: 'it''s'\nb: \"y\""),
        ("a: x\nb: x\nc: x\n", {"a": "no", "b": "1.10", "c": "p: #q"}, 'a: "no"\nb: "1.10"\nc: "p: #q"\n'),
        ("a: |\n  text\n\nb: 1\n", {"a": "x"}, "a: |-\n  x\n\nb: 1\n"),
        ("a: False\nb: x\nc: x\n", {"a": "False", "b": "NULL", "c": "~"}, 'a: "False"\nb: "NULL"\nc: "~"\n'),
        ("a: &x 'False'\nb: *x\nc: True\n", {"a": GONE}, 'b: "False"\nc: True\n'),
        ("a: !!str 5\nb: &x !!int '5'\nc: *x\n", {"a": False, "b": "6"}, "a: false\nb: &x '6'\nc: 5\n"),
        ("a:\nb: 1\n", {"a": "x"}, 'a: "x"\nb: 1\n'),
        ("\ufeffé: 😀\r\nb: 1\r\nc: 2\r\n", {"b": GONE, "d": [1]}, "\ufeffé: 😀\r\nc: 2\r\nd: [1]\r\n"),
        ("a: 1\nb: 2  # two\nc: 3", {"b": GONE}, "a: 1\n# two\nc: 3"),
        ("a: 1\nb:  # one\n  # two\n  c: '# no'\nd: 1\n", {"b": GONE}, "a: 1\n# one\n# two\nd: 1\n"),
        ("a:\n  b: 1\nc: 2\n", {"a.b": GONE}, "a: {}\nc: 2\n"),
        ("a: {b: 1, c: 2, d: 3}\n", {"a.b": GONE}, "a: {c: 2, d: 3}\n"),
        ("a: {b: 1, c: 2, d: 3}\n", {"a.c": GONE, "a.d": GONE}, "a: {b: 1}\n"),
        ("a: {b: 1}\n", {"a.c": None}, "a: {b: 1, c: null}\n"),
        ("a: &x {b: 1, c: 2}\nd: *x\n", {"a.b": GONE, "d.b": GONE}, "a: &x {c: 2}\nd: *x\n"),
        ("a: &x {b: 1, c: 007}\nd: *x\n", {"d.b": GONE}, "a: &x {b: 1, c: 007}\nd: {c: 007}\n"),
        ("a: &x old\nb: *x\n", {"a": "new"}, 'a: &x new\nb: "old"\n'),
        ("a: &x 1\nb: *x\n", {"a": GONE}, "b: 1\n"),
        ("a: &x {b: 1}\nc:\n  <<: *x\n  d: 2\n", {"a.b": 3, "c.b": 3}, "a: &x {b: 3}\nc:\n  <<: *x\n  d: 2\n"),
        ("a: &x {b: 1}\nc:\n  <<: *x\n", {"c.b": 3}, "a: &x {b: 1}\nc:\n  <<: *x\n  b: 3\n"),
        ("a: &x {b: 1, e: 2}\nc:\n  <<: *x\n", {"c.b": GONE}, "a: &x {b: 1, e: 2}\nc:\n  e: 2\n"),
    ],
)
def test_yaml_keeps_its_looks(source, edits, expected):
    assert edited(source, *edits.items()) == expected


def test_json_keeps_its_looks():
    source = '{\n\t"a": 1.10,\n\t"b": {"c": "x", "d": 2},\n\t"e": []\n}\n'
    edits = [("e", GONE), ("b.c", "y"), ("b.f", True)]
    assert edited(source, *edits, file_format="json") == '{\n\t"a": 1.10,\n\t"b": {"c": "y", "d": 2, "f": true}\n}\n'


def test_entry_can_be_added_ahead_of_another():
    editor = Editor("process: p\nnodes: []\n", "yaml")
    editor.set(("demands",), {"a": "1"}, before="nodes")
    assert editor.text() == 'process: p\ndemands: {a: "1"}\nnodes: []\n'


def test_finds_nodes_at_any_depth():
    source = "nodes: [{id: a, subprocess: {nodes: [{id: b}]}}, {id: c, branches: [{nodes: [{id: d}]}]}]"
    found = {node.values["id"].text: path for path, node in Editor(source, "yaml").nodes()}
    assert list(found) == ["a", "b", "c", "d"] and found["d"] == ("nodes", 1, "branches", 0, "nodes", 0)


def _value(chance, made, depth):
    if made and chance.random() < 0.2:
        return chance.choice(made)  # PyYAML writes it as an alias
    if depth == 0 or chance.random() < 0.3:
        return chance.choice([1, None, True, "", "x", "no", "a: b", "it's, #1", "two\nlines\n", "é😀", "\u2028"])
    parts = {key: _value(chance, made, depth - 1) for key in chance.sample("abcde", chance.randint(0, 4))}
    made.append(parts if chance.random() < 0.75 else list(parts.values()))
    return made[-1]


def _places(value, path=()):
    if isinstance(value, dict | list):
        yield path, value
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(part, (*path, step))


def test_any_edits_give_the_edited_values_and_keep_every_comment():
    for seed in range(200):
        chance, made = random.Random(seed), []
        value = {"keep": 0} | {key: _value(chance, made, 3) for key in "xyz"}
        file_format = chance.choice(["json", "yaml", "yaml"])
        if file_format == "json":
            source = json.dumps(value, indent=chance.choice([None, 2]), ensure_ascii=False)
        else:
            source = yaml.safe_dump(value, default_flow_style=chance.choice([None, True, False]), width=40)
            source = re.sub(r"(?m)(: 1,?|^ *\w:)$", lambda match: f"{match[0]}  # note {match.start()}.", source)
        source = source.replace("\n", chance.choice(["\n", "\r\n"]))
        editor, value = Editor(source, file_format), json.loads(json.dumps(value))
        for _ in range(chance.randint(1, 4)):
            path, holder = chance.choice([place for place in _places(value) if place[1] != []])
            step = chance.choice("abcxy") if isinstance(holder, dict) else chance.randrange(len(holder))
            if isinstance(holder, dict) and step in holder and chance.random() < 0.6:
                del holder[step]
                editor.remove((*path, step))
            else:
                holder[step] = json.loads(json.dumps(_value(chance, [], 1)))
                editor.set((*path, step), holder[step])
        text = editor.text()
        assert (json.loads if file_format == "json" else yaml.safe_load)(text) == value, seed
        assert sorted(re.findall(r"# note \d+", text)) == sorted(re.findall(r"# note \d+", source)), seed
