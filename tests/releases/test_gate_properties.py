"""Holds the gate to its meaning, with the validator that judges a run's values as the witness."""

import copy
import json
import random
from itertools import product

import pytest

from spider_coordinator.model.schemas import Fields
from spider_coordinator.services.catalogue.gate import field_breaks
from spider_sdk.contracts.manifest import ActivityDescription

ROUNDS = 1500
NUMBERS = [-3, -1, 0, 0.5, 1, 1.5, 2, 3, 4, 6]
TEXTS = ["", "a", "b", "ab", "abc", "ba", "2030-01-31"]
PLAIN = [*NUMBERS, *TEXTS, True, False, None]
RULES = {
    "number": dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), NUMBERS)
    | {"multipleOf": [0.5, 1, 2, 3]},
    "string": {"minLength": [1, 2], "maxLength": [1, 2, 10], "pattern": ["^a", "b"], "format": ["date"]},
    "array": {"minItems": [1, 2], "maxItems": [0, 1, 2], "uniqueItems": [True]},
    "object": {"minProperties": [1], "maxProperties": [1, 2], "propertyNames": [{"enum": ["a"]}, {"maxLength": 1}]},
}
RULES["integer"] = RULES["number"]


def schema(chance, depth):
    simple = ["integer", "number", "string", "boolean", "null", "enum", "any", "ref"]
    kind = chance.choice(simple + ["array", "tuple", "object", "model", "union", "tagged", "not"] * 2 * (depth > 0))
    match kind:
        case "any":
            return {}
        case "enum":
            return {"enum": chance.sample(PLAIN, chance.randint(1, 3))}
        case "ref":
            return {"$ref": f"#/$defs/{chance.choice('AB')}"}
        case "model":
            return model(chance, depth)
        case "union":
            return {chance.choice(["anyOf"] * 5 + ["oneOf", "allOf"]): [schema(chance, depth - 1) for _ in "ab"]}
        case "tagged":
            members = [model(chance, depth, kind={"const": tag}) for tag in chance.sample("xyz", 2)]
            return {"oneOf": members, "discriminator": {"propertyName": "kind"}}
        case "not":
            return schema(chance, 0) | {"not": {"const": chance.choice(PLAIN)}}
    made = {"type": "array" if kind == "tuple" else kind}
    if kind == "tuple":
        made["prefixItems"] = [schema(chance, depth - 1) for _ in range(chance.randint(1, 2))]
    elif kind in ("array", "object"):
        made["items" if kind == "array" else "additionalProperties"] = schema(chance, depth - 1)
    return made | {key: chance.choice(v) for key, v in RULES.get(made["type"], {}).items() if chance.random() < 0.2}


def model(chance, depth, **fixed):
    fields = {name: schema(chance, depth - 1) for name in chance.sample("abc", chance.randint(1, 3))}
    required = [name for name in fields if chance.random() < 0.4]
    extra = chance.choice([{}, {}, {}, {"additionalProperties": False}, {"additionalProperties": True}])
    return {"type": "object", "properties": fields | fixed, "required": [*required, *fixed]} | extra


def parts(part):
    yield part
    inner = [part.get("items"), part.get("additionalProperties")]
    inner += [each for key in ("anyOf", "oneOf", "allOf", "prefixItems") for each in part.get(key, ())]
    inner += [each for name, each in part.get("properties", {}).items() if name != "kind"]
    for each in inner:
        yield from parts(each) if isinstance(each, dict) else ()


def mutate(chance, root):
    part = chance.choice([p for top in (root["properties"]["x"], *root["$defs"].values()) for p in parts(top)])
    kind, roll = part.get("type"), chance.random()
    if "properties" in part:
        name = chance.choice("abcd")
        if roll < 0.3:
            part["properties"].pop(name, None)
            part["required"] = [each for each in part["required"] if each != name]
        elif roll < 0.6:
            part["properties"][name] = schema(chance, 1)
        elif roll < 0.7:
            part["additionalProperties"] = chance.choice([True, False, {"type": "integer"}])
        elif name in part["properties"]:
            part["required"] = sorted({*part["required"]} ^ {name})
    elif kind in RULES and roll < 0.6:
        key = chance.choice(list(RULES[kind]))
        part.pop(key) if key in part and roll < 0.3 else part.update({key: chance.choice(RULES[kind][key])})
    elif "enum" in part and roll < 0.6:
        part["enum"] = [*part["enum"][roll < 0.3 :], chance.choice(PLAIN)]
    else:
        members = part.get("anyOf") or [{"anyOf": [dict(part), schema(chance, 1)]}, schema(chance, 1)]
        new = chance.choice(members)
        part.clear()
        part.update(new)


