"""A release's gate looks at every version that can still start."""

from spider_coordinator.language.source import Source
from spider_coordinator.services.catalogue.impact import Users
from spider_coordinator.services.processes.rights import UNLIMITED


def test_older_version_counts_while_an_environment_runs_it_and_an_archived_process_does_not(bench):
    def publish(node, environment=None):
        source = Source(
            "yaml", f"process: p\nnodes: [{{id: {node}, activity: spider/write_line@1, inputs: {{text: x}}}}]"
        )
        bench.wait(bench.coordinator.processes.publish(bench.organization, source, environment=environment))

    def users():
        return bench.read(lambda each: Users(each, "spider", 1).where(lambda _: True))

    publish("old")
    publish("new", "Test")
    assert users() == "default/p ('new'), version 1 of default/p ('old')"
    publish("new")
    assert users() == "default/p ('new')"
    bench.wait(bench.coordinator.archive.set_archived(bench.organization, "p", True, UNLIMITED))
    assert users() == ""
