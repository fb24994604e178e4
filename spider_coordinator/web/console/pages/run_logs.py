"""A run's logs: a part of its lines, beside a part of its nodes."""

from typing import Any, NamedTuple

from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.paging import Page
from spider_coordinator.model.statuses import Status
from spider_coordinator.services.runs.node_views import NodeView
from spider_coordinator.services.runs.views import LineView, RunView
from spider_coordinator.web.api import run_routes
from spider_coordinator.web.console.pages.run_tabs import command_keys, find_node, nodes_by_key, tab
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.work import Level

_LINES, _LINES_ABOVE, _NODES = 300, 100, 50
_HAVE_CHILDREN = ("loop", "subprocess", "parallel", "race", "undoing", "undo")
LATEST = "end"


class Excerpt(NamedTuple):
    lines: list[LineView]
    has_earlier: bool
    has_later: bool


async def _excerpt(visit: Visit, run_id: str, wanted: dict[str, Any]) -> Excerpt:
    """Return the lines after `cursor`, up to `before`, or around `line`."""

    async def part(cursor: object, limit: int, newest_first: bool = False) -> Page[LineView]:
        query = wanted | {"cursor": cursor, "limit": limit, "newest_first": newest_first}
        lines: Page[LineView] = await visit.call(run_routes.list_log_lines, id=run_id, query=query)
        return lines

    if line := visit.query.get("line"):
        if not (line.isascii() and line.isdigit() and len(line) < 10 and int(line)):
            raise Invalid("A line is named by its number.")
        above, below = await part(line, _LINES_ABOVE, True), await part(int(line) - 1, _LINES - _LINES_ABOVE)
        return Excerpt(above.items[::-1] + below.items, bool(above.next), bool(below.next))
    if before := visit.query.get("before"):
        above = await part(None if before == LATEST else before, _LINES, True)
        return Excerpt(above.items[::-1], bool(above.next), before != LATEST)
    below = await part(visit.query.get("cursor"), _LINES)
    return Excerpt(below.items, "cursor" in visit.query, bool(below.next))


def _by_attempt(lines: list[LineView]) -> list[list[LineView]]:
    """Branches and rounds that ran side by side are taken apart. Nothing moves past a line about the whole run."""
    groups: list[list[LineView]] = []
    unfinished: dict[tuple[str | None, int | None], list[LineView]] = {}
    for line in lines:
        if (line.key is None) != ((None, None) in unfinished):
            unfinished.clear()
        if (attempt := (line.key, line.attempt if line.key else None)) not in unfinished:
            groups.append(unfinished.setdefault(attempt, []))
        unfinished[attempt].append(line)
    return groups


async def _chosen(visit: Visit, run_id: str) -> NodeView | None:
    """Return the node that the address names; for a round that the loop does not have, the loop."""
    if "key" not in visit.query:
        return None
    if "round" in visit.query:
        query = {"parent": visit.query["key"], "round": visit.query["round"], "limit": 1}
        if found := (await visit.call(run_routes.list_nodes, id=run_id, query=query)).items:
            node: NodeView = found[0]
            return node
    return await find_node(visit, run_id, visit.query["key"])


@tab("/logs", run_routes.list_log_lines, "Logs")
async def run_logs(visit: Visit, run: RunView) -> dict[str, Any]:
    chosen = await _chosen(visit, run.id)
    lacks_round = chosen is not None and "round" in visit.query and chosen.key == visit.query["key"]
    around = [chosen] if chosen and chosen.kind in _HAVE_CHILDREN else []
    inner = chosen
    while inner and inner.parent:
        around.insert(0, inner := await find_node(visit, run.id, inner.parent))
    listed = {
        "parent": around[-1].key if around else 0,
        "status": [Status.FAILED, Status.RUNNING_WITH_ERRORS] if "failed" in visit.query else None,
        "limit": _NODES,
    }
    beside = await visit.call(run_routes.list_nodes, id=run.id, query=listed | {"cursor": visit.query.get("nodes")})
    is_first_part = "nodes" not in visit.query
    if chosen and chosen not in around and is_first_part and beside.next and int(beside.next) < int(chosen.key):
        beside = await visit.call(run_routes.list_nodes, id=run.id, query=listed | {"cursor": int(chosen.key) - 1})
        is_first_part = False
    levels = [each for each in Level if each is not Level.VERBOSE] if "hide-verbose" in visit.query else None
    wanted = {"key": chosen and chosen.key, "nested": True, "level": levels}
    excerpt = Excerpt([], False, False) if lacks_round else await _excerpt(visit, run.id, wanted)
    return {
        "keys": command_keys([chosen] if chosen and not lacks_round else []),
        "chosen": chosen,
        "lacks_round": lacks_round,
        "around": around,
        "beside": beside,
        "is_first_part": is_first_part,
        "excerpt": excerpt,
        "groups": _by_attempt(excerpt.lines),
        "nodes": await nodes_by_key(visit, run.id, (line.key for line in excerpt.lines)),
        "latest": LATEST,
        "have_children": _HAVE_CHILDREN,
    }
