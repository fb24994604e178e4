"""Turns a process file into a plan."""

import sys
from collections.abc import Callable
from itertools import pairwise
from typing import get_args

from spider_coordinator.language import plan
from spider_coordinator.language.document import Document, Entries, Format, Place, Scalar, Tree, Unreadable
from spider_coordinator.language.form_reader import read_form
from spider_coordinator.language.formulas import Formula
from spider_coordinator.language.json_reader import read_json
from spider_coordinator.language.parameters import read_parameters
from spider_coordinator.language.plan import END, START, Node, Plan, Word
from spider_coordinator.language.reader import Findings, Reader
from spider_coordinator.language.trigger_reader import read_triggers
from spider_coordinator.language.yaml_reader import read_yaml
from spider_coordinator.model.limits import Limits
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.values import shown_size
from spider_sdk.contracts.work import Screenshots

# A version that was accepted keeps running when a limit is lowered later.
NO_LIMITS = Limits.model_construct(
    process_bytes=sys.maxsize,
    process_nodes=sys.maxsize,
    expression_characters=sys.maxsize,
    loop_parallel=sys.maxsize,
    process_nesting=48,
    value_nesting=128,
)
FILE_KEYS = (
    *("$schema", "format", "process", "title", "description"),
    *("parameters", "variables", "demands", "screenshots", "triggers", "nodes"),
)
_ANY_NODE = ("id", "name", "description", "on_error")
NODE_KEYS = {
    "activity": (*_ANY_NODE, "next", "loop", "inputs", "outputs", "demands", "screenshots", "timeout", "retry"),
    "gateway": (*_ANY_NODE, "next", "loop", "branches"),
    "subprocess": (*_ANY_NODE, "next", "loop", "outputs", "demands", "screenshots", "retry"),
    "wait": (*_ANY_NODE, "next", "loop"),
    "start_run": (*_ANY_NODE, "next", "loop", "outputs"),
    "form": (*_ANY_NODE, "next", "loop", "outputs"),
}
_ALL_NODE_KEYS = frozenset(NODE_KEYS).union(*NODE_KEYS.values())
_SUBPROCESS_KEYS = ("nodes", "variables", "same_agent")
# Keys that belong elsewhere, or that other products have in a step.
_MEANT = {
    **dict.fromkeys(("nodes", "steps"), " To group nodes, write 'subprocess' with 'nodes' inside it."),
    **dict.fromkeys(("when", "if", "condition"), " A condition is the 'when' of a branch of 'gateway: exclusive'."),
    **dict.fromkeys(("over", "as", "parallel", "for_each"), " To repeat a node, write 'loop' with 'over' inside it."),
    **dict.fromkeys(("with", "parameters"), " An activity takes 'inputs'; 'parameters' goes inside 'start_run'."),
}


def deepest_nesting(limits: Limits) -> int:
    # A level of nodes takes up to four of YAML: the node, its branches, a branch, and that branch's nodes.
    return 4 * limits.process_nesting + limits.value_nesting + 8


def read_document(source: str, file_format: Format, limits: Limits) -> Document:
    if len(source) > limits.process_bytes or len(source.encode()) > limits.process_bytes:
        limit = shown_size(limits.process_bytes)
        raise Unreadable(Place(1, 1), f"The file is larger than the limit process_bytes, {limit}.")
    deepest = deepest_nesting(limits)
    source = source.removeprefix("\ufeff")
    return read_json(source, deepest) if file_format == "json" else read_yaml(source, limits.process_bytes, deepest)


def parse(document: Document, findings: Findings, limits: Limits) -> Plan:
    """The plan can be run only if no error was found."""
    if not isinstance(document.root, Entries):
        raise Unreadable(document.root.place, "This is not a process file, which starts with 'process: NAME'.")
    return _Parser(findings, limits).process(document.root)


