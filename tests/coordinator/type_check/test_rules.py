"""The types of expressions are held equal to what evaluating them does."""

import random
import re
from datetime import UTC, datetime
from decimal import Decimal

from spider_coordinator.language.expressions import Budget, ExpressionError, parse_template
from spider_coordinator.language.expressions.decimals import Exact
from spider_coordinator.language.expressions.library import FUNCTIONS, METHODS
from spider_coordinator.language.expressions.syntax import parse
from spider_coordinator.language.types import model
from spider_coordinator.language.types.functions import RESULTS
from spider_coordinator.language.types.inference import Inference
from spider_coordinator.language.types.model import NUMBER, TEXT, Kind
from spider_coordinator.language.types.state import State
from spider_coordinator.language.types.work import Work

NOW = datetime(2024, 3, 15, tzinfo=UTC)
ROW = model.object_of({"a": NUMBER, "b": TEXT})
VARIABLES = {
    "text": ("a,b", TEXT),
    "day": ("2024-01-31", TEXT),
    "zone": ("UTC", TEXT),
    "digits": ("12", TEXT),
    "amount": ("12.50", model.AMOUNT),
    "whole": (2, NUMBER),
    "half": (2.5, NUMBER),
    "flag": (True, model.BOOLEAN),
    "none": (None, model.NULL),
    "numbers": ([2, 1], model.list_of(NUMBER)),
    "texts": (["b", "a"], model.list_of(TEXT)),
    "empty": ([], model.list_of(model.NEVER)),
    "row": ({"a": 1, "b": "x"}, ROW),
    "rows": ([{"a": 1, "b": "x"}], model.list_of(ROW)),
    "pairs": ([["a", 1]], model.list_of(model.list_with([TEXT, NUMBER]))),
    "table": ({"k": "v"}, model.object_of({}, TEXT)),
    "partial": ({"b": 1}, model.object_of({"a": TEXT.plus(Kind.UNSET), "b": NUMBER})),
    "either": (3, model.union([NUMBER, TEXT])),
    "hidden": ([1], model.UNKNOWN),
    "secret": (4, model.UNKNOWN),
}
ATOMS = [*VARIABLES, "'a'", "'%Y'", "'2024-01-31T09:00Z'", "0", "1", "-1", "decimal(amount)", "[decimal(1)]"]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "|", "<", ">=", "==", "in", "not in", "and", "or"]
FORMS = [
    *("-{}", "not {}", "{}.a", "{}['b']", "{}[0]", "{}[{}]", "{}[{}:]", "{} if {} else {}", "[{}, {}]", "{} < {} < {}"),
    *("{{'a': {}, **{}}}", "{{{}: {}}}", "[each for each in {}]", "[[two, one] for one, two in {}]"),
    *("{{str(each): {} for each in {}}}", "sorted({}, key='a')", "max({}, default={})", "sum({}, start={})"),
]
# These need not fail: they give a wrong or constant answer, or depend on what a list holds.
ADVICE = ("amount", "repeats", "never equals", "not known to have", "no order", "may ", "an item is", "but gets")


class Plain:
    key_of = staticmethod(str)
    is_written_meanwhile = staticmethod(lambda key: False)


def infer(source):
    state, causes = State(), []
    for name in parse_template(f"${{{source}}}").names:
        state = state.write(name, VARIABLES[name][1])
    result = Inference(Plain, Work(10**6), causes.append).operand(parse(source), state).type
    return model.stored(result), [text for cause in causes if (text := cause())]


def evaluate(source):
    values = {name: value for name, (value, _) in VARIABLES.items()}
    return parse_template(f"${{{source}}}").evaluate(values, Budget(), NOW)


def conforms(value, promised):
    if Kind.UNKNOWN in promised.kinds:
        return True
    if isinstance(value, list):
        places = promised.positions
        is_in_place = not places or (len(places) == len(value) and all(map(conforms, value, places)))
        return Kind.LIST in promised.kinds and is_in_place and all(conforms(each, promised.item) for each in value)
    if isinstance(value, dict):
        needed = {key for key, part in promised.keys.items() if Kind.UNSET not in part.kinds}
        parts = (conforms(part, promised.keys.get(key, promised.others)) for key, part in value.items())
        return Kind.OBJECT in promised.kinds and needed <= value.keys() and all(parts)
    return bool(promised.kinds & (model.TEXTS if isinstance(value, str) else model.of_scalar(value).kinds))


def holds(source):
    """Assert that the types are true of the expression, and return its value in a list if it has one."""
    promised, causes = infer(source)
    try:
        value = evaluate(source)
    except ExpressionError:
        return []
    # Null is not promised where only a guess would show it: of get(), and of what a condition may have guarded.
    may_hide_null = "get(" in source or (source.count("none") > 1 and re.search(r" (if|and|or) ", source))
    assert conforms(value, promised) or (may_hide_null and "None" in repr(value)), (source, value, promised)
    is_cut_short = any(word in source for word in (" and ", " or ", " if ", " for ", "empty")) or source.count("<") > 1
    if not is_cut_short:
        assert not [each for each in causes if not any(word in each for word in ADVICE)], (source, value)
    return [value]


def call(function, chance, operand):
    required = sum(each.is_required for each in function.positional)
    most = len(function.positional) + bool(function.rest)
    first, *others = [operand(place) for place in range(chance.randint(required, most))] or [""]
    if function.is_method:
        return f"({first}).{function.name}({', '.join(others)})"
    return f"{function.name}({', '.join([first, *others])})"


def test_every_function_has_a_result_type():
    assert RESULTS.keys() == FUNCTIONS.keys() | METHODS.keys()


def test_every_function_gives_what_its_type_promises():
    chance = random.Random(1)
    values = {atom: evaluate(atom) for atom in ATOMS} | {"decimal(amount)": Exact(Budget(), Decimal(1))}
    for function in (*FUNCTIONS.values(), *METHODS.values()):

        def operand(place, function=function):
            taken = [*function.positional, function.rest][place].types
            fitting = [atom for atom in ATOMS if isinstance(values[atom], taken)]
            return chance.choice(fitting if chance.random() < 0.85 else ATOMS)

        tries = results = 0
        while tries < 12 or (not results and tries < 2000):
            tries, results = tries + 1, results + len(holds(call(function, chance, operand)))
        assert results, function.usage


def test_operators_are_refused_exactly_where_their_operands_never_work():
    plain = ["str(text)", "whole", "flag", "none", "numbers", "row", "decimal(whole)"]
    for source in (f"{left} {operator} {right}" for operator in OPERATORS[:10] for left in plain for right in plain):
        assert bool(holds(source)) != bool(infer(source)[1]), source


def test_random_expressions_give_what_their_types_promise():
    chance, functions = random.Random(2), [*FUNCTIONS.values(), *METHODS.values()]
    shaping = [each for each in functions if each.run.__annotations__["return"] not in (str, bool, int)]
    known, worked = list(ATOMS), 0

    def operand(place=0):
        """Expressions that have a value become parts of later ones, so that deep ones do not all fail."""
        return f"({chance.choice(ATOMS if chance.random() < 0.5 else known)})"

    for _ in range(2500):
        drawn = chance.random()
        if drawn < 0.3:
            source = f"{operand()} {chance.choice(OPERATORS)} {operand()}"
        elif drawn < 0.6:
            source = chance.choice(FORMS).format(operand(), operand(), operand())
        else:
            source = call(chance.choice(shaping), chance, operand)
        if holds(source):
            worked += 1
            known += [source] if len(source) < 60 else []
    assert worked > 500