def value(chance, part, root, depth=0):
    """One that is likely to fit, and has no key that its model does not declare."""
    if not isinstance(part, dict) or depth > 6:
        return chance.choice(PLAIN)
    if "$ref" in part:
        return value(chance, root["$defs"][part["$ref"].rpartition("/")[2]], root, depth + 1)
    if members := part.get("anyOf") or part.get("oneOf") or part.get("allOf"):
        member = chance.choice(members)
        found = value(chance, member, root, depth)
        # Otherwise it may get in through another member, by keys that that one does not declare.
        return found if fields(root, member).problem("x", found) is None else chance.choice(PLAIN)
    if "enum" in part or "const" in part:
        return chance.choice(part.get("enum") or [part["const"]])
    match part.get("type"):
        case "array":
            items = part.get("prefixItems", []) + [part.get("items")] * 3
            return [value(chance, each, root, depth + 1) for each in items[: chance.randint(0, 3)]]
        case "object":
            declared, rest = part.get("properties", {}), part.get("additionalProperties", False)
            names = [name for name in declared if name in part["required"] or chance.random() < 0.6]
            names += chance.sample(["a", "b", "d", "long"], chance.randint(0, 2)) if rest is not False else []
            return {name: value(chance, declared.get(name, rest), root, depth + 1) for name in names}
        case "integer" | "number":
            return chance.choice(NUMBERS)
        case "string":
            return chance.choice(TEXTS)
        case "boolean" | "null":
            return chance.choice([True, False, None])
    return chance.choice([*PLAIN, [], [1, 1], {}, {"a": "a"}, {"d": []}])


def fields(root, part=None):
    return Fields(root if part is None else root | {"properties": {"x": part}})


def as_activity(side, root):
    return ActivityDescription(**{"title": "", "inputs": {}, "outputs": {}, side: root})


def renamed(root):
    return json.loads(json.dumps(root).replace('"A"', '"C"').replace('/A"', '/C"'))


@pytest.mark.full
@pytest.mark.parametrize("side", ["inputs", "outputs"])
def test_what_the_gate_accepts_keeps_every_valid_value_valid(side):
    accepted = refused = witnesses = 0
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        old = {"properties": {"x": schema(chance, 2)}, "$defs": {name: model(chance, 1) for name in "AB"}}
        assert field_breaks("act", as_activity(side, old), as_activity(side, renamed(old))) == [], seed
        new = copy.deepcopy(old)
        for _ in range(chance.randint(1, 3)):
            mutate(chance, new)
        new = renamed(new)
        if field_breaks("act", as_activity(side, old), as_activity(side, new)):
            refused += 1
            continue
        accepted += 1
        giver, taker = (old, new) if side == "inputs" else (new, old)
        gives, takes = fields(giver), fields(taker)
        for found in (value(chance, giver["properties"]["x"], giver) for _ in range(20)):
            if gives.problem("x", found) is None:
                witnesses += 1
                assert takes.problem("x", found) is None, (seed, found, old, new)
    assert min(accepted, refused) > ROUNDS / 5 and witnesses > 3 * ROUNDS


def ladder(length, leaf):
    """Each model refers twice to the next, and to the first: it has two to the power of `length` paths."""
    refer = [{"$ref": f"#/$defs/M{index}"} for index in range(length + 1)]
    models = {
        f"M{index}": {"type": "object", "properties": {"a": refer[index + 1], "b": refer[index + 1], "top": refer[0]}}
        for index in range(length)
    }
    return as_activity("inputs", {"properties": {"x": refer[0]}, "$defs": models | {f"M{length}": {"type": leaf}}})


def test_shared_models_are_compared_once():
    assert field_breaks("act", ladder(60, "integer"), ladder(60, "number")) == []
    found = field_breaks("act", ladder(60, "number"), ladder(60, "integer"))
    assert 0 < len(found) <= 10 and all(each.certain for each in found)


def test_schema_beyond_the_gates_means_is_unclear():
    (found,) = field_breaks("act", ladder(2000, "integer"), ladder(2000, "number"))
    assert "too intricate" in found.text and not found.certain


def test_bounds_are_judged_exactly():
    keys = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    rules = [{}, *({key: bound} for key in keys for bound in (0, 0.5, 1))]
    roots = [{"properties": {"x": {"type": kind} | rule}} for kind in ("integer", "number") for rule in rules]
    valid = [{n / 4 for n in range(-12, 13) if Fields(root).problem("x", n / 4) is None} for root in roots]
    for (old, before), (new, after) in product(zip(roots, valid, strict=True), repeat=2):
        accepted = not field_breaks("act", as_activity("inputs", old), as_activity("inputs", new))
        assert accepted == (before <= after), (old, new)


def test_break_in_models_that_refer_to_each_other_is_found_in_just_the_inputs_that_reach_it():
    def version(links, changed):
        models = {
            name: {"properties": {f"to{to}": {"$ref": f"#/$defs/{to}"} for to in links[name]}, "type": "object"}
            for name in links
        }
        models["a"]["properties"]["size"] = {"type": "integer" if changed else "number"}
        return as_activity(
            "inputs", {"properties": {name: {"$ref": f"#/$defs/{name}"} for name in links}, "$defs": models}
        )

    for seed in range(200):
        chance = random.Random(seed)
        links = {name: chance.sample("abcde", chance.randint(0, 2)) for name in chance.sample("abcde", 5)}
        reaching = {"a"}
        for _ in links:
            reaching |= {name for name in links if reaching.intersection(links[name])}
        found = field_breaks("act", version(links, False), version(links, True))
        assert {each.places[0][1] for each in found} == reaching, seed
