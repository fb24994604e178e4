"""Each environment runs a version of its own, with its own demands."""

import pytest

from tests.harness.environments import Site, file

LINE = "{id: line, activity: spider/write_line@1, inputs: {text: x}}"


@pytest.fixture(scope="module")
def settings():
    return {"organization_environments": 4}


@pytest.fixture
def site(fleet):
    return Site(fleet)


@pytest.mark.both_databases
def test_version_reaches_one_environment_and_is_promoted_forwards_and_backwards(site):
    assert site.publish(file("one"))["published_to"] == ["Production", "Test"]
    assert site.publish(file("two"), " test")["published_to"] == ["Test"]
    assert (site.word("Test"), site.word("Production")) == ("two", "one")
    assert site.promote(2, dry_run=True)["previous_version"] == 1 and site.word("Production") == "one"
    site.promote(2)
    site.promote(1, "Test")
    assert (site.word("Test"), site.word("Production")) == ("one", "two")
    assert site.admin.start("ship", "Test")["process_version"] == 1 and site.promote(2)["changes"] == []
    versions = site.admin.all("processes/ship/versions")
    assert [each["environments"] for each in versions] == [["Test"], ["Production"]]
    assert [each["given_to"] for each in versions] == [["Production", "Test"]] * 2
    assert "no version 3. The latest is 2." in site.admin.refused(
        404, "POST", "processes/ship/promote", {"version": 3, "environment": "Test"}
    )


def test_environment_without_a_version_starts_nothing_and_says_so(site):
    site.publish(file(), "Test")
    refusal = site.admin.refused(409, "POST", "runs", {"process": "ship", "environment": "Production"})
    assert refusal == "Process 'ship' has no version in Production. Promote one there first."
    assert site.admin.refused(409, "GET", "processes/ship/export", environment="Production") == refusal
    assert site.admin.all("processes", environment="Production") == []
    for kind in ("call", "start_run"):
        saved = site.publish(file(name=kind, nodes=f"{{id: it, {kind}: {{process: ship}}}}"))
        assert saved["changes"] == ["Node 'it' starts process 'ship', which has no version in Production."]
        assert site.admin.start(kind, "Production").fails().error("it") == refusal
        site.admin.start(kind, "Test").succeeds()


def test_call_is_checked_against_and_runs_the_version_of_its_environment(site):
    site.publish(file("one", 'outputs: {word: "${word}"}'))
    site.publish(file("two", 'parameters: {size: }\noutputs: {word: "${word}"}'), "Test")
    caller = file(name="caller", nodes="{id: it, call: {process: ship}, outputs: {word: word}}")
    site.admin.refused(422, "POST", "processes", {"source": caller, "environment": "Test"})
    site.publish(caller, "Production")
    assert site.word("Production", "caller") == "one"
    (lack,) = site.promote(2, dry_run=True)["lacks"]
    assert "'it' of 'caller' in Production does not fit" in lack and "'size' is required" in lack
    assert "does not fit version 2 of 'ship'" in site.promote(1, "Test", "caller", dry_run=True)["lacks"][0]


def test_show_and_export_give_what_an_environment_has(site):
    site.publish(first := file("one", "title: Old\nparameters: {size: {default: 1}}"))
    site.publish(file("two", "title: New\ndemands: {seat: two}"), "Test")
    shown = site.admin.get("processes/ship", environment="production")
    assert (shown["title"], shown["version"], shown["demands"]) == ("Old", 1, {})
    assert list(shown["parameters"]["properties"]) == ["size"]
    assert site.admin.get("processes/ship/export", environment="Production")["source"] == first
    latest = site.admin.get("processes/ship")
    assert (latest["title"], latest["version"], latest["demands"]) == ("New", 2, {"seat": "two"})


def test_unchanged_file_makes_no_version_for_a_second_environment(site):
    site.admin.post("environments", {"name": "Trial"})
    site.publish(file("one"), "Test")
    site.publish(file("two"), "Trial")
    saved = site.publish(file("one"), "Production")
    assert (saved["version"], saved["is_new_version"], saved["replaced_draft"]) == (1, False, None)
    assert (
        site.in_force() == {"Production": 1, "Test": 1, "Trial": 2} and site.admin.get("processes/ship")["version"] == 2
    )


@pytest.mark.both_databases
def test_new_environment_gets_what_plain_publishing_gave_and_a_removed_one_leaves_nothing(site):
    site.publish(file("one"))
    site.set_demands({"seat": "one"})
    site.publish(file("two"), "Test")
    site.set_demands({"seat": "two"}, environment="Production")
    site.admin.post("environments", {"name": "Trial"})
    site.admin.post("environments", {"name": "Vault", "protected": True})
    assert site.in_force() == {"Production": 1, "Test": 2, "Trial": 1}
    assert site.in_force("demands")["Trial"] == {"seat": "one"}
    assert "organization_environments, 4" in site.admin.refused(409, "POST", "environments", {"name": "Fifth"})
    site.promote(2, "Trial")
    site.admin.call("DELETE", "environments/Trial")
    site.admin.post("environments", {"name": "Trial"})
    given = [each["given_to"] for each in site.admin.all("processes/ship/versions")]
    assert given == [["Production", "Test", "Trial"], ["Test"]] and site.word("Trial") == "one"


