"""Evaluate hostile expressions with capped address space, and print one JSON line for each.

With --quick, those that only use up work get a small budget. Without it, the times are those of the default budget.
"""

import json
import resource
import sys
import time
from datetime import UTC, datetime

import psutil

from spider_coordinator.language.expressions import Budget, ExpressionError, parse_template

SHARED = "[[[[[0] * 99] * 99] * 99] * 99] * 99"

GREEDY = [
    '"a" * 10**9',
    '"\\U0001F600" * 10**8',
    "[0] * 10**9",
    "range(10**12)",
    '"a".zfill(10**9)',
    '"a".center(10**99)',
    '"a".pad_left(10**8, "\\U0001F600")',
    'f"{1:999999999}"',
    'f"{1.5:0999999999,.2f}"',
    "f\"{'a':>{10**9}}\"",
    '("a" * 10**5).replace("a", "b" * 10**5)',
    '("a" * 10**5).replace("", "b" * 10**5)',
    '("a" * 10**5).join([""] * 10**5)',
    '"".join(["a" * 10**5] * 10**5)',
    '("ab," * 10**7).split(",")',
    '("ab " * 10**7).split()',
    '("ab\\n" * 10**7).splitlines()',
    'list("€" * 10**7)',
    '("ß" * 2 * 10**7).upper()',
    'from_json("[" + "[]," * 10**7 + "0]")',
    'from_json("[" + "{}," * 10**6 + "0]")',
    "flatten([[0] * 10**5] * 10**5)",
    "chunks([0] * 5 * 10**6, 1)",
    "enumerate([0] * 5 * 10**6)",
    "zip([0] * 3 * 10**6, [0] * 3 * 10**6)",
    '("a" * 10**6).strip("b" * 10**6 + "a")',
    '"a" * 10**6 + "b" + "a" * 10**6 in "a" * 3 * 10**6',
    '["a" * 10**6] * 10**6',
    'to_json(["\\x00" * 2 * 10**7, "\\U0001F600"])',
    'sorted(["a" * 10**6 + "b", "a" * 10**6 + "c"] * 10**5)',
    '"a" * 10**6 + "b" in ["a" * 10**6 + "c"] * 10**6',
    'format_date(today(), "%A" * 10**7)',
    'sorted([{"a": 1}] * 10**5, key=["a"] * 10**5)',
    "[1.2345678901234567e-300] * 10**6",
    "[huge] * 10**6",
    "[a + a for a in ['a' * 10**6] " + "for a in [a + a] " * 40 + "]",
]

BUSY = [
    SHARED,
    f"str({SHARED})",
    f"to_json({SHARED}, 16)",
    f"{SHARED} == {SHARED}",
    f"{SHARED} in [{SHARED}]",
    f"unique([{SHARED}])",
    "[[[[] for a in r] for b in r] for r in [range(999)] for c in r]",
    "[{} for r in [range(9999)] for a in r for b in r]",
    "[[a * 10**90 for a in r] for r in [range(999)] for b in r for c in r]",
    "{str(a) + str(b): a for r in [range(9999)] for a in r for b in r}",
    "[0 for r in [range(9999)] for a in r for b in r if false]",
    "[a in r for r in [range(10**5)] for a in r]",
    "[a for a in [0] " + "for a in [[a, a]] " * 60 + "]",
    "[0 for r in [range(9999)] for a in r " + "for c in 'a' " * 100 + "for b in r]",
]

