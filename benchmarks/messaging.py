"""Whether a message costs more beside many runs that wait for others, and whether those cost anything by themselves."""

import itertools
import re
import time

import psutil

from benchmarks.bench import Bench
from benchmarks.errors import expect
from benchmarks.figures import Trial, alternate, print_line, print_times
from benchmarks.filling import database_of, multiply
from benchmarks.fleet import Fleet, running_fleet

_HIGHEST_RATIO = 1.5
_MOST_OF_A_CORE = 0.005  # This is how much more the waiting runs may take than an empty coordinator does.
_WAIT = {"id": "only", "wait": {"message": "booked", "key": "${key}"}, "timeout": "30d", "outputs": {"got": "value"}}
# The columns that hold the id of a run or an attempt, or a message's key.
_IDS = (
    ("runs", ("id", "root_id")),
    ("nodes", ("run_id", "attempt_id")),
    ("attempts", ("id", "run_id")),
    ("log_lines", ("run_id",)),
    ("writes", ("run_id",)),
    ("variables", ("run_id",)),
    ("message_waits", ("attempt_id", "run_id", "key")),
)


def measure(bench: Bench) -> bool:
    messages, waiting, idle_seconds = (30, 200, 1) if bench.quick else (500, 100_000, 30)
    alone, beside = "nothing else", f"{waiting:,} waiting runs"
    with running_fleet(bench.within("alone"), 0) as plain, running_fleet(bench.within("waiting"), 0) as crowded:
        fleets = {alone: plain, beside: crowded}
        for fleet in fleets.values():
            fleet.api.publish({"process": "book", "parameters": {"key": {"type": "string"}}, "nodes": [_WAIT]})
        _fill(crowded, waiting)
        trials = {name: _deliveries(fleet, messages) for name, fleet in fleets.items()}
        alternate(trials, 1)
        seconds = alternate(trials, bench.repeats)
        before = {name: _processor_seconds(fleet) for name, fleet in fleets.items()}
        time.sleep(idle_seconds)
        shares = {name: (_processor_seconds(fleet) - before[name]) / idle_seconds for name, fleet in fleets.items()}
        counted = re.findall(r"(?m)^spider_message_waits\S* (\S+)", crowded.api.metrics())
        expect("number of waiting nodes", list(map(float, counted)), [waiting])
    for name, times in seconds.items():
        label = f"Processor time of a message beside {name}"
        bench.note(label, print_times(label, times))
    for name, share in shares.items():
        print_line(label := f"Share of a core at rest, with {name}", figure := f"{share:.4f}")
        bench.note(label, figure)
    more, most = shares[beside] - shares[alone], _MOST_OF_A_CORE
    verdicts = [
        bench.compare(f"a message beside {beside} to one alone", seconds[beside], seconds[alone], most=_HIGHEST_RATIO),
        bench.judge(f"Share of a core that {beside} add", f"{more:+.4f}", f"under {most}", more < most),
    ]
    return all(verdicts)


def _fill(fleet: Fleet, count: int) -> None:
    fleet.api.start("book", key="other")
    # An address is a digest, so the copies' lie all over its index, as real ones do.
    more = {"message_waits": {"address": "lower(hex(randomblob(16)))"}}
    with database_of(fleet) as connection:
        for table, columns in _IDS:
            changes = {name: f"{name} || printf('-%06d', n)" for name in columns}
            multiply(connection, table, count - 1, changes | more.get(table, {}))


def _processor_seconds(fleet: Fleet) -> float:
    times = psutil.Process(fleet.coordinator_pid).cpu_times()
    return float(times.user + times.system)


def _deliveries(fleet: Fleet, count: int) -> Trial:
    """Only the sending is timed, in which each message ends its run."""
    keys = map(str, itertools.count())

    def trial() -> float:
        runs = {key: fleet.api.start("book", key=key) for key in itertools.islice(keys, count)}
        bodies = [{"name": "booked", "key": key, "environment": "Test", "value": key} for key in runs]
        began = _processor_seconds(fleet)
        went_to = [fleet.api.call("POST", "messages", body)["run"] for body in bodies]
        seconds = _processor_seconds(fleet) - began
        expect("runs that got the messages", went_to, list(runs.values()))
        key, run_id = runs.popitem()
        expect("value that a run got", fleet.api.await_success(run_id)["variables"]["got"], key)
        return seconds / count

    return trial
