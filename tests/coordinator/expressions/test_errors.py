"""An error names the expression, the cause and the remedy, and comes as early as it can."""

from collections.abc import Callable
from typing import Any

import pytest

from spider_coordinator.language.expressions import ExpressionError, parse_template

pytestmark = pytest.mark.filterwarnings("error")

TOO_LARGE = "a number is too large. Whole numbers have at most 100 digits, and others end near 1e308."
INVALID = "it is not a valid expression. "
COMMAS = INVALID + "A number has no commas, as in 1500.25, and a list has brackets, as in [1, 500]."
MARKS = 'could stand for decimals or thousands. Say which, as in parse_number(text, decimal=".", thousands=",").'

WHEN_PARSING = {
    "": "it is empty. Put an expression in it, or write $${ for a literal ${.",
    "a +": INVALID + "Check its operators, commas and quotes.",
    "a && b": INVALID + "Write and, or and not for &&, || and !.",
    "a = 1": INVALID + "To compare, write ==.",
    "a if b": INVALID + "A choice is written: a if condition else b.",
    "007": INVALID + "A number cannot start with 0: put it in quotes if it is text.",
    "a > 1,000": COMMAS,
    "a > 1,050.25": COMMAS,
    "2,5": COMMAS,
    "mail.from": INVALID + "'from' is a reserved word: write [\"from\"] for .from.",
    r'"C:\Users"': INVALID + r"Write \\ for a backslash.",
    r'"C:\data"': r"'\d' is not an escape. Write \\ for a backslash.",
    r'"\777"': r"'\7' is not an escape. Write \\ for a backslash.",
    "1if a else 2": "'1if' is neither a number nor a name. Put text in quotes, and spaces after numbers.",
    'f"{1or 2}"': "'1or' is neither a number nor a name. Put text in quotes, and spaces after numbers.",
    "2j": "'2j' is neither a number nor a name. Put text in quotes, and spaces after numbers.",
    'b"a"': "'b' cannot stand right before a quote. Check the quotes.",
    'f"{a["b"]}"': "a { in an f-string is never closed. Inside it, use the other kind of quotes.",
    'f"{a:%Y}"': "'%Y' is not a format. Formats look like ,.2f or 05d or >10; dates have format_date().",
    'f"{a!r}"': "!r, !a and = are not supported in an f-string. Use to_json() to show text in quotes.",
    r'rf"{a:\d}"': "a format cannot hold a backslash or a line break. Use format(value, format) instead.",
    "a) + (b": "its ) closes nothing. Check the brackets.",
    "len(a": "a ) is missing before }. Check the brackets.",
    "a # b": "an expression cannot hold a # comment. Put it outside the expression.",
    "{a}": "sets are not supported. Use a list, and write ${name} with single braces.",
    "a ^ 2": "^ is not supported. For a power, write **.",
    "a << 2": "a << 2 is not supported. Move this work into an activity.",
    "a is 1": "'is' only goes before null, true or false. To compare other values, write ==.",
    "[1 for null in a]": "'null' cannot follow 'for'. Use a name, or several with commas.",
    "lenght(a)": "there is no function 'lenght'. Did you mean 'len'?",
    "a.startsWith('b')": "there is no method 'startsWith'. Did you mean 'startswith'?",
    "__import__('os')": "there is no function '__import__'. The reference of expressions lists them all.",
    "upper(a)": "upper is a method, not a function. Write value.upper(...).",
    "a.len()": "len is a function, not a method. Write len(...).",
    "a[0]()": "only functions and methods can be called, by their names. Check for a missing operator.",
    "len()": "len() needs 'value'. Write len(value).",
    "a.zfill(1, 2)": "zfill() takes at most 1 unnamed argument, not 2. Write text.zfill(width).",
    "sorted(a, reversed=true)": "sorted() has no argument 'reversed'. Did you mean 'reverse'?",
    "round(1, number=1)": "round() is given 'number' twice. Write round(number, digits=0).",
    "len(**a)": "** cannot unpack here. Name each argument.",
    "1e999": TOO_LARGE,
    r'"\ud800"': r"it holds half of a surrogate pair. Write the character itself, or \U and eight digits.",
}

