"""Amounts are exact, leave an expression as text, and are never ordered as text by accident."""

import decimal
import itertools
import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spider_coordinator.language.expressions import ExpressionError

VARIABLES = {
    "total": "1000.00",
    "ordered": "950.00",
    "decimal": 2,
    "rows": [{"city": "Oslo", "total": "10.00"}, {"city": "Rome", "total": "9.50"}, {"city": "Rome", "total": "9.75"}],
}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("[decimal(total) > decimal(ordered), 950 < decimal(total) <= 1000.0]", [True, True]),
        ("[decimal(' +1.50 '), decimal(7), decimal(0.1), decimal(decimal('.5'))]", ["1.50", "7", "0.1", "0.5"]),
        ("[decimal('1E+3'), decimal('1e-7'), decimal(1e22)]", ["1000", "0.0000001", "1" + "0" * 22]),
        ("[decimal('-0.00'), -decimal('0.0'), round(decimal('-0.001'), 2)]", ["0.00", "0.0", "0.00"]),
        ("[decimal('1.234,50', decimal=',', thousands='.'), decimal('1,000', thousands=',')]", ["1234.50", "1000"]),
        ("[decimal('0.1') + 0.2, 1 - decimal('0.10'), decimal(total) * 0.19]", ["0.3", "0.90", "190.0000"]),
        ("decimal('12345678901234567890123456789.01') + decimal('0.01')", "12345678901234567890123456789.02"),
        ("[decimal('10.00') / 4, 1 / decimal(8), decimal('10.00') / 3 * 3]", ["2.50", "0.125", "10.00"]),
        ("[round(decimal(total) / 3, 2), f'{decimal(2) / 3:.3f}', int(decimal(-7) / 3)]", ["333.33", "0.667", -2]),
        ("[decimal('-7.5') // 2, decimal('-7.50') % 2, 7 % decimal('-2')]", ["-4", "0.50", "-1"]),
        ("[decimal('1.10') ** 2, decimal(2) ** -2, 2 ** decimal(3), decimal(0) ** 0]", ["1.2100", "0.25", "8", "1"]),
        ("[decimal('1.0') ** 10**50, decimal(-1) ** (10**50 + 1)]", ["1", "-1"]),
        ("round(200000 * (decimal('0.05') / 12) / (1 - (1 + decimal('0.05') / 12) ** -360), 2)", "1073.64"),
        ("[-decimal('1.50'), +decimal('1.50'), abs(decimal('-1.50'))]", ["-1.50", "1.50", "1.50"]),
        ("[round(decimal(x), 2) for x in ['2.665', '-2.665', '5']]", ["2.67", "-2.67", "5.00"]),
        ("[round(decimal('2.5')), round(decimal('1250'), -2), round(2.675, decimal(2))]", ["3", "1300", 2.68]),
        (
            "[floor(decimal('-2.5')), ceil(decimal('2.1')), int(decimal('2.9')), float(decimal('2.50'))]",
            [-3, 3, 2, 2.5],
        ),
        ("[decimal('1.0') == decimal('1.00'), decimal('0.1') == 0.1, 1 != decimal('1.0')]", [True, True, False]),
        ("[decimal(1) == null, decimal(1) == 'n/a', decimal(1) is true]", [False, False, False]),
        ("[0.1 in [decimal('0.10')], decimal('0.1') in [0.1], [decimal('0.1')] == [0.1]]", [True, True, True]),
        ("[[0.1, 1].count(decimal('0.10')), [1, decimal('0.10')].index(0.1)]", [1, 1]),
        ("[sum(decimal(r.total) for r in rows), sum([0.1, decimal('0.20'), 1])]", ["29.25", "1.30"]),
        ("[sum([0.1, 0.2], decimal(0)), sum([], decimal('0.00')), sum([decimal(1) / 3] * 3)]", ["0.3", "0.00", "1"]),
        ("average(decimal(r.total) for r in rows)", "9.75"),
        ("[max(decimal(total), decimal(ordered)), min([decimal('0.3'), 0.2, 1])]", ["1000.00", 0.2]),
        ("sorted(decimal(r.total) for r in rows)", ["9.50", "9.75", "10.00"]),
        ("max([r | {'total': decimal(r.total)} for r in rows], key='total')", {"city": "Oslo", "total": "10.00"}),
        ("[round(x, 1) for x in sorted([decimal(1) / 3, 0.5, decimal('0.25')])]", ["0.3", "0.3", 0.5]),
        ("[bool(decimal('0.00')), not decimal('0.01'), decimal(0) or 'none']", [False, False, "none"]),
        ("unique([decimal('1.0'), decimal('1.00'), 1, 0.1, decimal('0.10'), '1.0'])", ["1.0", 0.1, "1.0"]),
        ("keys(group_by([{'k': decimal(k)} for k in ['1.0', '2', '1.00']], 'k'))", ["1.0", "2"]),
        ("[str(decimal('1e-7')), '-'.join([decimal('1.50'), 2])]", ["0.0000001", "1.50-2"]),
        ("[to_json({'a': [decimal('1.50')]}), str([decimal(1)])]", ['{"a": ["1.50"]}', '["1"]']),
        ("{'a': [{'b': decimal('1.50')}], str(decimal('2.0')): 1}", {"a": [{"b": "1.50"}], "2.0": 1}),
        (
            "[format(decimal('1234.5'), f) for f in [',.2f', ',', '>8', 'f']]",
            ["1,234.50", "1,234.5", "  1234.5", "1234.5"],
        ),
        (
            "[format(decimal('0.00000015'), f) for f in ['', 'f', '%', '.0e']]",
            ["0.00000015", "0.00000015", "0.000015%", "2e-07"],
        ),
        ("[f'{decimal(0.125):.0%}', f'{decimal(7.0):03d}', f'{decimal(-5):07.2f}']", ["13%", "007", "-005.00"]),
        ("format_number(decimal('12345678901234567.895'), 2, ',', '.')", "12.345.678.901.234.567,90"),
        ("[range(decimal('2.0')), 'abc'[decimal(1)], rows[decimal(0)].city]", [[0, 1], "b", "Oslo"]),
        ("date_add('2024-01-01', hours=decimal('1.5'), days=decimal(1))", "2024-01-02T01:30:00"),
        ("[decimal + 1, decimal(decimal), [decimal(decimal) for decimal in ['1.0']]]", [3, "2", ["1.0"]]),
    ],
)
def test_decimal_gives_value(render, source, value):
    assert repr(render("${" + source + "}", **VARIABLES)) == repr(value)


