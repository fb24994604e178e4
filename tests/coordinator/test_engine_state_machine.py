"""Random processes, results, faults and commands, against what must always hold."""

import itertools
import json
import random
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from spider_coordinator.engine import evaluation, flow, recovery, slices, variable_edits
from spider_coordinator.engine.values import Values
from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.filters import NodeFilter, TaskFilter
from spider_coordinator.model.permissions import Principal, ServerRole
from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.services.fleet import presence
from spider_coordinator.services.fleet.maintenance import set_maintenance
from spider_coordinator.services.runs import views
from spider_coordinator.services.runs.operations import node_at
from spider_coordinator.store import agents, history, issues, runs, tasks
from spider_sdk.contracts.work import Cause, Outcome
from tests.harness.bench import Bench

AGENTS = ("a", "b")
SUCCESS = Outcome(outputs={"value": 1})
CHOICE = st.integers(0, 10_000)
BUSY = {"Running", "Waiting", "Waiting for an agent"}
FORM, TURN = "Waiting for a form", "Waiting for its turn"
PERSON = Principal("id", "ann", ServerRole.ADMINISTRATOR)


@st.composite
def processes(draw):
    numbers = itertools.count()

    def sometimes(one_in):
        return draw(st.integers(1, one_in)) == one_in

    def nodes(depth, in_block, may_write):
        made = [node(depth, in_block, may_write) for _ in range(draw(st.integers(1, 3 if depth < 2 else 2)))]
        if len(made) > 1 and sometimes(4):
            skips = [{"when": "${v == 1}", "next": "end"}, {"next": made[-1]["id"]}]
            made.insert(-1, {"id": f"n{next(numbers)}", "gateway": "exclusive", "branches": skips})
        return made

    def node(depth, in_block, may_write):
        made = {"id": f"n{next(numbers)}"}
        kinds = ["activity"] * 3 + ["wait", "wrong input"] + ["form"] * 2 * (not in_block)
        kinds += ["subprocess", "subprocess", "block", *["parallel"] * 2 * (not in_block)] * (depth < 3)
        kind = draw(st.sampled_from(kinds))
        if sometimes(3):
            at_once = 1 if in_block else draw(st.integers(1, 2))
            made["loop"] = {"over": list(range(draw(st.sampled_from([2, 3, 0])))), "parallel": at_once}
        inner_may_write = may_write and made.get("loop", {}).get("parallel", 1) == 1
        if sometimes(3 if kind in ("subprocess", "parallel") or "loop" in made else 6):
            made["on_error"] = {}
        if kind in ("activity", "subprocess", "block") and sometimes(5):
            made["retry"] = {"attempts": 2, "delay": draw(st.sampled_from(["0s", "1h"]))}
        if kind == "wait":
            return made | {"wait": "1h"}
        if kind == "form":
            return made | {"form": {"fields": {}}}
        if kind == "parallel":
            branches = [{"nodes": nodes(depth + 1, in_block, inner_may_write)} for _ in range(2)]
            if sometimes(2):  # a form that stays open while the other branches fail
                branches.append({"nodes": [{"id": f"n{next(numbers)}", "form": {"fields": {}}}]})
            return made | {"gateway": "parallel", "branches": branches}
        if kind in ("subprocess", "block"):
            inside = nodes(depth + 1, in_block or kind == "block", inner_may_write)
            return made | {"subprocess": {"nodes": inside, "same_agent": kind == "block"}}
        value = "${1 / divisor}" if kind == "wrong input" else 1
        outputs = {"v": "value"} if may_write else {}
        return made | {"activity": "spider/set_variable@1", "inputs": {"value": value}, "outputs": outputs}

    return nodes(0, False, True)


def planned_nodes(nodes):
    for node in nodes:
        yield node
        yield from planned_nodes(node.get("subprocess", {}).get("nodes", ()))
        for branch in node.get("branches", ()):
            yield from planned_nodes(branch.get("nodes", ()))


def status_from(statuses):
    """The rule for a run's status, written apart from the engine's tallies."""
    if TURN in statuses:  # behind a form, it waits for that form
        statuses = statuses | {FORM if FORM in statuses else "Waiting"}
    if "Failed" in statuses:
        return "Running with errors" if statuses & BUSY else "Failed"
    if statuses & {"Running", "Waiting"}:
        return "Running"
    return next((each for each in ("Waiting for an agent", FORM) if each in statuses), "Succeeded")


