"""Random processes end alike in a test and on a coordinator with agents. A failure names its seed.

What is drawn has one possible end: nodes that may run side by side write variables of their own, and a race is decided
by waits of different lengths.
"""

import itertools
import json
import random
from collections import Counter
from datetime import datetime
from typing import NamedTuple

import pytest

from tests.harness.waiting import until

_FAILS = "from spider_sdk import ActivityError; raise ActivityError('refused', code={code!r})"
_ALONE = ("form", "message", "abort", "race")
_GOING = "Running,Running with errors,Waiting for an agent,Waiting for a form"


class Place(NamedTuple):
    process: str
    depth: int = 0
    is_alone: bool = True  # Nothing else in the run goes on meanwhile.
    may_wait: bool = True
    in_undo: bool = False


class Drawing:
    def __init__(self, seed):
        self.chance, self.name, self._numbers = random.Random(seed), f"alike{seed}", itertools.count()
        self.sources, self.given, self.answered, self.kinds = {}, {}, set(), set()
        self._process(Place(self.name))

    def _process(self, place):
        nodes = self._nodes(place, 4 if place.process == self.name else 2)
        file = {"process": place.process, "variables": {"total": 0}, "outputs": {"total": "${total}"}, "nodes": nodes}
        self.sources[place.process] = json.dumps(file)

    def _nodes(self, place, most=2):
        return [self._node(place._replace(depth=place.depth + 1)) for _ in range(self.chance.randint(most // 2, most))]

    def _node(self, place):
        chance, node = self.chance, {"id": f"n{next(self._numbers)}"}
        kinds = ["succeeds", "succeeds", "fails", "set", "built-in", *(["flaky", "wait"] if place.may_wait else [])]
        kinds += ["subprocess", "subprocess", "parallel", "call", "race"] if place.depth < 3 else []
        kinds += ["form", "message", *([] if place.in_undo or chance.randrange(3) else ["abort"])]
        kind = chance.choice([each for each in kinds if place.is_alone or each not in _ALONE])
        self.kinds.add(kind)
        if kind not in ("abort", "race") and chance.randrange(4) == 0:
            at_once = chance.randint(1, 2) if kind in ("succeeds", "fails", "built-in", "wait", "call") else 1
            node["loop"] = {"over": [1, 2, 3][: chance.randint(1, 3)], "parallel": at_once}
            place = place._replace(is_alone=place.is_alone and at_once == 1)
            node |= {"when": "${item != 2}"} if chance.randrange(3) == 0 else {}
        elif place.is_alone and chance.randrange(5) == 0:
            node["when"] = "${total % 2 == 0}"
        if kind != "abort" and chance.randrange(5) < 3:
            node["on_error"] = chance.choice([{}, {"codes": ["x", "timeout"]}, {"undo": not place.in_undo}])
        getattr(self, "_activity" if kind in ("succeeds", "fails", "flaky") else "_other")(node, kind, place)
        return node

    def _give(self, node, place, stand_in):
        self.given[node["id"] if place.process == self.name else f"{place.process}/{node['id']}"] = stand_in

    def _activity(self, node, kind, place):
        value, code = self.chance.randrange(100), self.chance.choice("xy")
        success, failure = {"outputs": {"result": value}}, {"fail": {"code": code, "message": "refused"}}
        fails, succeeds = _FAILS.format(code=code), f"result = {value}"
        does = {"succeeds": succeeds, "fails": fails, "flaky": f"if ctx.attempt == 1: {fails}\n{succeeds}"}[kind]
        node.update(activity="kit/python@1", inputs={"code": does}, outputs={f"of_{node['id']}": "result"})
        if kind == "flaky" and not place.is_alone:  # The order of its attempts would be open.
            node["inputs"]["code"], kind = succeeds, "succeeds"
        if kind == "flaky" or (place.may_wait and self.chance.randrange(3) == 0):
            node["retry"] = {"attempts": 2, "delay": "1h"}
        self._give(node, place, {"succeeds": success, "fails": failure, "flaky": [failure, success] * 60}[kind])
        if not place.in_undo and node.get("loop", {}).get("parallel") != 2 and self.chance.randrange(2):
            node["undo"] = [self._node(place._replace(depth=3, is_alone=False, may_wait=False, in_undo=True))]

    def _other(self, node, kind, place):
        chance, own = self.chance, f"of_{node['id']}"
        match kind:
            case "set":
                node["set"] = {"total": "${total + 1}"}  # Adding gives the same in any order.
            case "built-in":
                node.update(activity="spider/set_variable@1", inputs={"value": [own]}, outputs={own: "value"})
            case "wait":
                node["wait"] = "2h"
            case "abort":
                node.update(fail={"abort": True, "code": "over", "message": "over"}, when="${total < 2}")
            case "form" | "message":
                step = {"form": {"fields": {"value": {}}}} if kind == "form" else {"wait": {"message": own}}
                node.update(step, timeout="3d", outputs={own: "value"})
                if chance.randrange(3):
                    self.answered.add(node["id"])
                    self._give(node, place, {"outputs": {"value": node["id"]}})
            case "subprocess":
                node["subprocess"] = {"nodes": self._nodes(place)}
            case "parallel":
                node.update(
                    gateway=kind, branches=[{"nodes": self._nodes(place._replace(is_alone=False))} for _ in "ab"]
                )
            case "race":
                brief = place._replace(depth=3, is_alone=False, may_wait=False)
                waits = [{"id": f"{node['id']}-{hours}", "wait": f"{hours}h"} for hours in chance.sample([1, 5], 2)]
                node.update(gateway=kind, branches=[{"nodes": [wait, *self._nodes(brief)]} for wait in waits])
            case "call":
                self._process(place._replace(process=(name := f"{self.name}-{node['id']}")))
                node.update(call={"process": name}, outputs={own: "total"})


def _step(fleet, clock, drawing):
    """Answer what is to be answered, or else let time pass if nothing else can happen."""
    before = fleet.all("runs", status=_GOING, variables="false")
    whys = {run["id"]: fleet.get(f"runs/{run['id']}/why") for run in before}
    holds = [(run_id, hold) for run_id, why in whys.items() for hold in why["nodes"]]
    if any(why["running"] for why in whys.values()) or any(hold["waits_for"] == "agent" for _, hold in holds):
        return
    for run_id, hold in holds:
        if hold["node_id"] in drawing.answered and hold["waits_for"] == "form":
            (task,) = fleet.all("tasks", run=run_id)
            fleet.post(f"tasks/{task['id']}/submit", {"answers": {"value": hold["node_id"]}})
            return
        if hold["node_id"] in drawing.answered and hold["waits_for"] == "message":
            fleet.post("messages", {"name": hold["message"]["name"], "environment": "Test", "value": hold["node_id"]})
            return
    if times := [datetime.fromisoformat(at) for _, hold in holds for at in (hold["until"], hold["times_out_at"]) if at]:
        clock.advance(seconds=max((min(times) - clock.now()).total_seconds(), 0))


def _compare(fleet, clock, run_process, folder, seed):
    drawing = Drawing(seed)
    (folder := folder / str(seed)).mkdir()
    for name, source in drawing.sources.items():
        (folder / f"{name}.json").write_text(source)
        fleet.post("processes", {"source": source, "format": "json"})
    run = fleet.start(drawing.name)
    until(lambda: run["status"] in ("Succeeded", "Failed", "Aborted") or _step(fleet, clock, drawing), run.why)
    real, played = fleet.get(run.path), run_process(folder / f"{drawing.name}.json", given=drawing.given)
    assert (played.status, played.variables, played.outputs) == (real["status"], real["variables"], real["outputs"])
    times = Counter()
    for node in run.nodes(skipped=False):
        if node["kind"] != "loop" and node["node_id"].startswith("n") and "/" not in node["node_id"]:
            times[node["node_id"]] += max(len(node["attempts"]), 1)
    assert Counter(name for name in played.ran if "/" not in name) == times
    failed = {hold["node_id"] for hold in run.why()["nodes"] if hold["status"] == "Failed"}
    assert real["status"] != "Failed" or {each["node"] for each in played.failures} == failed
    recorded = fleet.get(f"{run.path}/case")
    if not any("A called run was undone" in note for note in recorded["notes"]):
        (folder / "run.test.yaml").write_text(recorded["source"])
        assert run_process(folder / "run.test.yaml")[0].variables == real["variables"]
    return {real["status"], *drawing.kinds}


@pytest.mark.parametrize("seeds", [range(1), pytest.param(range(1, 22), marks=pytest.mark.full)], ids=["few", "many"])
def test_random_processes_end_alike_and_so_do_the_cases_written_from_their_runs(
    fleet, clock, run_process, tmp_path, seeds
):
    seen = set()
    for seed in seeds:
        try:
            seen |= _compare(fleet, clock, run_process, tmp_path, seed)
        except BaseException as error:
            error.add_note(f"Seed {seed}; its files are in {tmp_path / str(seed)}")
            raise
    assert len(seeds) < 20 or seen >= {"Succeeded", "Failed", "Aborted", "flaky", "call", "parallel", *_ALONE}
