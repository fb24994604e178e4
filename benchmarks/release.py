"""The chain and the burst on today's code and on the last release, taking turns."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from benchmarks.bench import Bench
from benchmarks.errors import CannotMeasure
from benchmarks.figures import alternate, print_spread, print_times
from benchmarks.fleet import SPIDER, Fleet, running_fleet
from benchmarks.postgres_server import running_postgres
from benchmarks.workloads import runs_at_once, steps_in_a_row, warm_up_agents

_TODAY, _RELEASED = "today", "the last release"
# The same code does not give the same figure twice.
_NOISE = 0.05


def measure(bench: Bench) -> bool:
    commands = {_TODAY: SPIDER, _RELEASED: _released_command()}
    verdicts = []
    for database, label in bench.selection.chosen_databases().items():
        with ExitStack() as stack:
            postgres = stack.enter_context(running_postgres()) if database == "postgres" else None
            fleets = {}
            for number, (name, command) in enumerate(commands.items()):
                own, url = bench.within(f"{database}-{number}"), postgres.new_database() if postgres else None
                fleets[name] = stack.enter_context(running_fleet(own, database=url, command=command))
            verdicts += [_chain(bench, fleets, label), _burst(bench, fleets, label)]
    return all(verdicts)


def _released_command() -> Sequence[str]:
    from tests.compatibility.last_release import COMMIT, CannotBuild, last_release

    print(f"  The last release is commit {COMMIT}", flush=True)
    try:
        return list(last_release().command)
    except CannotBuild as error:
        raise CannotMeasure(str(error)) from None


def _chain(bench: Bench, fleets: Mapping[str, Fleet], database: str) -> bool:
    steps = 10 if bench.quick else 200
    trials = {name: steps_in_a_row(fleet.api, steps) for name, fleet in fleets.items()}
    for warm_up in trials.values():
        warm_up()
    seconds = alternate(trials, 2 * bench.repeats)
    for name, times in seconds.items():
        label = f"Step in a chain of {steps} on {database}: {name}"
        bench.note(label, print_times(label, times))
    label = f"a step on {database}, {_TODAY} to {_RELEASED}"
    return bench.compare(label, seconds[_TODAY], seconds[_RELEASED], most=1 + _NOISE)


def _burst(bench: Bench, fleets: Mapping[str, Fleet], database: str) -> bool:
    agents, size, warm_up_size = (1, 10, 2) if bench.quick else (4, 1000, 40)
    for fleet in fleets.values():
        while len(fleet.agents) < agents:
            fleet.add_agent()
        # A burst alone might not reach every agent, and each must have started its worker.
        warm_up_agents(fleet.api, agents)
        runs_at_once(fleet.apis, warm_up_size)()
    seconds = alternate({name: runs_at_once(fleet.apis, size) for name, fleet in fleets.items()}, bench.repeats)
    rates = {name: [1 / each for each in times] for name, times in seconds.items()}
    for name, values in rates.items():
        label = f"Burst of {size:,} on {database}: {name}"
        bench.note(label, print_spread(label, values, "runs/s", digits=0))
    label = f"runs per second on {database}, {_TODAY} to {_RELEASED}"
    return bench.compare(label, rates[_TODAY], rates[_RELEASED], least=1 - _NOISE)