class _Parser(Reader):
    def process(self, root: Entries) -> Plan:
        get = self.entries(root, "a process file", FILE_KEYS).values.get
        if self.count(get("format"), "'format'") not in (None, 1):
            raise Unreadable(root.key_places["format"], "This Spider reads only format 1. Upgrade it.")
        name = self.name(self.required(root, "process", "the file"), "'process'")
        parameters, variables = read_parameters(self, get("parameters")), self.variables(get("variables"))
        for both in variables.keys() & parameters.names:
            self.error(variables[both].place, f"'{both}' is already a parameter. Give it a default there instead.")
        self._nodes = {START: Node(START, "Start", root.place), END: Node(END, "End", root.place)}
        self._count = 0
        top = self._list(self.required(root, "nodes", "the file"), None)
        self._nodes[START].below = top[0].id if top else END
        description = self.word(get("description"), "'description'")
        return Plan(
            name=name.text if name else "",
            title=self.label(get("title"), "'title'") or (name.text if name else ""),
            description=description.text if description else "",
            parameters=parameters,
            variables=variables,
            demands=self.demands(get("demands")),
            screenshots=self.choice(get("screenshots"), "'screenshots'", get_args(Screenshots)),
            top=top,
            nodes=self._nodes,
            triggers=read_triggers(self, get("triggers"), parameters),
        )

    def _list(self, tree: Tree | None, parent: Node | None) -> list[Node]:
        if tree and parent and len(list(parent.outwards())) > self.limits.process_nesting:
            limit = self.limits.process_nesting
            raise Unreadable(tree.place, f"The nesting of nodes is deeper than the limit process_nesting, {limit}.")
        nodes = [self._node(item, parent) for item in self.items(tree, "'nodes'")]
        for node, below in pairwise(nodes):
            node.below = below.id
        return nodes

    def _node(self, tree: Tree, parent: Node | None) -> Node:
        self._count += 1
        if self._count > self.limits.process_nodes:
            limit = self.limits.process_nodes
            raise Unreadable(tree.place, f"The file has more nodes than the limit process_nodes, {limit:,}.")
        unnamed = f"on line {tree.place.line}"
        node = Node(f"{unnamed} ({self._count})", unnamed, tree.place, parent)
        if not isinstance(tree, Entries):
            self.error(tree.place, "A node must be a mapping that starts with 'id: NAME'.")
            return node
        identity = self.name(self.required(tree, "id", "a node"), "'id'")
        node.name = self.label(tree.values.get("name"), "'name'") or (identity.text if identity else unnamed)
        if identity and identity.text not in self._nodes:
            node.id = identity.text
        self._nodes[node.id] = node
        with self.findings.about(node):
            if identity and identity.text in (START, END):
                self.error(identity.place, f"The id '{identity.text}' belongs to the {identity.text} event.")
            elif identity and node.id != identity.text:
                line = self._nodes[identity.text].place.line
                self.error(identity.place, f"The id '{identity.text}' is already used on line {line}.")
            kind = self._kind(tree)
            self._common(node, tree)
            steps: dict[str, Callable[[Node, Entries], plan.Step]] = {
                "activity": lambda _, entries: self.activity(entries, "activity"),
                "gateway": self._gateway,
                "subprocess": self._subprocess,
                "wait": self._wait,
                "start_run": self._start_run,
                "form": lambda _, entries: read_form(self, entries.values["form"]),
            }
            if kind and self.required(tree, kind, "this node"):
                node.step = steps[kind](node, tree)
        return node

    def _kind(self, tree: Entries) -> str | None:
        kinds = [key for key in tree.values if key in NODE_KEYS]
        errors = self.findings.errors
        for key, place in tree.key_places.items():
            if key in _SUBPROCESS_KEYS and kinds == ["subprocess"]:
                self.error(place, f"'{key}' belongs inside 'subprocess'. Indent it further.")
            elif key not in _ALL_NODE_KEYS:
                self.error(
                    place, f"'{key[:100]}' has no meaning in a node.{_MEANT.get(key) or hint(key, _ALL_NODE_KEYS)}"
                )
            elif len(kinds) == 1 and key != kinds[0] and key not in NODE_KEYS[kinds[0]]:
                fitting = " or ".join(f"'{kind}'" for kind, keys in NODE_KEYS.items() if key in keys)
                self.error(place, f"'{key}' goes with {fitting}, not with '{kinds[0]}'.")
        if len(kinds) > 1:
            self.error(tree.key_places[kinds[1]], f"It has both '{kinds[0]}' and '{kinds[1]}'. Make these two nodes.")
        elif not kinds and errors == self.findings.errors:
            self.error(tree.place, f"A node needs one of: {', '.join(NODE_KEYS)}.")
        return kinds[0] if len(kinds) == 1 else None

    def _common(self, node: Node, tree: Entries) -> None:
        get = tree.values.get
        node.next = self.word(get("next"), "'next'")
        node.demands = self.demands(get("demands"))
        node.screenshots = self.choice(get("screenshots"), "'screenshots'", get_args(Screenshots))
        node.timeout_seconds = self.duration(get("timeout"), "'timeout'")
        if node.timeout_seconds == 0:
            self.error(tree.key_places["timeout"], "A timeout of zero would stop the activity at once. Leave it out.")
        outputs = self.entries(get("outputs"), "'outputs'")
        for name, place in outputs.key_places.items():
            source = self.word(self.required(outputs, name, "'outputs'"), "an output's name")
            if (variable := self.variable(Word(name, place))) and source:
                node.outputs.append(plan.Output(variable, source))
        if "loop" in tree.values:
            node.loop = self._loop(self.entries(get("loop"), "'loop'", ("over", "as", "parallel")))
        if "retry" in tree.values:
            keys = ("attempts", "delay", "backoff", "after_timeout")
            node.retry = self._retry(self.entries(get("retry"), "'retry'", keys))
        if "on_error" in tree.values:
            caught = self.entries(get("on_error"), "'on_error'", ("next", "as")).values.get
            variable = self.variable(self.word(caught("as"), "'as'"))
            node.on_error = plan.OnError(self.word(caught("next"), "'next'"), variable)

    def _loop(self, entries: Entries) -> plan.Loop | None:
        over = self.required(entries, "over", "'loop'")
        item = self.variable(self.word(entries.values.get("as"), "'as'"))
        parallel = self.count(entries.values.get("parallel"), "'parallel'") or 1
        if parallel > self.limits.loop_parallel:
            limit = self.limits.loop_parallel
            self.error(entries.key_places["parallel"], f"'parallel' is above the limit loop_parallel, {limit:,}.")
        return plan.Loop(self.formula(over), item.text if item else "item", parallel) if over else None

    def _retry(self, entries: Entries) -> plan.Retry:
        get = entries.values.get
        backoff = self.number(get("backoff"), "'backoff'")
        if backoff is not None and not 1 <= backoff <= 100:
            self.error(entries.key_places["backoff"], "'backoff' multiplies the delay, and must be from 1 to 100.")
        return plan.Retry(
            attempts=self.count(self.required(entries, "attempts", "'retry'"), "'attempts'") or 1,
            delay_seconds=self.duration(get("delay"), "'delay'") or 0,
            backoff=backoff or 1,
            after_timeout=self.flag(get("after_timeout"), "'after_timeout'"),
        )

    def _gateway(self, node: Node, tree: Entries) -> plan.Step:
        kind = self.choice(tree.values["gateway"], "'gateway'", ("exclusive", "parallel"))
        branches = self.items(self.required(tree, "branches", "a gateway"), "'branches'")
        if kind == "parallel":
            lists = (self.entries(branch, "a parallel branch", ("name", "nodes")) for branch in branches)
            return plan.ParallelStep([self._list(self.required(each, "nodes", "a branch"), node) for each in lists])
        if kind is None:
            return plan.EventStep()
        for key in {"next", "loop"} & tree.values.keys():
            self.error(
                tree.key_places[key], f"An exclusive gateway cannot have '{key}': its branches say what follows."
            )
        choices: list[plan.Choice] = []
        for branch in branches:
            entries = self.entries(branch, "an exclusive branch", ("name", "when", "next"))
            when = entries.values.get("when")
            if when is None and any(choice.when is None for choice in choices):
                self.error(entries.place, "Only one branch, the fallback, can be without 'when'.")
            if target := self.word(self.required(entries, "next", "a branch"), "'next'"):
                text = when.text.strip() if isinstance(when, Scalar) else ""
                choices.append(plan.Choice(self._condition(when) if when else None, text, target))
        return plan.ExclusiveStep(choices)

    def _condition(self, tree: Tree) -> Formula:
        formula = self.formula(tree)
        if () not in formula.templates or not formula.templates[()][0].is_single:
            self.error(tree.place, "'when' must be one expression that gives true or false, such as \"${total > 10}\".")
        return formula

    def _subprocess(self, node: Node, tree: Entries) -> plan.Step:
        entries = self.entries(tree.values["subprocess"], "'subprocess'", _SUBPROCESS_KEYS)
        variables = self.variables(entries.values.get("variables"))
        if node.loop and node.loop.item in variables:
            self.error(variables[node.loop.item].place, f"'{node.loop.item}' is already the loop's item.")
        if node.retry and node.retry.after_timeout:
            self.error(tree.key_places["retry"], "'after_timeout' belongs in the 'retry' of the activity itself.")
        return plan.SubprocessStep(
            self._list(self.required(entries, "nodes", "'subprocess'"), node),
            variables,
            self.flag(entries.values.get("same_agent"), "'same_agent'"),
        )

    def _wait(self, node: Node, tree: Entries) -> plan.Step:
        time = tree.values["wait"]
        if isinstance(time, Scalar):
            return plan.WaitStep(self.formula(time), until=False)
        until = self.required(self.entries(time, "'wait'", ("until",)), "until", "'wait'")
        return plan.WaitStep(self.formula(until), until=True) if until else plan.EventStep()

    def _start_run(self, node: Node, tree: Entries) -> plan.Step:
        entries = self.entries(tree.values["start_run"], "'start_run'", ("process", "parameters", "start_at"))
        process = self.name(self.required(entries, "process", "'start_run'"), "'process'")
        parameters, start_at = (
            self.entries(entries.values.get("parameters"), "'parameters'"),
            entries.values.get("start_at"),
        )
        if process is None:
            return plan.EventStep()
        return plan.StartRunStep(
            process, self.formulas(parameters), parameters.key_places, self.formula(start_at) if start_at else None
        )
