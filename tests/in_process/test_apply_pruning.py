"""Pruning takes out what the folder lacks, but no contents and nothing that may still be used."""

import pytest

from spider_coordinator.services.folders import operations
from tests.harness.folders import apply, changed, new_organization, process, refusal, versions_of
from tests.harness.tenants import member

SHOP = "connections: {Shop: {kind: service, settings: {password: {$env: P}}}}"
NOTHING = {"resources": "counters: []", "prune": True}
WAITS = "{id: w, wait: 1d}"


@pytest.fixture
def api(fleet):
    return new_organization(fleet)


def counting(name):
    return f'{{id: a, activity: spider/increase_counter@1, inputs: {{counter: "{name}"}}}}'


def removed(answer):
    return [f"{each['kind']} {each['name']}" for each in answer["changes"] if each["action"] == "remove"]


def kept(answer):
    return {each["name"]: each["reason"] for each in answer["kept"] if each["kind"] != "module"}


@pytest.mark.both_databases
def test_what_holds_something_or_serves_another_environment_is_kept(api):
    resources = f"{SHOP}\ncounters: [Idle, Counted, Used]\nqueues: [Filled]\ncollections: [Stocked]"
    source = process("old", counting("Used"), more="triggers: [{id: t, environment: [Test, Production], webhook: }]")
    for environment in ("Test", "Production"):
        apply(api, source, resources=resources, variables={"P": "secret"}, environment=environment)
    api.call("PUT", "counters/Counted/value", {"environment": "Test", "value": 7})
    api.post("queues/Filled/entries", {"environment": "Production", "values": [1]})
    api.call("PUT", "collections/Stocked/item", {"environment": "Test", "key": "k", "value": 1})
    assert apply(api, resources="counters: []")["changes"] == []
    pruned = apply(api, **NOTHING)
    assert removed(pruned) == ["process old", "connection Shop"]
    assert kept(pruned) == {
        "Counted": "it is not empty in Test",
        "Filled": "it is not empty in Production",
        "Idle": "the folder that was applied to Production has it",
        "Stocked": "it is not empty in Test",
        "Used": "process 'old' uses it in Production",
    }
    assert versions_of(api, "old") == {"Production": 1}
    assert [each["environment"] for each in api.all("triggers")] == ["Production"]
    assert [name for name, has in api.get("connections/Shop")["environments"].items() if has] == ["Production"]
    again = apply(api, **NOTHING)
    assert (again["changes"], kept(again)["Shop"]) == ([], "it has settings for Production")
    last = apply(api, **NOTHING, environment="Production")
    assert removed(last) == ["process old", "connection Shop", "counter Idle", "counter Used"]
    assert ([each["name"] for each in api.all("counters")], api.all("connections")) == (["Counted"], [])


def test_what_a_process_that_stays_may_start_or_name_is_kept(api):
    top, middle = (process(a, f"{{id: a, call: {{process: {b}}}}}") for a, b in (("top", "middle"), ("middle", "end")))
    apply(api, top, middle, process("end", counting("${'Any'}x${now()}")), resources="counters: [Any]")
    pruned = apply(api, top, **NOTHING)
    assert removed(pruned) == []
    assert kept(pruned) == {
        "middle": "process 'top' may start it",
        "end": "process 'middle' may start it",
        "Any": "process 'end' in Test names a counter by an expression",
    }


@pytest.mark.both_databases
def test_unfinished_run_goes_on_and_keeps_what_it_uses(api):
    apply(api, process("old", WAITS, counting("Later")), resources="counters: [Later]")
    run = api.start("old")
    pruned = apply(api, **NOTHING)
    assert removed(pruned) == ["process old"]
    assert kept(pruned) == {"Later": "an unfinished run of 'old' uses it in Test"}
    run.command("abort")
    run.ends("Aborted")
    assert changed(apply(api, **NOTHING)) == ["remove counter Later"]


def test_renamed_process_is_warned_of_until_pruning_removes_its_trigger(api):
    old, new, other = (
        process(name, more=f"triggers: [{{id: {trigger}, environment: Test, schedule: '@yearly'}}]")
        for name, trigger in (("old", "t"), ("new", "t"), ("other", "u"))
    )
    apply(api, old)
    assert apply(api, other, dry_run=True)["warnings"] == []
    (warning,) = apply(api, new, dry_run=True)["warnings"]
    assert "If 'new' is its new name, both will fire until you prune or archive 'old'." in warning
    pruned = apply(api, new, prune=True)
    assert pruned["warnings"] == [] and pruned["changes"][-1]["detail"].endswith("The trigger 't' is removed.")


def test_folder_without_a_resource_file_prunes_no_resource(api):
    api.connect("Shop", password="secret")
    pruned = apply(api, process("new"), prune=True)
    assert (changed(pruned), kept(pruned)) == (["add process new"], {"Shop": "the folder has no resources.yaml"})
    assert kept(apply(api, process("new"), resources="# lost", prune=True)) == {"Shop": "resources.yaml is empty"}


def test_role_for_one_environment_applies_there_and_deletes_nothing_that_is_shared(api):
    tester = member(api, f"{api.organization}-tester", Administrator=["Test"])
    apply(tester, process("old"), resources=f"{SHOP}\ncounters: [Idle]", variables={"P": "secret"})
    refusal(tester, 403, process("old"), environment="Production")
    pruned = apply(tester, **NOTHING)
    assert removed(pruned) == ["process old", "connection Shop"]
    assert kept(pruned) == {"Idle": "deleting it takes a role for all environments"}
    assert api.get("connections/Shop")["environments"] == {"Test": None, "Production": None}


@pytest.mark.parametrize("meanwhile", ["run", "value"])
def test_use_that_begins_while_the_plan_is_made_stops_the_pruning(api, monkeypatch, meanwhile):
    def overtaken(*arguments):
        plan = make_plan(*arguments)
        if meanwhile == "run":
            api.start("old")
        else:
            api.call("PUT", "counters/Later/value", {"environment": "Production", "value": 7})
        return plan

    make_plan = operations._plan
    apply(api, process("old", WAITS, counting("Later")), resources="counters: [Later]")
    monkeypatch.setattr(operations, "_plan", overtaken)
    assert "Apply the folder again" in refusal(api, 409, **NOTHING)
    assert (versions_of(api, "old"), len(api.all("counters"))) == ({"Test": 1}, 1)
