"""What holds for any expression."""

import copy
import itertools
import json
import warnings
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spider_coordinator.language.expressions import Budget, ExpressionError
from spider_coordinator.language.expressions.errors import Fault
from spider_coordinator.language.expressions.library import FUNCTIONS, METHODS
from spider_coordinator.language.expressions.to_text import Extent

quick = settings(max_examples=100, derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck])

AWKWARD: list[Any] = [
    *(None, True, 0, -1, 2, 0.5, -2.0, 10**30, -(10**400), 1e308, 5e-324),
    *("", "a", "é,\0", ",", "1,5", "%Y%m%z", "\0^+9,.3%", "days", "years", "Pacific/Apia"),
    *("0001-01-01T00:00+14:00", "9999-12-31T23:59-12:00", "9999-12-31", "2024-02-29T10:00"),
    *([], [1, 2.5], ["a", None], [[1], ["a"]], [{"a": 1}, {"a": {}}], [["a", 1]], ["2024-01-01"], {}, {"a": [1]}),
]
SYMBOLS = ("+", "-", "*", "/", "//", "%", "**", "|", "<", "==", "in")
PIECES = [
    *"()[]{}'\"\\:,.#!=<*-% \n\0$é",
    *("${", "f'", 'f"{', "1", "0x", "1e", "if", " else ", " for a in ", "a", "len(", "r", "lambda", "not ", "\ud800"),
]


def gives_json_or_a_planned_error(render: Callable[..., Any], text: str, /, **variables: Any) -> None:
    before = copy.deepcopy(variables)
    with warnings.catch_warnings(record=True) as printed:
        warnings.simplefilter("always")
        try:
            value = render(text, Budget(work=100_000), **variables)
        except ExpressionError as error:
            assert isinstance(error.__cause__, Fault | RecursionError | None), (text, variables, error.__cause__)
            assert str(error).isprintable()
        else:
            assert json.loads(json.dumps(value, allow_nan=False)) == value
    assert not printed, text
    assert variables == before


@quick
@given(st.randoms(use_true_random=True))
def test_any_source_gives_json_or_a_planned_error(render: Callable[..., Any], random: Any) -> None:
    for _ in range(30):
        gives_json_or_a_planned_error(
            render, "${" + "".join(random.choices(PIECES, k=random.randint(1, 9))) + "}", a=[1]
        )


@settings(quick, max_examples=40)
@given(st.randoms(use_true_random=True))
def test_any_arguments_give_json_or_a_planned_error(render: Callable[..., Any], random: Any) -> None:
    for function in (*FUNCTIONS.values(), *METHODS.values()):
        variables, arguments = {}, []
        parameters = {each.name: each for each in function.positional} | dict(function.named)
        for name, parameter in parameters.items():
            if parameter.is_required or random.random() < 0.4:
                fitting = [value for value in AWKWARD if isinstance(value, parameter.types)]
                variables[name] = random.choice(fitting if random.random() < 0.9 else AWKWARD)
                arguments.append(name if parameter.is_required else f"{name}={name}")
        owner = arguments.pop(0) + "." if function.is_method else ""
        gives_json_or_a_planned_error(render, f"${{{owner}{function.name}({', '.join(arguments)})}}", **variables)


@settings(quick, max_examples=60)
@given(st.sampled_from(AWKWARD), st.sampled_from(AWKWARD))
def test_any_operands_give_json_or_a_planned_error(render: Callable[..., Any], a: Any, b: Any) -> None:
    operations = [f"a {symbol} b" for symbol in SYMBOLS]
    for source in (*operations, "-a", "a[b]", "a[b::b]", "a.a", "{a: b}", "{**a}", "[c for c, d in a]", "f'{a:{b}}'"):
        gives_json_or_a_planned_error(render, "${" + source + "}", a=a, b=b)


