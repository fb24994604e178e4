"""The addresses of a list's other pages. A cursor only leads on, so the address also has those of earlier pages."""

from collections.abc import Mapping
from urllib.parse import quote, unquote

# Past these the oldest are forgotten, and going back from there leads to the first page.
_MOST_CURSORS, _MOST_CHARACTERS = 20, 2000


def _earlier(query: Mapping[str, str], name: str) -> list[str]:
    return query.get(f"{name}-trail", "").split(",")[-_MOST_CURSORS:] if name in query else []


def next_page(query: Mapping[str, str], name: str, cursor: str) -> dict[str, str]:
    """Return the changes to the query. `name` is its key for the cursor."""
    trail = ",".join(filter(None, [*_earlier(query, name), quote(query.get(name, ""), safe="")]))
    while len(trail) > _MOST_CHARACTERS:
        trail = trail.partition(",")[2]
    return {name: cursor, f"{name}-trail": trail}


def previous_page(query: Mapping[str, str], name: str) -> dict[str, str]:
    *trail, cursor = _earlier(query, name) or [""]
    return {name: unquote(cursor).replace("\0", ""), f"{name}-trail": ",".join(trail)}