def test_decimal_is_written_out_in_text_whatever_the_threads_context(render):
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_DOWN):
        text = render("${decimal(a) * 3} ${[-decimal(a)]} ${f'{decimal(a):,.2f} {decimal(a):%}'}", a="1234.565")
    assert text == '3703.695 ["-1234.565"] 1,234.57 123456.5%'


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        *((f"decimal({text!r})", 'decimal(text, thousands=",")') for text in ("1,000.00", "12,50")),
        *((f"decimal({text!r})", "is not a number like") for text in ("", "NaN", "Infinity", "€5", "1_000", "٣")),
        ("decimal('1,00.0', thousands=',')", "is not a number like"),
        ("decimal(null)", "not null. Give null a stand-in"),
        ("decimal(true)", "not a boolean"),
        ("decimal(rows)", "not a list"),
        *((source, "has no last digit") for source in ("decimal(1) / 3", "[{'a': 1 / decimal(3)}]")),
        *((f"{name}(decimal(1) / 3)", "has no last digit") for name in ("str", "to_json")),
        ("f'{decimal(1) / 3:,f}'", "has no last digit"),
        *((f"decimal(1) {symbol} 0", "divides by zero") for symbol in ("/", "//", "%")),
        ("decimal(0) ** -1", "divides by zero"),
        ("decimal(2) ** 0.5", "no exact power 0.5"),
        ("decimal(12345678901234567.89)", "Put it in quotes"),
        ("decimal(total) * 1.00000000000000000001", "Put it in quotes"),
        *(
            (f"decimal({text})", "at most 100 digits")
            for text in ("'1e999999999'", "'1e-9999'", "'9' * 10**6", "1e300")
        ),
        *((f"decimal('{base}') ** 10**50", "at most 100 digits") for base in ("1.1", "0.5", "10")),
        ("decimal(10**99) * 10", "at most 100 digits"),
        ("round(decimal(1), 10**9)", "at most 100 digits"),
        *((f"decimal(total) {symbol} ordered", "Convert that with decimal() too") for symbol in ("==", "!=", ">")),
        ("total in [decimal(total)]", "Convert that with decimal() too"),
        ("decimal(total) + ordered", "does not work on a decimal and text"),
        ("decimal(total) < null", "between a decimal and null"),
        ("{decimal(1): 2}", "Convert the key with str()"),
        ("range(decimal('1.5'))", "must be a whole number, not 1.5"),
        *((source, "decimal()") for source in ("total > 5", "total * 0.19", "round(total)", "sum([total])", "-total")),
    ],
)
def test_mistake_with_a_decimal_is_named(render, source, cause):
    with pytest.raises(ExpressionError) as caught:
        render("${" + source + "}", **VARIABLES)
    assert cause in str(caught.value)