@pytest.mark.parametrize("number", ["decimal('2.00')", "decimal('-0.5')", "decimal(1) / 3", "decimal('1e-2000')"])
def test_decimal_anywhere_gives_json_or_a_planned_error(render: Callable[..., Any], number: str) -> None:
    sources = [f"{left} {symbol} {right}" for symbol in SYMBOLS for left, right in ("ad", "da", "dd")]
    sources += ["a[d]", "d[a]", "d.a", "a[:d]", "format(d, a)", "[x for x in d]", "sorted([a, d])", "sum([a, d])"]
    for function in (*FUNCTIONS.values(), *METHODS.values()):
        count = len(function.positional)
        for place, given_as in itertools.product(range(count), ("d", "[d, d]")):
            first, *rest = [*"a" * place, given_as, *"a" * sum(p.is_required for p in function.positional[place + 1 :])]
            call = f"{first}.{function.name}(" if function.is_method else f"{function.name}({first}, "
            sources.append(f"{call}{', '.join(rest)})")
    for source, a in itertools.product(sources, [2, 0.5, "e", [1]]):
        gives_json_or_a_planned_error(render, f"${{[{source} for d in [{number}]]}}", a=a)


def _shapes(*shapes: str) -> Callable[[st.SearchStrategy[str]], st.SearchStrategy[str]]:
    return lambda inner: st.builds(str.format, st.sampled_from(shapes), inner, inner, inner)


numbers = st.recursive(
    st.integers(-9, 9).map("({})".format) | st.sampled_from(["2.5", "True", "n"]),
    _shapes(
        *(f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "/", "//", "%", "and", "or", "==")),
        *("({} < {} <= {})", "({} if {} else {})", "(not {})", "(-{})", "abs({})", "max({}, {})", "int({})"),
        *("({} in [{}, {}])", "sorted([{}, {}, {}])[1]", "[n + {} for n in [{}, 1] if n != {} or n][-1]"),
        *("len([{}, {}, {}][::2])", "any(n > {} for n in [{}, {}])", "([{}, 1] < [{}, {}])"),
    ),
    max_leaves=10,
)


@quick
@given(numbers)
def test_numbers_agree_with_python(render: Callable[..., Any], source: str) -> None:
    try:
        expected = repr(eval(source, {"n": 3}))
    except ZeroDivisionError:
        expected = "divides by zero"
    try:
        assert repr(render("${" + source + "}", n=3)) == expected
    except ExpressionError as error:
        assert expected == "divides by zero"
        assert expected in str(error)


words = st.text("aB ,\n\x1f\u2003\u2028ß", max_size=8)


@quick
@given(words, words.map(lambda text: text[:2] or "a"), st.integers(-2, 9))
def test_text_agrees_with_python(render: Callable[..., Any], a: str, b: str, n: int) -> None:
    source = (
        "[a.split(), a.split(None, n), a.split(b, n), a.splitlines(), a.replace(b, a, n), a.replace('', b), "
        "a.strip(b), a.title(), a.find(b, n), a.count(b), a.center(n), a.zfill(n), b.join(a), a[n::-1], b in a, a * n]"
    )
    assert render("${" + source + "}", a=a, b=b, n=n) == eval(source, {"a": a, "b": b, "n": n})


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text('a"\0é😀'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)


@quick
@given(json_values)
def test_json_round_trips_and_is_never_larger_than_was_paid_for(render: Callable[..., Any], value: Any) -> None:
    assert render("${from_json(to_json(value))}", value=value) == value
    assert len(json.dumps(value, ensure_ascii=False).encode()) <= Extent(Budget(), value).bytes


days = st.dates(date(2024, 1, 1), date(2024, 1, 28))


@quick
@given(days, st.integers(-15, 15), st.lists(days, max_size=8))
def test_business_days_agree_with_counting(render: Callable[..., Any], start: date, count: int, closed: Any) -> None:
    day, left = start, abs(count)
    while left:
        day += timedelta(days=1 if count > 0 else -1)
        left -= day.weekday() < 5 and day not in closed
    variables = {"a": str(start), "b": str(day), "n": count, "closed": [str(each) for each in closed]}
    assert render("${add_business_days(a, n, closed)}", **variables) == str(day)
    if count >= 0:
        assert render("${business_days_between(a, b, closed)}", **variables) == count
        assert render("${business_days_between(b, a, closed)}", **variables) == -count