@pytest.mark.both_databases
def test_demands_hold_in_their_environment_and_a_promotion_brings_the_edited_ones_to_waiting_nodes(site):
    site.publish(file(more="demands: {seat: nobody}", nodes=LINE))
    test, production = (
        site.admin.start("ship", each).reaches("Waiting for an agent") for each in ("Test", "Production")
    )
    site.set_demands({"seat": "two"}, environment="Test")
    assert test.succeeds().node("line")["attempts"][0]["agent"] == "two"
    assert production["status"] == "Waiting for an agent" and "nobody" in str(production.why())
    assert site.promote(1)["changes"] == [
        "The demand 'seat = nobody' is replaced by 'seat = two'.",
        "The demands of version 1 were edited, and differ from its file's.",
    ]
    production.succeeds()


def test_going_back_restores_demands_and_publishing_a_file_again_restores_its_own(site):
    site.publish(file("one", "demands: {seat: one}"))
    site.set_demands({"seat": "edited"}, environment="Production")
    site.publish(file("two"), "Test")
    assert (site.promote(2)["demands"], site.promote(1)["demands"]) == ({}, {"seat": "edited"})
    site.publish(file("one", "demands: {seat: one}"), "Test")
    assert site.in_force("demands") == {"Production": {"seat": "edited"}, "Test": {"seat": "one"}}
    assert site.promote(1)["demands"] == {"seat": "one"}


def test_promotion_is_refused_if_something_has_changed_since_its_preview(site):
    site.publish(file(), "Test")
    body = {"version": 1, "environment": "Production", "if_fingerprint": site.promote(1, dry_run=True)["fingerprint"]}
    site.set_demands({"seat": "unseen"}, environment="Test")
    assert "since the preview" in site.admin.refused(409, "POST", "processes/ship/promote", body)
    site.promote(1, if_fingerprint=site.promote(1, dry_run=True)["fingerprint"])
    assert site.in_force() == {"Production": 1, "Test": 1}


def test_preview_says_what_changes_but_not_what_is_only_laid_out_differently(site):
    site.publish("""
process: ship
parameters: {size: {type: integer}, colour: }
triggers: [{id: old, environment: Production, webhook: }, {id: same, environment: Production, webhook: }]
nodes:
  - {id: outer, subprocess: {nodes: [{id: inner, wait: 1s}]}}
  - {id: same, wait: 1s}
  - {id: gone, wait: 1s}
""")
    second = """
process: ship
title: Shipping
demands: {seat: one}
parameters: {size: {type: number}, weight: }
triggers:
  - {id: same, environment: [Test, Production], webhook: }
  - {id: new, environment: Production, webhook: }
  - {id: elsewhere, environment: Test, webhook: }
nodes:
  - wait: 1s  # A comment.
    id: same
  - {id: outer, subprocess: {nodes: [{id: inner, wait: 2s}]}}
  - {id: fresh, wait: 1s}
"""
    site.publish(second, "Test")
    assert site.promote(2, dry_run=True)["changes"] == [
        "Production goes from version 1 to version 2.",
        *("Nodes added: fresh.", "Nodes changed: inner.", "Nodes removed: gone."),
        *("Parameters added: weight.", "Parameters changed: size.", "Parameters removed: colour."),
        *("Triggers added: new.", "Triggers removed: old.", "The nodes are in another order."),
        *("The file's 'title' changes.", "The demand 'seat = one' is added."),
    ]


def test_preview_says_what_the_environment_lacks(site):
    site.admin.connect("erp", password="secret")
    use = "{id: use, activity: kit/using@1, inputs: {code: pass, service: erp, counter: orders}}"
    site.publish(file(more="demands: {seat: nobody}", nodes=f"{use}, {{id: it, call: {{process: other}}}}"), "Test")
    assert site.promote(1, dry_run=True)["lacks"] == [
        "Connection 'erp' has no settings for Production.",
        "There is no counter 'orders'.",
        "No known agent or pool could run 'use': the nearest lacks seat = nobody.",
        "Node 'it' starts process 'other', which has no version in Production.",
    ]
    site.admin.post("modules/kit/deactivate")
    assert "Module 'kit'" in site.promote(1)["lacks"][2] and site.in_force()["Production"] == 1


def test_resource_is_used_where_a_version_in_force_names_it(site):
    queue = site.admin.make("queue")
    site.publish(file(more=f"triggers: [{{id: t, environment: Production, queue: {queue}}}]"))
    site.publish(file("two"), "Test")
    shown = site.admin.get(f"queues/{queue}")
    assert (shown["used_by"], shown["used_in"]) == (["ship"], {"Production": ["ship"], "Test": []})