amounts = st.decimals(-(10**30), 10**30, places=4).map("{:f}".format)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(amounts, amounts.filter(lambda text: Fraction(text) != 0))
def test_arithmetic_agrees_with_fractions(render, a, b):
    x, y = Fraction(a), Fraction(b)
    source = "[[x + y, x - y, x * y, x // y, x % y, x / y * y, round(x / y, 2)] for x, y in [[decimal(a), decimal(b)]]]"
    cents = math.floor(abs(x / y) * 100 + Fraction(1, 2)) * (-1 if x / y < 0 else 1)
    (results,) = render("${" + source + "}", a=a, b=b)
    assert list(map(Fraction, results)) == [x + y, x - y, x * y, x // y, x % y, x, Fraction(cents, 100)]


ORDERINGS = [
    *(f"a {symbol} b" for symbol in ("<", "<=", ">", ">=")),
    *("'' < a < b", "['x', a] < ['x', b]", "min(a, b)", "max([a, b])", "sorted([a, b])", "sorted({a: 1, b: 2})"),
    *("max([{'k': a}, {'k': b}], key='k')", "sorted([{'j': 1, 'k': a}, {'j': 1.0, 'k': b}], key=['j', 'k'])"),
]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        *(("1000.00", "950.00"), ("-1", "-2"), ("1.0", "1.00"), ("007", "7"), ("+5", "-5"), ("1E+3", "999")),
        *((" 9", "8"), ("1,000.00", "950.00"), ("12,50", "9,50"), ("1.000,00", "950,00"), ("1\u00a0000", "950")),
    ],
)
def test_texts_with_another_order_as_numbers_are_not_ordered(render, a, b):
    for source, (first, second) in itertools.product(ORDERINGS, [(a, b), (b, a)]):
        with pytest.raises(ExpressionError, match=r"use decimal\(\).*as text.*(compare_text|as_text=true)"):
            render("${" + source + "}", a=first, b=second)
    assert render("${[compare_text(a, b), compare_text([b], [a])]}", a=a, b=b) == ([-1, 1] if a < b else [1, -1])
    as_text = "${[sorted([a, b], as_text=true), min(a, b, as_text=true), max([a, b], as_text=true)]}"
    assert render(as_text, a=a, b=b) == [sorted([a, b]), min(a, b), max(a, b)]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        *(("950.00", "951.5"), ("-5", "3"), ("1.0", "1.0"), ("007", "010"), ("10", "9a"), ("1.10.0", "1.9.0")),
        *(("2024-01-31", "2024-10-01"), ("192.168.100.200", "20.100.100.100"), ("", "1"), ("NaN", "1")),
    ],
)
def test_other_texts_keep_their_order(render, a, b):
    for source in ORDERINGS[:9]:
        assert render("${" + source + "}", a=a, b=b) == eval(source, {"a": a, "b": b})


def test_sorting_finds_texts_that_it_never_compares(render):
    # Already in order as text, so a sort compares only neighbours, and no two of those are both numbers.
    for source in ("sorted(texts)", "min(texts)", "max(texts)", "sorted([[1, each] for each in texts])"):
        with pytest.raises(ExpressionError, match="'10' and '9'"):
            render("${" + source + "}", texts=["10", "5 apples", "9", "pears"])


def test_texts_that_decide_nothing_do_not_stop_a_sort(render):
    assert render("${[r.total for r in sorted(rows, key=['city', 'total'])]}", **VARIABLES) == ["10.00", "9.50", "9.75"]
    assert render("${['a', '10'] < ['b', '9']}") is True
