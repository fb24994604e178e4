"""Random processes are played on every path, to see that warnings of null and of no value are true and come."""

import itertools
import random
from collections import Counter

import pytest

from tests.coordinator.type_check.books import warnings

FLAGS = ("a", "b", "c")
CONDITIONS = ("a", "b", "c", "not a", "not b", "a and b", "b or c")


def draw(chance, numbers, depth=0):
    ids, nodes = [f"n{next(numbers)}" for _ in range(chance.randint(2, 4))], []
    for place, node_id in enumerate(ids):
        node, name, drawn = {"id": node_id}, chance.choice("xy"), chance.random()
        if drawn < 0.2 and ids[place + 2 :]:
            targets = [chance.choice([*ids[place + 1 :], "end"]) for _ in range(chance.randint(1, 2))]
            branches = [{"when": f"${{{chance.choice(CONDITIONS)}}}", "next": target} for target in targets]
            nodes.append(node | {"gateway": "exclusive", "branches": [*branches, {"next": ids[place + 1]}]})
            continue
        if drawn < 0.35 and depth < 2:
            node["subprocess"] = {"nodes": draw(chance, numbers, depth + 1)}
        else:
            node["set"] = {name: 1} if drawn < 0.75 else {"read": f"${{{name} + 1}}"}
        nodes.append(node | ({"when": f"${{{chance.choice(CONDITIONS)}}}"} if chance.random() < 0.6 else {}))
    return nodes


def play(nodes, flags, written, reads):
    """Note for each node that reads whether its variable had been written."""

    def holds(part):
        return eval(part.get("when", "${True}")[2:-1], {}, flags)

    place, ids = 0, [*(node["id"] for node in nodes), "end"]
    while place < len(nodes):
        node, place = nodes[place], place + 1
        if "branches" in node:
            place = ids.index(next(branch["next"] for branch in node["branches"] if holds(branch)))
        elif holds(node) and "subprocess" in node:
            play(node["subprocess"]["nodes"], flags, written, reads)
        elif holds(node) and "read" in node["set"]:
            reads.setdefault(node["id"], set()).add(node["set"]["read"][2] in written)
        elif holds(node):
            written.update(node["set"])


def tally(seeds, first_values):
    counts = Counter()
    for seed in seeds:
        nodes, reads = draw(random.Random(seed), itertools.count()), {}
        for values in itertools.product((False, True), repeat=len(FLAGS)):
            play(nodes, dict(zip(FLAGS, values, strict=True)), set(), reads)
        source = {
            "process": "p",
            "parameters": {flag: {"type": "boolean"} for flag in FLAGS},
            "variables": first_values,
            "nodes": [{"id": "all", "subprocess": {"nodes": nodes}}, {"id": "last", "set": {"x": 0, "y": 0}}],
        }
        warned = {each.node_id for each in warnings(source)}
        assert not {node_id for node_id in warned if reads.get(node_id) == {True}}, (seed, nodes)
        counts.update((False in seen, node_id in warned) for node_id, seen in reads.items())
    return counts


@pytest.mark.full
@pytest.mark.parametrize("first_values", [{}, {"x": None, "y": None}])
def test_a_read_that_always_finds_a_value_gets_no_warning_and_most_others_do(first_values):
    counts = tally(range(120), first_values)
    assert counts[False, False] > 10
    assert counts[True, True] > 3 * counts[True, False]
