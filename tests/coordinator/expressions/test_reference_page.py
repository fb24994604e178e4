"""The reference page says what the code does."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from spider_coordinator.language.expressions.library import FUNCTIONS, METHODS
from spider_coordinator.model.limits import DEFAULT_MEMORY_BYTES, DEFAULT_WORK

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "expressions.md").read_text(encoding="utf-8")
VARIABLES = json.loads(PAGE.split("```json")[1].split("```")[0])


def table_rows() -> Iterator[dict[str, str]]:
    for table in re.findall(r"(?:^\|.*\n)+", PAGE, re.MULTILINE):
        headings, _, *rows = (
            [cell.strip().strip("`").replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in table.splitlines()
        )
        yield from (dict(zip(headings, row, strict=True)) for row in rows)


ROWS = list(table_rows())


@pytest.mark.parametrize(
    ("template", "result"),
    [(row.get("Template") or "${" + row["Example"] + "}", row["Result"]) for row in ROWS if "Result" in row],
)
def test_example_gives_its_result(render: Callable[..., Any], template: str, result: str) -> None:
    assert json.dumps(render(template, **VARIABLES), ensure_ascii=False) == result


def test_every_function_and_method_is_listed_with_its_arguments_and_an_example() -> None:
    examples = {row["Function"]: row["Example"] for row in ROWS if "Function" in row}
    functions = [*FUNCTIONS.values(), *METHODS.values()]
    assert set(examples) == {function.usage for function in functions}
    assert [each.name for each in functions if f"{each.name}(" not in examples[each.usage]] == []


def test_designer_completes_every_function() -> None:
    script = (ROOT / "spider_coordinator/web/console/static/designer/functions.js").read_text(encoding="utf-8")
    listed = " ".join(re.findall(r'"([a-z_ ]+)"', script)).split()
    assert sorted(listed) == sorted(FUNCTIONS)


def test_defaults_are_listed() -> None:
    defaults = {row["Setting"]: row["Default"] for row in ROWS if "Setting" in row}
    assert defaults["expression_work"] == f"{DEFAULT_WORK:,}"
    assert defaults["expression_memory_bytes"] == f"{DEFAULT_MEMORY_BYTES:,}"
