"""Purging runs, with the files that their activities made."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.sources import process, using
from tests.harness.tenants import organization

pytestmark = pytest.mark.both_databases


def soon(**delta):
    return (datetime.now(UTC) + timedelta(**delta)).isoformat()


@pytest.mark.full
def test_purging_takes_only_final_runs_and_files_that_no_other_run_has(fleet):
    shared = fleet.post("files", data=b"shared", name="shared.txt")
    name = fleet.publish("""
        parameters: {given: {type: file}, n: {}}
        nodes:
          - {id: make, activity: kit/make_files@1, loop: {over: [1]}, inputs: {names: [own]}, outputs: {made: files}}
          - {id: mark, activity: spider/set_milestone@1, inputs: {name: Made}}
          - {id: w, wait: "${0 // n}s"}
    """)
    done, also_done = (fleet.start(name, given=shared, n=1).succeeds() for _ in range(2))
    failed = fleet.start(name, given=shared, n=0).fails()
    own = done["variables"]["made"][0][0]["id"]
    assert "this one is Failed" in fleet.spider("runs", "purge", failed.id, status=1).stderr
    fleet.spider("runs", "purge", done.id)
    for path in (done.path, f"{done.path}/logs", f"files/{own}"):
        fleet.refused(404, "GET", path)
    assert not list(fleet.data.glob(f"files/*/{own}"))
    assert fleet.spider("runs", "purge", "--finished-before", "1d", "--process", name, "--json").json == {
        "runs": 0,
        "trigger_runs": 0,
        "unused_files": 0,
    }
    assert fleet.post("run-purges", {"finished_before": soon(hours=1), "process": name}) == {
        "runs": 1,
        "trigger_runs": 0,
        "unused_files": 0,
    }
    fleet.refused(404, "GET", also_done.path)
    assert fleet.request("GET", f"files/{shared['id']}").content == b"shared" and failed.logs()


@pytest.mark.full
def test_purging_takes_old_files_that_nothing_has(fleet):
    mine, other = organization(fleet, "uploaders"), organization(fleet, "bystanders")
    names = ("unused", "released", "held", "read", "again")
    files = {name: mine.post("files", data=name.encode(), name=name) for name in names}
    foreign = other.post("files", data=b"foreign", name="foreign")
    collection = mine.make("collection")
    item = f"collections/{collection}/item"
    for name in ("released", "held", "read"):
        mine.call("PUT", item, {"value": files[name], "environment": "Test", "key": name})
    reader = mine.run(process(using("collection.get('read'); 1 / 0", collection=collection))).fails()
    for name in ("released", "read"):
        mine.call("DELETE", item, environment="Test", key=name)
    fleet.query("UPDATE files SET created_at = created_at - 2 * 86400 RETURNING id")
    assert mine.post("files", data=b"again", name="again") == files["again"]

    for spares in ({"finished_before": soon(days=-3)}, {"finished_before": soon(), "environment": "Test"}):
        assert mine.post("run-purges", spares)["unused_files"] == 0
    purged = fleet.spider("runs", "purge", "--finished-before", "0s", "--org", "uploaders")
    assert "2 unused file(s)" in purged.stdout
    on_disk = {path.name for path in fleet.data.glob("files/*/*")}
    assert [name for name in names if files[name]["id"] in on_disk] == ["held", "read", "again"]
    mine.refused(404, "GET", f"files/{files['unused']['id']}")
    assert other.request("GET", f"files/{foreign['id']}").content == b"foreign"
    reader.command("abort")
