"""Puts each case beside the bystander, on each database, and judges what the bystander saw."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import psutil

from benchmarks.api import Api
from benchmarks.bench import Bench
from benchmarks.errors import CannotMeasure, expect
from benchmarks.figures import print_line, print_times, print_verdict
from benchmarks.fleet import Fleet, running_fleet
from benchmarks.postgres_server import running_postgres
from benchmarks.stalls.bystander import MOST_SECONDS, SMALL_PROCESS, watching
from benchmarks.stalls.cases import CASES, Case
from benchmarks.workloads import warm_up_agents

_AGENTS = 2


def measure(bench: Bench) -> bool:
    verdicts, failed = [], []
    for database, label in bench.selection.chosen_databases().items():
        names = deque(name for name in CASES if name in (bench.selection.cases or CASES))
        with ExitStack() as stack:
            postgres = stack.enter_context(running_postgres()) if database == "postgres" else None
            # Cases share a coordinator until one goes wrong, and may have left it busy or without agents.
            while names:
                url = postgres.new_database() if postgres else None
                with _two_organizations(bench.within(f"{database}-{names[0]}"), url) as (fleet, bystander):
                    while names and not _in_maintenance(fleet):
                        name = names.popleft()
                        print(f"  -- {name}, on {label}", flush=True)
                        try:
                            case = CASES[name](fleet.api, bench.selection.scale)
                            verdicts.append(_watch(bench, fleet, bystander, case, label))
                        except CannotMeasure as error:
                            print(f"  The work went WRONG: {error}", flush=True)
                            failed.append(f"{name} on {label}")
                            break
    if failed:
        raise CannotMeasure(f"The work went wrong in {', '.join(failed)}.")
    return all(verdicts)


@contextmanager
def _two_organizations(bench: Bench, database: str | None) -> Iterator[tuple[Fleet, Api]]:
    """They share the agents, and each agent has a warm worker for both."""
    with running_fleet(bench, _AGENTS, database) as fleet, closing(fleet.api.for_organization("other")) as bystander:
        fleet.api.call("POST", "/api/v1/orgs", {"name": "other"})
        bystander.call("POST", "modules/idle/activate")
        bystander.publish(SMALL_PROCESS)
        for api in (fleet.api, bystander):
            warm_up_agents(api, _AGENTS)
        yield fleet, bystander


def _watch(bench: Bench, fleet: Fleet, bystander: Api, case: Case, database: str) -> bool:
    coordinator = psutil.Process(fleet.coordinator_pid)
    with watching(bystander) as seen:
        began, spent_before = time.monotonic(), sum(coordinator.cpu_times()[:2])
        case.work()
        seconds, spent = time.monotonic() - began, sum(coordinator.cpu_times()[:2]) - spent_before
    print_line("The heavy work", f"{seconds:.1f} s, with {spent:.1f} s of the coordinator's processor time")
    print_times(f"{len(seen.run_seconds):,} small runs", seen.run_seconds)
    slowest, unready, blamed = max(seen.run_seconds), seen.health_failures, _in_maintenance(fleet)
    verdicts = [
        bench.judge(
            f"Slowest small run beside {case.title}, on {database}",
            f"{slowest:.2f} s, in {seconds:.1f} s of work",
            f"at most {MOST_SECONDS} s",
            slowest <= MOST_SECONDS,
        ),
        print_verdict(" ".join([f"/health/ready is 200, of {seen.health_checks:,} checks", *unready[:1]]), not unready),
        print_verdict(" ".join(["no agent is in maintenance", *blamed]), not blamed),
    ]
    expect("failures of small runs", seen.run_failures, [])
    case.check()
    print("  The work came out right.", flush=True)
    return all(verdicts)


def _in_maintenance(fleet: Fleet) -> list[str]:
    """The reasons. Only a person ends maintenance, so one look afterwards misses none."""
    return [f"({agent['maintenance_reason']})" for agent in fleet.api.agents() if agent["maintenance"]]
