"""Reads a case's stand-ins, and holds them against what they stand for."""

import math
from typing import Any, NamedTuple

from spider_cli.process_tests.cases import Difference, Given, StandIn
from spider_cli.process_tests.subject import Subject
from spider_cli.process_tests.value_reader import ValueReader
from spider_coordinator.language.document import Entries, Items, Scalar, Tree
from spider_coordinator.language.plan import SUBMITTED_BY, ActivityStep, CallStep, FormStep, MessageStep, Node
from spider_coordinator.language.reader import is_nothing
from spider_coordinator.model.schemas import Fields
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.work import Cause, Failure

KEYS = ("outputs", "fail", "after")
FAILURE_KEYS = ("message", "code", "final", "lost")
NEVER = "never"


class Original(NamedTuple):
    """What a stand-in takes the place of. `outputs` is None if that is not at hand."""

    name: str
    outputs: Fields | None

    @property
    def defaults(self) -> dict[str, Any]:
        schemas = self.outputs.schema.get("properties", {}) if self.outputs else {}
        return {name: each["default"] for name, each in schemas.items() if isinstance(each, dict) and "default" in each}


def original_of(subject: Subject, node: Node) -> Original | None:
    """Return None for a node that takes no stand-in."""
    match node.step:
        case ActivityStep(reference=reference):
            offer = subject.catalogue.find(reference)
            if subject.releases[offer.release].is_at_hand:
                return Original(f"{reference.module}/{reference.activity} {offer.release.version}", offer.outputs)
            return Original(f"module {reference.module} {reference.shown_version}", None)
        case CallStep(process=process):
            called = subject.processes.get(process.text)
            outputs = Fields({"properties": {name: {} for name in called.plan.outputs}}) if called else None
            return Original(f"process {process.text}", outputs)
        case FormStep(fields=fields):
            user = {SUBMITTED_BY: {"type": "string", "default": "tester"}}
            return Original("the form", Fields(fields.schema | {"properties": fields.schema["properties"] | user}))
        case MessageStep():
            return Original("a message", Fields({"properties": {"value": {"default": None}}}))
    return None


def read_given(reader: ValueReader, tree: Tree, node: Node, original: Original, misfits: list[Difference]) -> Given:
    trees = tree.items if isinstance(tree, Items) else [tree]
    stand_ins = [_read(reader, each, node, original, misfits) for each in trees]
    return Given(tree.place.line, stand_ins, isinstance(tree, Items))


def _read(reader: ValueReader, tree: Tree, node: Node, original: Original, misfits: list[Difference]) -> StandIn:
    names = original.outputs.names if original.outputs else [each.source.text for each in node.outputs]
    entries = reader.entries(tree, "a stand-in", KEYS, inside=("outputs", names))
    after, outputs, failure = entries.values.get("after"), None, None
    is_never = isinstance(after, Scalar) and after.text.strip().lower() == NEVER
    seconds = math.inf if is_never else reader.duration(after, "'after'") or 0
    if "outputs" in entries.values:
        given = reader.entries(entries.values["outputs"], "'outputs'")
        outputs = reader.values(given, original.outputs.schema if original.outputs else None)
        misfits += _misfits(node, original, given, outputs)
    if "fail" in entries.values:
        failure, place = _failure(reader, entries.values["fail"]), entries.key_places["fail"]
        if outputs is not None:
            reader.error(place, "A stand-in has 'outputs' or 'fail', but not both.")
        if isinstance(node.step, FormStep | MessageStep):
            reader.error(place, f"A form or message cannot fail. To let it time out, write 'after: {NEVER}'.")
    return StandIn(tree.place.line, outputs, failure, seconds)


def _failure(reader: ValueReader, tree: Tree) -> Failure:
    if isinstance(tree, Scalar) and not is_nothing(tree):
        return Failure(message=tree.text)
    values = reader.entries(tree, "'fail'", FAILURE_KEYS).values
    message, code = (reader.word(values.get(key), f"'{key}'") for key in ("message", "code"))
    is_final, is_lost = (reader.flag(values.get(key), f"'{key}'") for key in ("final", "lost"))
    # To a process a limit is the same as a lost agent, and it puts no agent in maintenance.
    cause = Cause.LIMIT if is_lost else Cause.FINAL if is_final else Cause.ACTIVITY
    return Failure(message=message.text if message else "The stand-in failed", code=code and code.text, cause=cause)


def _misfits(node: Node, original: Original, given: Entries, outputs: dict[str, Any]) -> list[Difference]:
    found, fields = [], original.outputs
    # A form's optional field has a default of null, whatever its type.
    optional = {name for name, default in original.defaults.items() if default is None}
    for name, value in outputs.items() if fields else ():
        assert fields
        if name not in fields.names:
            meant = next((each.source.text for each in node.outputs if each.variable.text == name), None)
            advice = f" That is the variable's name: write '{meant}'." if meant else hint(name, fields.names)
            problem: str | None = f"there is no output '{name[:100]}'.{advice}"
        else:
            problem = None if value is None and name in optional else fields.problem(name, value)
        if problem:
            text = f"The stand-in for '{node.id}' does not fit {original.name}: {problem}"
            found.append(Difference(given.key_places[name].line, text))
    return found