WHEN_RUNNING = {
    "ordr": "there is no variable 'ordr'. Did you mean 'order'?",
    "order.totl": "the object has no key 'totl'. Did you mean 'total'?",
    "order.__class__": "the object has no key '__class__'. If it is optional, use get(object, key, default).",
    "order.note.a": "null has no key 'a'. Check for null first, or use get(object, key, default).",
    "order[0]": "the keys of an object are text, not a number. Convert the key with str().",
    "{n: 1 for n in [1]}": "the keys of an object are text, not a number. Convert the key with str().",
    "[1][1]": "there is no position 1 in a list of 1 item. Positions start at 0.",
    "[1][0.5]": "a position must be a whole number, not 0.5. Use round(), floor() or ceil().",
    "'a' + 1": "+ does not work on text and a number. Convert one side with str() or parse_number().",
    "order.note * 2": "* does not work on null and a number. Give null a stand-in, as in (amount or 0).",
    "'%9s' % 'a'": "% does not work on text and text. To fill in text, use an f-string.",
    "1 < '2'": "there is no order between a number and text. Convert one side with str() or parse_number().",
    "sorted([1, null])": "there is no order between a number and null. Check for null first.",
    "1 / 0": "it divides by zero. Check the divisor first, as in (a / b if b else 0).",
    "(-1) ** 0.5": "a negative number has no fractional power. Take abs() of it first.",
    "9**9**9": TOO_LARGE,
    "1e308 * 10": TOO_LARGE,
    "sum([1e308, 1e308])": TOO_LARGE,
    "from_json('1e999')": TOO_LARGE,
    "from_json('NaN')": "NaN is not JSON. Replace it with null.",
    "from_json('[1 2]')": "'[1 2]' is not JSON. Check it near line 1, column 4.",
    r"""from_json('"\\ud800"')""": r"the JSON holds half of a surrogate pair. Remove that \u escape.",
    "from_json('[' * 300 + ']' * 300)": "a value is nested more than 200 deep. Build a flatter one.",
    "float('nan')": "'nan' is not a plain number. Read it with parse_number(text, decimal, thousands).",
    "[n for n in order.note]": "null has no items to go through. Give it a stand-in, as in (rows or []).",
    "sum([[1]])": "sum() needs numbers, but the list holds a list. Lists are joined with flatten().",
    "max([])": "an empty list has no max(). Give it a default, as in max(prices, default=0).",
    "order.total.zfill(3)": "zfill() works on text, not on a number. Convert it with str().",
    "round('1')": "'number' of round() must be a number, not text. Convert it with parse_number().",
    "format('7', '03')": "the format '03' needs a number, not text. Pad text with zfill().",
    "parse_number('1,234')": "the marks in '1,234' " + MARKS,
    "parse_number('1.234')": "the marks in '1.234' " + MARKS,
    "parse_number('1,5', thousands=',')": (
        "'1,5' is not a number. Check 'decimal' and 'thousands', and remove any unit or currency."
    ),
    "parse_date('01/02/2024')": (
        "'01/02/2024' is not a date like 2024-01-31 or 2024-01-31T09:30:00Z. "
        'Say how to read it, as in parse_date(text, format="%d/%m/%Y").'
    ),
    "parse_date('1/2/24', '%d/%m/%y')": "the year in '1/2/24' has two digits. Say which century, as in century=2000.",
    "parse_date('2024111', '%Y%m%d')": "'2024111' does not fit the format '%Y%m%d'. Check it at character 7.",
    "parse_date('1112024', '%d%m%Y')": "'1112024' does not fit the format '%d%m%Y'. Check it at character 5.",
    "weekday('2023-02-29')": "'2023-02-29' is not in the calendar. Check its day, month and time.",
    "date_add(today(), days=10**20)": "the date would lie outside the years 1 to 9999. Check the amounts.",
    "today('europe/paris')": "there is no time zone 'europe/paris'. Did you mean 'Europe/Paris'?",
    "today('../zones')": "there is no time zone '../zones'. Use a name like 'Europe/Paris' or 'UTC'.",
    "to_zone('2024-01-01T10:00', 'UTC')": (
        "'2024-01-01T10:00' has no offset. Say where it was measured, as in from_zone=\"Europe/Paris\"."
    ),
    "to_zone('2024-10-27T02:30', 'UTC', 'Europe/Paris')": (
        'the clocks of Europe/Paris showed \'2024-10-27T02:30\' twice. Add repeated="first" or "second".'
    ),
    "to_zone('2024-03-31T02:30', 'UTC', 'Europe/Paris')": (
        "the clocks of Europe/Paris skipped '2024-03-31T02:30'. Check the time, or give it an offset."
    ),
}


@pytest.mark.parametrize(("source", "cause"), WHEN_PARSING.items(), ids=WHEN_PARSING)
def test_mistake_is_found_when_parsing(source: str, cause: str) -> None:
    with pytest.raises(ExpressionError) as caught:
        parse_template("before ${" + source + "} and ${1}")
    assert str(caught.value) == f"In ${{{source}}}: {cause}"


@pytest.mark.parametrize(("source", "cause"), WHEN_RUNNING.items(), ids=WHEN_RUNNING)
def test_mistake_is_found_when_running(render: Callable[..., Any], source: str, cause: str) -> None:
    text = "${1} ${" + source + "} ${2}"
    parse_template(text)
    with pytest.raises(ExpressionError) as caught:
        render(text, order={"total": 5, "note": None})
    assert str(caught.value) == f"In ${{{source}}}: {cause}"


@pytest.mark.parametrize("text", ["${a", "${'a}", "${[1, 2", "${"])
def test_unclosed_expression_says_how_to_write_a_literal(text: str) -> None:
    with pytest.raises(ExpressionError, match=r"it is never closed\. .* write \$\$\{ for a literal"):
        parse_template(text)


@pytest.mark.parametrize("source", ["'\0'", "'\ud800'", "\0"], ids=range(3))
def test_character_that_cannot_be_stored_is_refused_and_not_repeated(source: str) -> None:
    with pytest.raises(ExpressionError, match="NUL or half of a surrogate pair") as caught:
        parse_template("${" + source + "}")
    assert str(caught.value).isprintable()


@pytest.mark.parametrize(
    "source",
    [
        "(" * 999 + ")" * 999,
        "[" * 190 + "]" * 190,
        "-" * 1999 + "1",
        "1+" * 999 + "1",
        "2**" * 600 + "2",
        "a" + ".a" * 999,
    ],
    ids=range(6),
)
def test_deep_nesting_is_refused_in_a_short_message(source: str) -> None:
    with pytest.raises(ExpressionError) as caught:
        parse_template("${" + source + "}")
    assert str(caught.value) == f"In ${{{source[:80]}...}}: it is nested too deeply. Split it into several steps."


def test_no_break_space_is_named():
    with pytest.raises(ExpressionError, match="It has a no-break space"):
        parse_template("${a\u00a0> 1}")
