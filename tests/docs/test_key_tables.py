"""The docs' tables of keys are written from the definition of the process format."""

import pytest

from scripts.write_key_tables import PAGES, with_tables
from tests.docs.pages import read

TABLE = [("Key of `loop`", "Meaning"), ("`over`", "A list")]


@pytest.mark.parametrize("page", PAGES)
def test_tables_are_as_the_definition_has_them(page):
    text = read(f"docs/{page}")
    assert text == with_tables(text, PAGES[page]()), "Run scripts/write_key_tables.py."


def test_stale_table_is_replaced_and_the_text_around_it_stays():
    page = "Before\n\n| Key of `loop` | Meaning |\n| --- | --- |\n{}\nAfter\n\n| Other | Table |\n"
    assert with_tables(page.format("| `over` | Old |\n| `gone` | Old |\n"), [TABLE]) == page.format(
        "| `over` | A list |\n"
    )


def test_table_without_a_place_is_named():
    with pytest.raises(LookupError, match="Key of `loop`"):
        with_tables("No table\n", [TABLE])
