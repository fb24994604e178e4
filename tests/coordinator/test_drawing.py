"""What the console draws a diagram from."""

import pytest

from tests.harness.sources import process, subprocess
from tests.harness.tenants import user

pytestmark = pytest.mark.both_databases


def test_viewer_gets_the_tree_that_the_designer_reads_and_the_titles_of_its_activities(fleet):
    say = "{id: say, activity: spider/write_line@1, inputs: {text: x}}"
    name = fleet.publish(process(subprocess("group", say)))
    designed = dict(fleet.post("process-edits", fleet.get(f"processes/{name}/export"))["tree"]["entries"])
    viewer = user(fleet, "sees-drawings", "View")
    for path in (f"processes/{name}", fleet.start(name, start_at="2999-01-01T00:00:00Z").path):
        assert viewer.get(f"{path}/diagram")["drawing"] is None
        drawing = viewer.get(f"{path}/diagram", drawing=True)["drawing"]
        assert drawing["tree"] == {"entries": [["nodes", designed["nodes"]]]}
        assert drawing["activities"] == {"say": {"title": "Write line", "version": "1.*", "module": "spider 1.*"}}
        assert drawing["modules"]["spider 1.*"]["title"] == "Spider"


def test_handled_failure_is_marked_and_leaves_by_its_own_arrow(fleet):
    run = fleet.run(process('{id: risky, wait: "${1 / 0}", on_error: {next: mend}}', "{id: mend, wait: 0s}")).succeeds()
    diagram = fleet.get(f"{run.path}/diagram")
    assert [node["id"] for node in diagram["nodes"] if node["excused"]] == ["risky"]
    ways = [(each["on_error"], each["taken"]) for each in diagram["arrows"] if each["source"] == "risky"]
    assert ways == [(False, False), (True, True)]