# Each of these is cheap once, and is repeated until the budget ends.
REPEATED = [
    "a + b - a * b / 7",
    "1.5e300 % 1e-300",
    "[a] < [b]",
    "[[]] == [[]]",
    "{'a': 1} == {'a': 1}",
    "r[1:2]",
    "'abc'[1]",
    "{**{}, **{}} | {}",
    "[x for x in '']",
    "any(x for x in '')",
    "2.0**60 in wholes",
    "long == other",
    "long < other",
    "get(keyed, other)",
    "{long: 1, other: 2}",
    "keyed | keyed",
    "long.isalpha()",
    "long.title()",
    "long.startswith(other)",
    "long.split()",
    "'aaab' in long",
    "'a' * 90 + 'baa' in long[:29000]",
    "long.count('a')",
    "long.replace('a', '')",
    "str(huge)",
    "str(a / 7)",
    "str([])",
    "to_json([], 1)",
    "to_json(r, 1)",
    "from_json('[1.5, 2]')",
    "f'{a}'",
    "f'{a / 7:,.2f}'",
    "f'{1.2345e-300:.99e}'",
    "f'{1.2345e300:,.99f}'",
    "round(a / 7, 2)",
    "format_number(1.5e300, 100, ',', '€')",
    "parse_number('1.234,5', ',', '.')",
    "float('1.2345678901234567e-300')",
    "sum(r)",
    "decimal('1234.50') * 0.19 + 1",
    "round(decimal(a) / 7, 2)",
    "decimal(a + 1) // 7 % 3",
    "decimal('1.005') ** 600",
    "(decimal(241) / 240) ** 800",
    "[x * y / x + y < x for x in [(decimal(241) / 240) ** 400] for y in [decimal('1.005') ** 300] for z in r]",
    "[x < y for x in [(decimal(241) / 240) ** 800] for y in [decimal('1.005') ** 600] for z in r]",
    "[round(x, 99) for x in [decimal('1.005') ** 600] for z in r]",
    "[unique([x] * 99) for x in [decimal('1.005') ** 600, (decimal(241) / 240) ** 800]]",
    "sum(1 / decimal(n + 1) for n in r)",
    "0.5 in [decimal(1)] * 10**4",
    "huge in [decimal(1)] * 999",
    "sorted([decimal(n * 7 % 99) / 7 for n in r[:99]] * 9)",
    "sorted([str(n).zfill(3) for n in r])",
    "sorted([[str(n)] * 99 for n in [10, 11]] + [['a', '9']])",
    "'1 234 567,50' < '2 234 567,50'",
    "'1' * 10**5 < '2' * 10**5",
    "sum([1e300, 1e200, 1e100, 1.0, 1e-100, 1e-200] * 99)",
    "max(r)",
    "max(a, b)",
    "sorted(mixed)",
    "sorted([])",
    "unique(r)",
    "unique([{'a': 1.5}, {'a': 1e300}])",
    "group_by([{'a': a}], 'a')",
    "flatten(r)",
    "dict([['a', 1]] * 99)",
    "''.join(r)",
    "'a b'.split()",
    "'é b'.split()",
    "'a b'.splitlines()",
    "'a'.replace('a', 'b')",
    "now('Europe/Paris')",
    "parse_date('1/2/2024 10:00', '%d/%m/%Y %H:%M')",
    "format_date('2024-01-01T10:00+01:00', '%z%z%z%j%j%j')",
    "date_add('2024-01-01T10:00+01:00', months=1, hours=1, zone='Europe/Paris')",
    "date_diff('2024-01-01T10:00+01:00', '2025-01-01T10:00+02:00', 'months')",
    "date_parts('2024-01-01T10:00+01:00')",
    "end_of_month('2024-01-01T10:00+01:00')",
    "to_zone('2024-01-01T10:00', 'Asia/Tokyo', 'Europe/Paris')",
    "add_business_days('2024-01-01', 10**6, ['2024-01-02T10:00+01:00'] * 99)",
]

LOOP = "[0 for r in [range(999)] for a in r for b in r for c in r if ({}) is null]"


def main(is_quick: bool) -> None:
    variables = {
        "long": "a" * 10**6 + "b",
        "other": "a" * 10**6 + "b",
        "keyed": {"a" * 10**6 + "b": 1},
        "huge": 10**4000,
        "wholes": [2**60 + 1] * 999,
        "mixed": [place * 7919 % 10007 + (0.5 if place % 2 else 0) for place in range(10007)],
    }
    cap = psutil.Process().memory_info().vms + 200 * 1024 * 1024
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for source in (*GREEDY, *BUSY, *map(LOOP.format, REPEATED)):
        budget = Budget(work=50_000) if is_quick and source not in GREEDY else Budget()
        started = time.process_time()
        try:
            parse_template("${" + source + "}").evaluate(variables, budget, datetime.now(UTC))
            message = "It was allowed."
        except ExpressionError as error:
            message = str(error)
        print(json.dumps({"source": source, "message": message, "seconds": time.process_time() - started}))


if __name__ == "__main__":
    main("--quick" in sys.argv)
