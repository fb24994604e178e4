"""Reads the triggers of a process file."""

from dataclasses import replace

from spider_coordinator.language.document import Entries, Items, Scalar, Tree
from spider_coordinator.language.form_reader import read_form
from spider_coordinator.language.plan import (
    FORM,
    POLL,
    QUEUE,
    SCHEDULE,
    TRIGGER_PREFIX,
    WEBHOOK,
    LaunchStep,
    Node,
    Trigger,
)
from spider_coordinator.language.reader import Reader, is_nothing
from spider_coordinator.language.schedules import Schedule
from spider_coordinator.model.schemas import Fields
from spider_coordinator.model.times import known_zone

_ANY = ("id", "name", "description", "environment", "parameters")
TRIGGER_KEYS = {
    SCHEDULE: (*_ANY, "zone", "overlap"),
    WEBHOOK: _ANY,
    FORM: _ANY,
    QUEUE: _ANY,
    POLL: (*_ANY, "inputs", "every", "timeout", "demands"),
}
_EVERY_SECONDS, _TIMEOUT_SECONDS, _SHORTEST_SECONDS = 60, 600, 0.1
_MOST_TRIGGERS = 100


def read_triggers(reader: Reader, tree: Tree | None, parameters: Fields) -> dict[str, Trigger]:
    if (isinstance(tree, Items) and not tree.items) or (tree and is_nothing(tree)):
        return {}
    items, found = reader.items(tree, "'triggers'"), dict[str, Trigger]()
    if len(items) > _MOST_TRIGGERS:
        reader.error(items[_MOST_TRIGGERS].place, f"A process has at most {_MOST_TRIGGERS} triggers.")
    for item in items[:_MOST_TRIGGERS]:
        if (trigger := _trigger(reader, item, parameters)) and found.setdefault(trigger.id, trigger) is not trigger:
            line = found[trigger.id].node.place.line
            reader.error(item.place, f"The id '{trigger.id}' is already used on line {line}.")
    return found


def _trigger(reader: Reader, tree: Tree, parameters: Fields) -> Trigger | None:
    kinds = [key for key in tree.values if key in TRIGGER_KEYS] if isinstance(tree, Entries) else []
    if len(kinds) != 1:
        reader.entries(tree, "a trigger", set(TRIGGER_KEYS).union(*TRIGGER_KEYS.values()))
        reader.error(tree.place, f"A trigger needs exactly one of: {', '.join(TRIGGER_KEYS)}.")
        return None
    kind = kinds[0]
    entries = reader.entries(tree, f"a trigger with '{kind}'", (kind, *TRIGGER_KEYS[kind]))
    identity = reader.name(reader.required(entries, "id", "a trigger"), "'id'")
    environment = reader.word(reader.required(entries, "environment", "a trigger"), "'environment'")
    if not (identity and environment):
        return None
    name = reader.label(entries.values.get("name"), "'name'") or f"Trigger {identity.text}"
    node = Node(TRIGGER_PREFIX + identity.text, name, tree.place, step=LaunchStep())
    with reader.findings.about(node):
        mapping = reader.entries(entries.values.get("parameters"), "'parameters'")
        trigger = Trigger(identity.text, kind, environment, node, reader.formulas(mapping), mapping.key_places)
        _complete(reader, trigger, entries, parameters)
    return trigger


def _complete(reader: Reader, trigger: Trigger, entries: Entries, parameters: Fields) -> None:
    get, own = entries.values.get, entries.values[trigger.kind]
    if trigger.kind == SCHEDULE:
        trigger.schedule = _schedule(reader, entries)
        trigger.skips_overlap = reader.choice(get("overlap"), "'overlap'", ("allow", "skip")) == "skip"
    elif trigger.kind == WEBHOOK:
        if not (isinstance(own, Scalar) and own.text.lower() == "true"):
            reader.entries(own, "'webhook'", ())
    elif trigger.kind == FORM:
        form = read_form(reader, own, ("title", "description"))
        trigger.form = form if isinstance(own, Entries) and "fields" in own.values else replace(form, fields=parameters)
    elif trigger.kind == QUEUE:
        trigger.queue = reader.word(reader.required(entries, QUEUE, "this trigger"), "'queue'")
    elif reader.required(entries, POLL, "this trigger"):
        node = trigger.node
        node.step, node.demands = reader.activity(entries, POLL), reader.demands(get("demands"))
        node.timeout_seconds = reader.duration(get("timeout"), "'timeout'") or _TIMEOUT_SECONDS
        every = reader.duration(get("every"), "'every'")
        if every is not None and every < _SHORTEST_SECONDS:
            reader.error(entries.key_places["every"], f"'every' must be at least {_SHORTEST_SECONDS * 1000:g}ms.")
        trigger.every_seconds = every or _EVERY_SECONDS


def _schedule(reader: Reader, entries: Entries) -> Schedule | None:
    cron = reader.word(reader.required(entries, SCHEDULE, "this trigger"), "'schedule'")
    zone = reader.word(entries.values.get("zone"), "'zone'")
    try:
        name = known_zone(zone.text[:64]) if zone else "UTC"
    except ValueError as error:
        reader.error(entries.values["zone"].place, f"'zone' is not valid: {error}")
        name = "UTC"
    try:
        return Schedule.parse(cron.text, name) if cron else None
    except ValueError as error:
        reader.error(entries.values[SCHEDULE].place, str(error))
        return None