class Engine(RuleBasedStateMachine):
    seen = Counter()
    has_cancelled = False

    def __init__(self, database):
        super().__init__()
        self.bench = Bench(Path(tempfile.mkdtemp(prefix="spider-test-")), database and database())
        self.open_tasks, self.patch, self.checked_at = [], pytest.MonkeyPatch(), None
        self.held, self.handed_out, self.before, self.run_id, self.last_status = {}, set(), {}, None, None

    @initialize(nodes=processes(), allowance=st.sampled_from([slices.ALLOWANCE, 1, 25]), is_costly=st.integers(0, 7))
    def start(self, nodes, allowance, is_costly):
        """Some examples are treated as if they were very large, or their expressions very costly."""
        self.patch.setattr(slices, "ALLOWANCE", allowance)
        if is_costly == 7:
            self.patch.setattr(evaluation, "QUICK_WORK", 0)
            self.patch.setattr(flow, "_MOST_ROUNDS_COLLECTED", 0)
        self.planned = {node["id"]: node for node in planned_nodes(nodes)}
        for name in AGENTS:
            self.bench.connect(name)
        self.run_id = self.bench.start(f"variables: {{v: 0, divisor: 0}}\nnodes: {json.dumps(nodes)}")

    def teardown(self):
        try:
            if self.run_id:
                self.repair_to_the_end()
        finally:
            self.patch.undo()
            self.bench.close(remove=True)

    def repair_to_the_end(self):
        """Whatever has happened, mending and retrying finishes the run and frees every agent."""
        for _ in range(3000):
            self.everything_holds()
            if self.held:
                self.finish(0, SUCCESS)
            elif self.last_status in ("Succeeded", "Aborted"):
                assert {agent.status(0) for agent in self.bench.read(agents.list_all)} == {"Idle"}
                assert self.bench.read(issues.count_open) == 0
                self.seen[self.last_status] += 1
                return
            elif self.last_status == "Failed":
                self.edit(1)
                self.command("retry", recovery.retry)
            elif self.open_tasks:
                self.submit(0)
            else:
                self.bench.seconds_ahead += 3601
                assert self.bench.wake_what_is_due(), "the run is stuck"
        raise AssertionError("the run does not end")

    def finish(self, choice, outcome):
        name = sorted(self.held)[choice % len(self.held)]
        self.bench.report(name, self.held.pop(name), outcome)

    def command(self, name, act, *arguments):
        try:
            self.bench.command(self.run_id, act, *arguments)
            self.seen[name] += 1
        except Conflict:
            self.seen["refused"] += 1
            return
        if self.bench.read(partial(runs.get_run, run_id=self.run_id)).backlog:
            self.interrupt_backlog()
        self.everything_holds()

    def interrupt_backlog(self):
        self.seen["backlog"] += 1
        chance = random.Random(len(self.before))
        for _ in range(chance.randrange(3)):
            self.bench.wake_what_is_due()
        self.take_work()
        if self.held and chance.randrange(3):
            self.seen["result during a backlog"] += 1
            self.finish(chance.randrange(2), chance.choice([SUCCESS, Outcome.failed("no")]))
        elif chance.randrange(2):
            self.coordinator_restarts()

    def on_node(self, name, choice, statuses, act, *arguments):
        nodes = self.bench.nodes(self.run_id)
        likely = [node for node in nodes if node.status in statuses and not node.replaced and node.kind != "event"]
        candidates = likely if likely and choice % 7 else nodes
        key = candidates[choice % len(candidates)].key
        self.command(name, lambda run: act(run, node_at(run, key), *arguments))

    @precondition(lambda self: self.held)
    @rule(choice=CHOICE, count=st.integers(1, 4))
    def activities_succeed(self, choice, count):
        for _ in range(count):
            if self.held:
                self.finish(choice, SUCCESS)
                self.everything_holds()

    @precondition(lambda self: self.held)
    @rule(choice=CHOICE, cause=st.sampled_from([Cause.ACTIVITY, Cause.FINAL, Cause.TIMEOUT]))
    def activity_fails(self, choice, cause):
        self.finish(choice, Outcome.failed("no", cause))

    @precondition(lambda self: self.open_tasks)
    @rule(choice=CHOICE)
    def submit(self, choice):
        task_id = self.open_tasks[choice % len(self.open_tasks)]
        self.bench.submit(PERSON, task_id)
        self.seen["submit"] += 1

    @precondition(lambda self: self.handed_out)
    @rule(choice=CHOICE, name=st.sampled_from(AGENTS))
    def old_report_comes_again(self, choice, name):
        attempt = sorted(self.handed_out)[choice % len(self.handed_out)]
        if self.held.get(name) != attempt:
            before = self.bench.run(self.run_id), self.bench.nodes(self.run_id)
            self.bench.report(name, attempt, SUCCESS)
            assert (self.bench.run(self.run_id), self.bench.nodes(self.run_id)) == before

    @rule()
    def time_passes(self):
        self.bench.seconds_ahead += 3601
        self.bench.wake_what_is_due()

    @rule(name=st.sampled_from(AGENTS))
    def connection_breaks(self, name):
        self.bench.transact(presence.depart, connected=self.bench.connections[name])
        self.connect(name)
        self.bench.transact(set_maintenance, agent_id=self.bench.connections[name].agent_id, reason=None)

    @rule()
    def coordinator_restarts(self):
        self.bench.restart()
        for name in AGENTS:
            self.connect(name)

    def connect(self, name):
        self.bench.connect(name, [self.held[name]] if name in self.held else [])

    @rule(divisor=st.integers(0, 1))
    def edit(self, divisor):
        self.command("edit", variable_edits.edit, Values.of({"divisor": divisor}, self.bench.coordinator.settings))

    @rule()
    def retry(self):
        self.command("retry", recovery.retry)

    @rule(choice=CHOICE)
    def retry_node(self, choice):
        self.on_node("retry node", choice, {"Failed", "Running with errors"}, recovery.retry_node)

    @rule(choice=CHOICE, restore=st.booleans())
    def retry_from_here(self, choice, restore):
        self.on_node("retry from here", choice, {"Succeeded"}, recovery.retry_from_here, restore)

    @rule(choice=CHOICE, stop=st.booleans())
    def cancel(self, choice, stop):
        self.has_cancelled = True
        self.on_node("cancel", choice, BUSY | {FORM, "Failed", "Running with errors"}, recovery.cancel_node, stop)

    @rule(choice=CHOICE)
    def abort(self, choice):
        if choice % 10 == 9:
            self.command("abort", recovery.abort, False)

    @rule(seed=CHOICE)
    def several_things_happen(self, seed):
        """Hypothesis turns most rules off in each example. This one mixes them, in useful proportions."""
        chance = random.Random(seed)
        for choice in (chance.randrange(10_000) for _ in range(12)):
            actions = [self.time_passes, partial(self.cancel, choice, False)]
            if self.held:
                actions += [partial(self.finish, choice, SUCCESS)] * 6
                actions += [partial(self.finish, choice, Outcome.failed("no"))] * 3
            if self.open_tasks:
                actions += [partial(self.submit, choice)] * 2
            if self.last_status in ("Failed", "Running with errors"):
                actions += [self.retry, partial(self.edit, 1), partial(self.retry_node, choice)]
                actions += [partial(self.retry_from_here, choice, choice % 2 == 0)] * 2
            if self.last_status in ("Succeeded", "Aborted"):
                return
            chance.choice(actions)()
            self.everything_holds()

    def take_work(self):
        for name, work in self.bench.take_work():
            assert work.job.attempt not in self.handed_out, "an attempt was handed out twice"
            assert name not in self.held, "an agent got two activities"
            self.handed_out.add(work.job.attempt)
            self.held[name] = work.job.attempt

    def look(self, connection):
        row = runs.get_run(connection, self.run_id)
        assert not row.backlog
        nodes = views.list_nodes(connection, self.bench.coordinator.plans, row, 0, 30_000, NodeFilter()).items
        rows = {str(each.key): each for each in history.list_nodes(connection, row.id, 0, 30_000, NodeFilter())}
        offered = tasks.oldest(connection, row.organization_id, TaskFilter(TaskStatus.OPEN, run_id=row.id), "", 30_000)
        return views.run_view(row, "", {}), nodes, rows, [task.id for task in offered]

    @invariant()
    def everything_holds(self):
        if self.checked_at == (self.bench.transactions, self.bench.seconds_ahead):
            return
        self.bench.settle()
        self.take_work()
        self.checked_at = self.bench.transactions, self.bench.seconds_ahead
        run, nodes, rows, self.open_tasks = self.bench.read(self.look)
        children = {}
        for node in nodes:
            if rows[node.key].awaits == "recovery":  # it is shown as aborted, but is handed out again after a retry
                node = node.model_copy(update={"status": FORM})
            children.setdefault(node.parent, []).append(node)

        def leaves(parent):
            """The statuses that count below it. Replaced nodes never do."""
            found = set()
            for node in children.get(parent, ()):
                if not (node.replaced or node.excused):
                    own = TURN if rows[node.key].awaits == "turn" else node.status
                    found |= (leaves(node.key) - {"Succeeded"}) or {own}
            return found

        def counting(parent):
            """The nodes below it that count, at any depth."""
            for node in children.get(parent, ()):
                if not (node.replaced or node.excused):
                    yield from [node, *counting(node.key)]

        if self.last_status in ("Succeeded", "Aborted"):
            assert run.status == self.last_status
        self.last_status = run.status
        if run.status == "Aborted":
            assert not any(node.status in BUSY | {FORM, "Running with errors"} for node in nodes)
        else:
            assert run.status == status_from(leaves(None))
            for node in counting(None):
                assert node.status != "Aborted", "a node was skipped"
                if node.status == "Failed":
                    self.check_unrecovered(node, rows, [node, *counting(node.key)])
            assert (run.status == "Succeeded") == any(node.node_id == "end" for node in nodes)
            assert (run.message is not None) == ("Failed" in leaves(None))
            if run.status == "Failed" and not self.has_cancelled:
                assert self.bench.read(issues.count_open) == 1
        offered = [node for node in counting(None) if node.kind == "form" and rows[node.key].awaits == "form"]
        assert self.open_tasks == sorted(rows[node.key].attempt_id for node in offered)
        assert not (self.open_tasks and run.status == "Failed")
        for node in itertools.chain(*children.values()):
            self.check_node(node, children.get(node.key, []), leaves(node.key) - {"Succeeded"}, run.status)
        self.before = {node.key: node for node in itertools.chain(*children.values())}

    def check_unrecovered(self, node, rows, within):
        """A failed node counts only if its `retry` and its `on_error` cannot deal with the failures in it."""
        planned = self.planned[node.node_id]
        failed = [rows[each.key] for each in within if each.status == "Failed" and not rows[each.key].delegating]
        causes = {each.failure.cause for each in failed}
        if "on_error" in planned and node.round is None:
            assert causes - {Cause.ACTIVITY, Cause.FINAL, Cause.TIMEOUT}, "on_error was passed over"
        if "retry" in planned and node.kind != "loop" and causes == {Cause.ACTIVITY}:
            assert rows[node.key].tries >= planned["retry"]["attempts"], "retry was passed over"

    def check_node(self, node, children, below, run_status):
        if below and not node.replaced and node.status != "Aborted" and run_status != "Aborted":
            assert node.status == status_from(below)
        if node.status == "Aborted" and not node.replaced:
            assert below <= {"Aborted"} or run_status == "Aborted"
        if node.excused and "Aborted" in below:
            self.seen["on_error past a form"] += 1
        if node.replaced:
            assert node.status in ("Succeeded", "Failed", "Aborted") and all(child.replaced for child in children)
        if node.kind == "loop":
            at_work = [each for each in children if each.status in ("Running", "Waiting for an agent")]
            at_work = [each for each in at_work if each.kind == "activity"]
            assert len(at_work) <= self.planned[node.node_id]["loop"]["parallel"]
            assert [each.round for each in children] == list(range(len(children)))
        assert len({attempt.number for attempt in node.attempts}) == len(node.attempts)
        if (before := self.before.get(node.key)) and before.replaced:
            assert (node.replaced, node.status) == (True, before.status)
        elif before and before.status in ("Succeeded", "Aborted") and not children:
            if before.status == "Aborted" and node.status != "Aborted":  # Retry from here took back an on_error
                assert run_status != "Aborted" and self.seen["retry from here"]
                return
            assert (node.status, node.attempts) == (before.status, before.attempts)


@pytest.mark.both_databases
@pytest.mark.timeout(600)
def test_engine_keeps_its_promises(database):
    explore(database, 25)


@pytest.mark.full
@pytest.mark.timeout(1200)
def test_engine_keeps_its_promises_in_many_more_runs():
    explore(None, 400)
    assert {"submit", "on_error past a form", "result during a backlog"} <= Engine.seen.keys()


def explore(database, examples):
    Engine.seen.clear()
    run_state_machine_as_test(
        lambda: Engine(database),
        settings=settings(max_examples=examples, stateful_step_count=20, phases=[Phase.generate]),
    )
    assert {"edit", "retry", "retry node", "retry from here", "cancel", "refused", "Succeeded"} <= Engine.seen.keys()
