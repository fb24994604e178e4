"""Finding expressions in text, and what a template knows of itself."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import pytest

from spider_coordinator.language.expressions import RESERVED_NAMES, Budget, ExpressionError, as_text, parse_template


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("", ""),
        ("costs $5 {or} $$6 $", "costs $5 {or} $$6 $"),
        ("\0 \ud800 ${1}", "\0 \ud800 1"),
        (" \n${ 1 }\t", 1),
        ("${1}${2}", "12"),
        ("${1} ${1}", "1 1"),
        ('${{"a": {"b": 1}}}', {"a": {"b": 1}}),
        ('${"}"}}', "}}"),
        ('${"${x}"}', "${x}"),
        (r"""${"\"}" + '\\' + r"\d#"}""", '"}\\\\d#'),
        ('${"""a"}\nb"""}', 'a"}\nb'),
        ("${1 +\r\n    2\n}", 3),
        ("${1, 2}", [1, 2]),
        ("${(1,2)}", [1, 2]),
        ('${"a"if"b"in"abc"else"c"}', "a"),
        ("""${f"{{{1:#>3}}} {'}'}"}""", "{##1} }"),
        ("$${a} ${1} $${", "${a} 1 ${"),
        ("$$${a}", "$${a}"),
        ("${1}$${a}", "1${a}"),
        ('é ${{"é": ["ü", null, 1.0]}}', 'é {"é": ["ü", null, 1.0]}'),
    ],
)
def test_text_gives_value(render: Callable[..., Any], text: str, value: Any) -> None:
    assert repr(render(text)) == repr(value)


@pytest.mark.parametrize(
    ("text", "names", "is_constant", "is_single"),
    [
        ("plain $${a}", set(), True, False),
        (" ${a.b[c]} ", {"a", "c"}, False, True),
        ("${a}${b}", {"a", "b"}, False, False),
        ("$${ ${true or null}", set(), False, False),
        ("${len(sum) + max(x.lower(), key=k)}", {"sum", "x", "k"}, False, True),
        ("${[x + y + z for x, y in rows if x > w]}", {"rows", "z", "w"}, False, True),
        ("${[x for x in x]}", {"x"}, False, True),
        ("${[x for x in a] + x}", {"a", "x"}, False, True),
        ('${f"{a:{b}}"}', {"a", "b"}, False, True),
    ],
)
def test_template_describes_itself(text: str, names: set[str], is_constant: bool, is_single: bool) -> None:
    template = parse_template(text)
    assert (template.names, template.is_constant, template.is_single) == (names, is_constant, is_single)


def test_length_limit_is_for_each_expression() -> None:
    parse_template("${12345} and ${12345}", max_characters=5)
    with pytest.raises(ExpressionError, match=r"limit of 5 characters \(expression_characters\)"):
        parse_template("${123456}", max_characters=5)


@pytest.mark.parametrize("piece", ["$", "$${", "{", "${a}" + " " * 60], ids=range(4))
def test_two_mebibytes_of_text_are_scanned(piece: str) -> None:
    parse_template(piece * (2**21 // len(piece)))


@pytest.mark.parametrize("piece", ["${", '${"', "${a", "${f'{"])
def test_two_mebibytes_of_openings_are_refused_briefly(piece: str) -> None:
    with pytest.raises(ExpressionError) as caught:
        parse_template(piece * (2**21 // len(piece)))
    assert len(str(caught.value)) < 300


def test_threads_share_a_template() -> None:
    template = parse_template("${sum(x * n for x in range(3000))}")
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda n: template.evaluate({"n": n}, Budget(), datetime.now(UTC)), range(20)))
    assert totals == [n * sum(range(3000)) for n in range(20)]


def test_changing_a_result_does_not_change_the_template() -> None:
    template = parse_template("${[]}")
    first: Any = template.evaluate({}, Budget(), datetime.now(UTC))
    first.append(1)
    assert template.evaluate({}, Budget(), datetime.now(UTC)) == []


def test_values_are_written_as_json_except_text() -> None:
    values: list[Any] = ['a"', True, None, 1.0, 10, [1, "é"], {"a": False}]
    assert [as_text(value) for value in values] == ['a"', "true", "null", "1.0", "10", '[1, "é"]', '{"a": false}']


def test_reserved_names_are_keywords_and_literals_but_not_functions() -> None:
    assert {"true", "false", "null", "None", "for", "from"} <= RESERVED_NAMES
    assert not {"sum", "date", "type", "match"} & RESERVED_NAMES
