"""Whether the first page of runs takes longer among many, with each filter and each combination of filters.

Each filter is tried with two values, chosen to defeat an index that does not fit. Only the oldest runs have the rare
one. A sixth of all runs have the common one, but only the oldest runs have two common ones together.
"""

import time
from itertools import combinations
from types import MappingProxyType

from benchmarks.bench import Bench
from benchmarks.errors import expect
from benchmarks.figures import Trial, alternate, print_line, print_times, ratio_of
from benchmarks.filling import database_of, multiply
from benchmarks.fleet import Fleet, running_fleet

_HIGHEST_RATIO = 2
_PAGE = 50
_OLDEST = 60  # of each kind
_FILTERS = ("status", "process", "environment", "milestone", "trigger")
_VALUES = MappingProxyType(
    {
        "usual": ("Succeeded", "usual", "Test", None, None),
        "rare": ("Aborted", "rare", "Staging", "Disputed", "yearly"),
        "common": ("Failed", "common", "Production", "Approved", "nightly"),
    }
)
Query = dict[str, str]


def measure(bench: Bench) -> bool:
    few, many = (500, 2000) if bench.quick else (10_000, 1_000_000)
    single: dict[str, Query] = {"no filter": {}, "two statuses": {"status": "Failed,Aborted"}}
    combined: dict[str, Query] = {}
    for kind in ("rare", "common"):
        for size in range(1, len(_FILTERS) + 1):
            for query in map(dict, combinations(zip(_FILTERS, map(str, _VALUES[kind]), strict=True), size)):
                (single if size == 1 else combined)[f"{kind} {' and '.join(query)}"] = query
    with running_fleet(bench.within("few"), 0) as small, running_fleet(bench.within("many"), 0) as large:
        _fill(small, few)
        _fill(large, many)
        seconds = {}
        for name, query in (single | combined).items():
            trials = {"few": _first_page(small, few, query), "many": _first_page(large, many, query)}
            seconds[name] = alternate(trials, bench.repeats)
    ratios = {name: ratio_of(times["many"], times["few"]) for name, times in seconds.items()}
    for name, (_, text) in ratios.items():
        print_line(f"Ratio, {name}", text)
    verdicts = []
    for what, names in (("one filter", single), ("several filters", combined)):
        worst = max(names, key=lambda name: ratios[name])
        for size, times in zip((few, many), seconds[worst].values(), strict=True):
            label = f"First page of {size:,} runs, {worst}"
            bench.note(label, print_times(label, times))
        label = f"{many:,} runs to {few:,}, the highest with {what}"
        verdicts.append(bench.compare(label, seconds[worst]["many"], seconds[worst]["few"], most=_HIGHEST_RATIO))
    return all(verdicts)


def _value(number: int, place: int) -> str | None:
    """What the run with this number has for the filter at this place. `_fill` says the same in SQL."""
    is_common = number < 2 * _OLDEST or number % 6 == place
    return _VALUES["rare" if number < _OLDEST else "common" if is_common else "usual"][place]


def _fill(fleet: Fleet, size: int) -> None:
    for process in _VALUES:
        fleet.api.publish({"process": process, "nodes": [{"id": "only", "wait": "0s"}]})
    original = fleet.api.await_success(fleet.api.start("usual"))["id"]
    with database_of(fleet) as connection:
        connection.execute("INSERT INTO environments (organization_id, name) SELECT id, 'Staging' FROM organizations")
        process_ids = dict(connection.execute("SELECT name, id FROM processes"))
        changes = {"id": "printf('%016d', n)"}
        for place, name in enumerate(_FILTERS):
            usual, rare, common = (
                repr(process_ids[kind] if name == "process" else values[place]) if values[place] else "NULL"
                for kind, values in _VALUES.items()
            )
            changes["process_id" if name == "process" else name] = (
                f"CASE WHEN n < {_OLDEST} THEN {rare} WHEN n < {2 * _OLDEST} OR n % 6 = {place} THEN {common} "
                f"ELSE {usual} END"
            )
        multiply(connection, "runs", size, changes)
        for table, column in (("log_lines", "run_id"), ("nodes", "run_id"), ("runs", "id")):
            connection.execute(f"DELETE FROM {table} WHERE {column} = ?", [original])


def _first_page(fleet: Fleet, size: int, query: Query) -> Trial:
    candidates = sorted({*range(2 * _OLDEST), *range(size - 6 * _PAGE, size)}, reverse=True)
    wanted = [
        f"{number:016d}"
        for number in candidates
        if all(_value(number, _FILTERS.index(name)) in values.split(",") for name, values in query.items())
    ]

    def trial() -> float:
        began = time.perf_counter()
        page = fleet.api.first_page(_PAGE, **query)
        seconds = time.perf_counter() - began
        expect(f"first page of {query}", [run["id"] for run in page], wanted[:_PAGE])
        return seconds

    return trial
