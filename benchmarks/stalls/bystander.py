"""Another organization, which starts small runs and asks for the coordinator's health while the heavy work goes on."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from benchmarks.api import Api
from benchmarks.errors import CannotMeasure, expect

MOST_SECONDS = 1
SMALL_PROCESS = {
    "process": "small",
    "parameters": {"number": {"type": "integer"}},
    "nodes": [
        {"id": "only", "activity": "idle/negate@1", "inputs": {"number": "${number}"}, "outputs": {"negated": "result"}}
    ],
}
_PAUSE_SECONDS = 0.05


@dataclass
class Observations:
    run_seconds: list[float] = field(default_factory=list)
    run_failures: list[str] = field(default_factory=list)
    health_checks: int = 0
    health_failures: list[str] = field(default_factory=list)


@contextmanager
def watching(api: Api) -> Iterator[Observations]:
    """Both go on from before the block until after it, so there is at least one of each."""
    seen, done, began = Observations(), threading.Event(), time.monotonic()

    def run_once(own: Api) -> None:
        number, start = len(seen.run_seconds), time.monotonic()
        try:
            run = own.await_success(own.start("small", number=number))
            expect("output of a small run", run["variables"].get("negated"), -number)
        except CannotMeasure as error:
            seen.run_failures.append(str(error))
        seen.run_seconds.append(seconds := time.monotonic() - start)
        if seconds > MOST_SECONDS:
            print(f"    A small run that began at {start - began:.1f} s took {seconds:.2f} s", flush=True)

    def check_health(own: Api) -> None:
        seen.health_checks += 1
        try:
            own.send("GET", "/health/ready")
        except CannotMeasure as error:
            seen.health_failures.append(str(error))

    def repeat(probe: Callable[[Api], None]) -> None:
        with closing(api.for_organization(api.organization)) as own:
            probe(own)
            while not done.wait(_PAUSE_SECONDS):
                probe(own)

    threads = ThreadPoolExecutor()
    probes = [threads.submit(repeat, probe) for probe in (run_once, check_health)]
    try:
        yield seen
    finally:
        done.set()
        # After a failure or Ctrl-C, a probe may wait until the coordinator is ended.
        threads.shutdown(wait=False)
    for probe in probes:
        probe.result()
