"""Drafts, versions, scheduled runs and lists."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from tests.harness.api import Run
from tests.harness.sources import assign, process

pytestmark = pytest.mark.both_databases

QUICK = "nodes: [{id: w, wait: 0s}]"


def test_run_stays_on_its_version_through_a_retry(fleet, stage):
    stage.spoil("a")
    name = fleet.publish(process(stage.step("a"), assign("set", "made_by", "1")))
    run = fleet.start(name).fails()
    second = f"process: {name}\n" + process(assign("set", "made_by", "2"))
    assert [fleet.post("processes", {"source": second})["version"] for _ in range(2)] == [2, 2]
    stage.mend("a")
    run.command("retry")
    assert (run.succeeds()["process_version"], run["variables"]) == (1, {"made_by": 1})
    assert fleet.start(name).succeeds()["variables"] == {"made_by": 2}
    assert [each["number"] for each in fleet.all(f"processes/{name}/versions")] == [1, 2]


@pytest.mark.full
def test_draft_runs_only_when_asked_and_needs_the_check_to_be_published(fleet, tmp_path):
    file = tmp_path / "draft.yaml"
    file.write_text("process: drafted\n" + process(assign("set", "out", '"${missing}"')))
    assert "There is no variable 'missing'" in fleet.spider("process", "import", file).stderr
    assert "only a draft" in fleet.refused(409, "POST", "runs", {"process": "drafted", "environment": "Test"})
    fleet.spider("process", "start", "drafted", "-e", "Test", "--draft", status=2)
    fleet.spider("process", "publish", "--draft", "drafted", status=2)

    file.write_text("process: drafted\ndemands: {seat: two}\n" + process(assign("set", "out", "draft")))
    fleet.spider("process", "import", file)
    run = fleet.spider("process", "start", "drafted", "-e", "Production", "--draft", "--follow", "--json").json
    assert (run["process_version"], run["variables"]) == (None, {"out": "draft"})
    assert Run(fleet, run["id"]).node("set")["attempts"][0]["agent"] == "two"
    assert fleet.spider("process", "publish", "--draft", "drafted", "--json").json["version"] == 1
    stale = {"source": f"process: drafted\n{QUICK}", "revision": 1}
    assert "has changed" in fleet.refused(409, "POST", "process-drafts", stale)


@pytest.mark.full
def test_export_is_the_file_as_typed_with_the_present_demands(fleet, tmp_path):
    file, exported = tmp_path / "in.yaml", tmp_path / "out.yaml"
    steps = b"# the steps\r\nnodes: [{id: 007, wait: 0s}]\r\n"
    file.write_bytes("# Zoë's\r\nprocess: exported\r\ndemands:\r\n  python: 3.10\r\n".encode() + steps)
    fleet.spider("process", "publish", file)
    fleet.spider("process", "export", "exported", "-o", exported)
    assert exported.read_bytes() == file.read_bytes()

    fleet.spider("process", "demands", "exported", "--set", "scanner", "--set", 'office={"version": ">=2019"}')
    demands = {"python": "3.10", "scanner": None, "office": {"version": ">=2019"}}
    fleet.spider("process", "export", "exported", "-o", exported)
    assert exported.read_bytes().endswith(b"}\r\n" + steps)
    fleet.call("PUT", "processes/exported/demands", {})
    fleet.spider("process", "import", exported)
    assert fleet.spider("process", "publish", "--draft", "exported", "--json").json["demands"] == demands


def test_scheduled_run_begins_at_its_time_on_the_version_it_was_scheduled_with(fleet, clock):
    name = fleet.publish(QUICK)
    run = fleet.start(name, start_at=(clock.now() + timedelta(days=1)).isoformat())
    assert (run["status"], run["started_at"], run.nodes()) == ("Scheduled", None, [])
    fleet.publish(f"process: {name}\ntitle: Changed\n{QUICK}")
    at = (clock.now() + timedelta(minutes=10)).isoformat()
    assert run.command("reschedule", start_at=at)["status"] == "Scheduled"
    clock.advance(minutes=10)
    assert datetime.fromisoformat(run.succeeds()["started_at"]) >= datetime.fromisoformat(at)
    assert run["process_version"] == 1


@pytest.mark.full
def test_scheduled_run_can_be_started_now_or_aborted(fleet):
    name = fleet.publish(QUICK)
    first, second = (
        fleet.spider("process", "start", name, "-e", "Test", "--start-at", "2h").stdout.strip() for _ in range(2)
    )
    assert "is Scheduled for 2999-01-31 09:00" in fleet.spider("runs", "reschedule", first, "2999-01-31 09:00").stdout
    assert fleet.spider("runs", "start-now", first, "--json").json["status"] == "Succeeded"
    assert fleet.spider("runs", "abort", second, "--json").json["status"] == "Aborted"
    assert "this one is Aborted" in fleet.spider("runs", "start-now", second, status=1).stderr
    assert fleet.start(name, start_at="2001-01-01T00:00:00+01:00").succeeds()


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"environment": "Prod"}, 422, "Choose from: Production, Test"),
        ({"process": "nowhere-at-all"}, 404, "There is no process"),
        ({"start_at": "2030-01-31T09:00"}, 422, "could be in any time zone"),
        ({"start_at": "01/02/2030"}, 422, "is not a time"),
        ({"parameters": {"count": "3"}}, 422, "count: expected a whole number"),
        ({"parameters": {}}, 422, "count: this parameter is required"),
        ({"parameters": {"count": 1, "cuont": 1}}, 422, "Did you mean 'count'?"),
        ({"paramters": {}}, 422, "paramters"),
    ],
)
def test_bad_start_is_refused_and_stores_nothing(fleet, change, status, message):
    name = fleet.publish(f"parameters: {{count: {{type: integer}}}}\n{QUICK}")
    body = {"process": name, "environment": "Test", "parameters": {"count": 1}} | change
    assert message in fleet.refused(status, "POST", "runs", body)
    assert fleet.all("runs", process=name) == []


def test_idempotency_key_starts_one_run(fleet):
    name = fleet.publish(QUICK)
    body, headers = {"process": name, "environment": "Test"}, {"Idempotency-Key": name}
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: fleet.post("runs", body, headers=headers)["id"], range(8)))
    assert ids == {run["id"] for run in fleet.all("runs", process=name)} and len(ids) == 1
    assert "different request" in fleet.refused(
        422, "POST", "runs", body | {"environment": "Production"}, headers=headers
    )


def test_lists_filter_and_page(fleet):
    name = fleet.publish('parameters: {n: {}}\nnodes: [{id: w, wait: "${0 // n}s"}]')
    runs = [fleet.start(name, "Test" if n < 4 else "Production", n=n % 2).id for n in range(7)]

    def listed(**query):
        return [runs.index(run["id"]) for run in fleet.all("runs", process=name, limit=2, **query)]

    assert listed() == [6, 5, 4, 3, 2, 1, 0]
    assert listed(status="Failed") == [6, 4, 2, 0]
    assert listed(status="succeeded", environment="test") == [3, 1]
    assert listed(status=["Aborted", "Succeeded"]) == [5, 3, 1]
    assert "status" in fleet.refused(422, "GET", "runs", status_="x") and "Failed" in fleet.refused(
        422, "GET", "runs?status=x"
    )
    run = Run(fleet, runs[1])
    assert run.logs(limit=2) == run.logs() and fleet.all(f"{run.path}/nodes", limit=1) == run.nodes()
    page = fleet.spider("runs", "list", "--process", name, "--status", "Failed", "--limit", "3", "--json").json
    assert len(page["items"]) == 3 and page["next"]


def test_starting_a_run_can_wait_for_it(fleet):
    name = fleet.publish("parameters: {time: }\nnodes: [{id: w, wait: '${time}'}]")
    request = {"process": name, "environment": "Test", "parameters": {"time": "0.2s"}}
    for _ in range(2):
        answer = fleet.request("POST", "runs", request, headers={"Idempotency-Key": name}, wait=60)
        assert (answer.status, answer.json["status"], answer.json["variables"]) == (201, "Succeeded", {"time": "0.2s"})
    assert fleet.post("runs", request | {"parameters": {"time": "1h"}}, wait=0.05)["status"] == "Running"
    assert len(fleet.all("runs", process=name)) == 2


def test_publishing_names_what_it_changes(fleet, tmp_path):
    source = f"process: telling\ndemands: {{office: 2021}}\n{QUICK}"

    def publish(text):
        saved = fleet.post("processes", {"source": text})
        return saved["is_new_version"], saved["changes"]

    assert [publish(source), publish(source)] == [(True, []), (False, [])]
    fleet.call("PUT", "processes/telling/demands", {"office": "2016", "scanner": None})
    (file := tmp_path / "telling.yaml").write_text(source)
    assert fleet.spider("process", "publish", file).stdout.splitlines() == [
        "Published telling, version 1.",
        "That version had this text already.",
        "The demand 'office = 2016' is replaced by 'office = 2021'.",
        "The demand 'scanner' is removed, because the file does not have it.",
    ]
    hooked = source.replace("demands:", "triggers: [{id: in, environment: Test, webhook: }]\ndemands:")
    assert publish(hooked) == (True, ["The trigger 'in' (webhook, Test) is added."])
    fleet.post("process-drafts", {"source": f"{hooked}\n# a designer's work"})
    assert publish(source)[1] == [
        "The trigger 'in' (webhook, Test) is removed.",
        "The draft had changes that were not published, and is replaced by this file.",
    ]
