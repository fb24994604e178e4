"""A `call` node and the run that it has called stay in step."""

import pytest

from tests.harness.api import Run
from tests.harness.waiting import until
from tests.in_process.test_races_and_timeouts import DOCS, FORM, issues, race

pytestmark = pytest.mark.both_databases


def call(process, more=""):
    return f"{{id: call, call: {{process: {process}}}{more}}}"


def runs_of(fleet, process):
    return [Run(fleet, each["id"]) for each in until(lambda: fleet.all("runs", process=process), "a called run")]


def test_outputs_come_back(fleet):
    fleet.publish(DOCS["work-out-vat"])
    run = fleet.start(fleet.publish(DOCS["add-vat"])).succeeds()
    assert run["variables"]["vat"] == "21.00" and run["outputs"] == {"gross": "121.00"}


@pytest.mark.parametrize("retried", [0, 1, 2])
def test_retrying_any_of_three_carries_on_the_same_runs_with_one_issue(fleet, stage, retried):
    stage.spoil("b")
    inner = fleet.publish(f"nodes: [{stage.step('a')}, {stage.step('b')}]")
    middle = fleet.publish(f"nodes: [{call(inner)}]")
    family = [fleet.run(f"nodes: [{call(middle)}]").fails(), *runs_of(fleet, middle), *runs_of(fleet, inner)]
    assert family[0].error("call") == "b is spoilt" and [len(issues(each)) for each in family] == [0, 0, 1]
    stage.mend("b")
    stage.hold("b")
    family[retried].command("retry")
    assert [each["status"] for each in family] == ["Running"] * 3
    stage.release("b")
    assert family[0].succeeds() and stage.ran == ["a", "b", "b"]
    assert len(runs_of(fleet, inner)) == 1 and not issues(family[2])


def test_child_that_ends_within_its_retry_is_followed_too(fleet):
    child = fleet.publish('variables: {by: 0}\noutputs: {n: "${n}"}\nnodes: [{id: it, set: {n: "${6 // by}"}}]')
    run = fleet.run(f"nodes: [{call(child, ', outputs: {n: n}')}]").fails()
    (called,) = runs_of(fleet, child)
    assert run.command("retry")["status"] == "Failed"
    called.edit(by="x")
    called.command("retry")
    assert run.node("call")["message"] == called.node("it")["message"]
    called.edit(by=2)
    called.command("retry")
    assert (run["status"], run["variables"]) == ("Succeeded", {"n": 3})


def test_on_error_takes_the_childs_code_and_aborts_it_with_no_issue(fleet):
    child = fleet.publish("nodes: [{id: it, fail: {code: late, message: Too late}}]")
    run = fleet.run(f"nodes: [{call(child, ', on_error: {codes: late, as: problem}')}]").succeeds()
    (called,) = runs_of(fleet, child)
    assert (called["status"], run["variables"]["problem"]["message"]) == ("Aborted", "Too late")
    assert not issues(called, status="All")


def test_aborted_child_fails_its_caller_whose_retry_starts_another(fleet):
    child = fleet.publish("nodes: [{id: it, fail: {abort: true, code: rejected, message: Rejected}}]")
    run = fleet.run(f"nodes: [{call(child)}]").fails()
    assert run.error("call") == "Rejected" and len(issues(run)) == 1
    run.command("retry")
    assert len(runs_of(fleet, child)) == 2


@pytest.mark.parametrize("how", ["abort", "cancel", "timeout", "race"])
def test_child_is_aborted_when_its_caller_gives_up(fleet, clock, how):
    child = fleet.publish(f"nodes: [{FORM}]")
    node = race(call(child), "{id: day, wait: 1h}") if how == "race" else call(child, ", timeout: 1h")
    run = fleet.run(f"nodes: [{node}]")
    (called,) = runs_of(fleet, child)
    assert called.task() and run["status"] == "Running"
    if how in ("timeout", "race"):
        clock.advance(minutes=61)
    else:
        run.command(how, "call" if how == "cancel" else None)
    run.ends({"abort": "Aborted", "race": "Succeeded"}.get(how, "Failed"))
    assert (called["status"], fleet.all("tasks", run=called.id)) == ("Aborted", [])


def test_file_in_an_output_outlasts_the_childs_purge(fleet):
    child = fleet.publish('parameters: {f: {type: file}}\noutputs: {f: "${f}"}\nnodes: [{id: it, wait: 0s}]')
    file = fleet.post("files", data=b"scan", name="scan.txt")
    node = f"{{id: call, call: {{process: {child}, parameters: {{f: {file}}}}}, outputs: {{back: f}}}}"
    run = fleet.run(f"nodes: [{node}]").succeeds()
    fleet.call("DELETE", runs_of(fleet, child)[0].path)
    assert fleet.request("GET", f"files/{run['variables']['back']['id']}").content == b"scan"
