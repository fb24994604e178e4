"""Draws the next version of a process: a few of the changes that people make, with the ids that they have renamed."""

import copy

_LEAVES = ("activity", "wait", "form", "send")


def lists_in(nodes, is_undo=False):
    """Yield each list of nodes, and whether it is an `undo` list or inside one."""
    yield nodes, is_undo
    for node in nodes:
        for holder in [*node.get("branches", ()), node.get("subprocess", {})]:
            if "nodes" in holder:
                yield from lists_in(holder["nodes"], is_undo)
        if "undo" in node:
            yield from lists_in(node["undo"], True)


def nodes_of(process):
    return {node["id"]: node for nodes, _ in lists_in(process["nodes"]) for node in nodes}


class NextVersion:
    """It leaves alone what the invariants take for granted: handlers, conditions, and the nodes that show values."""

    def __init__(self, chance, process, new_id):
        self.chance, self.process, self.renamed, self._new_id = chance, copy.deepcopy(process), {}, new_id
        changes = [self._add, self._remove, self._swap, self._change_kind, self._wrap, self._turn_branches]
        changes += [self._retime, self._add_variables, self._change_undo]
        for change in chance.choices(changes, k=chance.randint(1, 3)):
            change()
        for _ in range(chance.choice([0, 1, 4])):
            self._rename()

    def _node(self, fits=lambda node: True):
        """Return a node that belongs to nothing if none fits."""
        found = [node for node in nodes_of(self.process).values() if fits(node)]
        return self.chance.choice(found) if found else {}

    def _place(self):
        """Return a list in which no `next` leads anywhere, and an index in it."""
        found = [
            (nodes, index)
            for nodes, is_undo in lists_in(self.process["nodes"])
            for index, node in enumerate(nodes)
            if not any("next" in branch for each in nodes for branch in each.get("branches", ()))
            and "last_v" not in node.get("set", ())
            and (index or not is_undo)
        ]
        return self.chance.choice(found) if found else ([self._activity()], 0)

    def _activity(self):
        return {"id": self._new_id(), "activity": "spider/set_variable@1", "inputs": {"value": 1}}

    def _add(self):
        nodes, index = self._place()
        nodes.insert(index, self._activity())

    def _remove(self):
        nodes, index = self._place()
        if len(nodes) > 1:
            del nodes[index]

    def _swap(self):
        nodes, index = self._place()
        if index and not isinstance(nodes[index - 1].get("inputs", {}).get("value"), dict):
            nodes[index - 1 : index + 1] = nodes[index], nodes[index - 1]

    def _change_kind(self):
        nodes, index = self._place()
        nodes[index] = {"id": nodes[index]["id"], "wait": "0s"}

    def _wrap(self):
        nodes, index = self._place()
        if any(kind in nodes[index] for kind in _LEAVES):
            nodes[index] = {"id": self._new_id(), "subprocess": {"nodes": [nodes[index]], "variables": {}}}

    def _turn_branches(self):
        branches = self._node(lambda node: node.get("gateway") in ("race", "parallel")).get("branches", [])
        branches.reverse()
        if branches and self.chance.randrange(2):
            branches.insert(0, {"nodes": [self._activity()]})

    def _retime(self):
        node = self._node(lambda node: node.keys() & {"form", "call", "subprocess"})
        if node.pop("timeout", None) is None:
            node["timeout"] = "2h"

    def _add_variables(self):
        """The process's outputs read one, and a sub-process's the other, so both fail if it has no value."""
        name, node = self._new_id(), self._node(lambda node: "subprocess" in node)
        self.process["variables"][name] = "${divisor + 1}"
        self.process["outputs"][name] = f"${{{name}}}"
        if node:
            node["subprocess"]["variables"][own := self._new_id()] = f"${{{name}}}"
            node["subprocess"]["nodes"].insert(0, self._activity() | {"inputs": {"value": f"${{{own}}}"}})

    def _change_undo(self):
        node = self._node(lambda node: "undo" in node and "subprocess" not in node)
        if node and self.chance.randrange(2):
            del node["undo"]
        elif node:
            node["undo"][0]["inputs"]["value"]["divisor"] = "${divisor}"

    def _rename(self):
        node, new = self._node(lambda node: node["id"] not in self.renamed.values()), self._new_id()
        for branch in (each for other in nodes_of(self.process).values() for each in other.get("branches", ())):
            if node and branch.get("next") == node["id"]:
                branch["next"] = new
        if node:
            self.renamed[node["id"]], node["id"] = new, new
