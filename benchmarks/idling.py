"""What idle agents cost the coordinator, and how soon they are back after its restart."""

import time

import psutil

from benchmarks.bench import Bench
from benchmarks.errors import expect
from benchmarks.figures import print_line, print_spread
from benchmarks.fleet import running_fleet
from benchmarks.light_agents import await_all, expect_idle, running_light_agents
from spider_sdk.contracts.wire import HEARTBEAT_SECONDS

_MOST_OF_A_CORE = 0.1
_MOST_SECONDS = 30


def measure(bench: Bench) -> bool:
    count, seconds = (20, 1) if bench.quick else (1000, 2 * HEARTBEAT_SECONDS + 3)
    with running_fleet(bench, agents=0) as fleet, running_light_agents(fleet, count, bench.folder) as crowd:
        coordinator = psutil.Process(fleet.coordinator_pid)
        share = coordinator.cpu_percent(seconds) / 100
        resident = f"{coordinator.memory_info().rss / 2**20:.0f} MiB"
        expect_idle(fleet, count)
        expect("number of lines that the agents printed", len(crowd.output().splitlines()), 1)
        returns = []
        for repeat in range(bench.repeats):
            began = time.perf_counter()
            with fleet.stopped():
                pass
            await_all(crowd, times=repeat + 2)
            returns.append(time.perf_counter() - began)
            expect_idle(fleet, count)
    print_line("The coordinator's resident memory", resident)
    back = print_spread("From asking it to stop until all are back", returns, "s", digits=1)
    agents = f"{count:,} idle agents"
    bench.note(f"{agents}: the coordinator's memory", resident)
    verdicts = [
        bench.judge(f"{agents}: share of a core", f"{share:.3f}", f"under {_MOST_OF_A_CORE}", share < _MOST_OF_A_CORE),
        bench.judge(f"{agents}: all back after a restart", back, f"{_MOST_SECONDS} s", max(returns) <= _MOST_SECONDS),
    ]
    return all(verdicts)
