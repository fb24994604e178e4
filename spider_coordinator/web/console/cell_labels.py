"""Gives each cell of a table the heading of its column, which a phone shows in place of the table's head."""

import re
from collections.abc import Sequence
from html import escape

_TAG = re.compile(r"<(/?table|tr|td|th)(?=[\s>])")


def labelled(rows: str, headings: Sequence[str]) -> str:
    """`rows` is rendered HTML, so every `<` in it starts a tag. Tables within its cells are left alone."""
    depth, labels = 0, iter(headings)

    def label(match: re.Match[str]) -> str:
        nonlocal depth, labels
        tag = match[1]
        depth += {"table": 1, "/table": -1}.get(tag, 0)
        if depth == 0 and tag == "tr":
            labels = iter(headings)
        heading = next(labels, "") if depth == 0 and tag in ("td", "th") else ""
        return f'{match[0]} data-label="{escape(heading)}"' if heading and tag == "td" else match[0]

    return _TAG.sub(label, str(rows))
