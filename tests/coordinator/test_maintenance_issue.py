"""An agent's open issue has its latest fault."""

from spider_coordinator.services.fleet import presence
from spider_coordinator.store import issues
from spider_sdk.contracts.work import Cause, Outcome
from tests.harness.sources import assign, process


def test_agent_that_comes_back_with_a_fault_of_its_own_has_that_in_its_issue(bench):
    def issue():
        (found,) = [
            row for row in bench.read(lambda each: issues.newest(each, True, "", 9)) if row.kind == "maintenance"
        ]
        return found

    bench.connect("one")
    bench.start(process(assign("it", "out", 1)))
    ((_, work),) = bench.take_work()
    bench.report("one", work.job.attempt)
    bench.transact(presence.depart, connected=bench.connections["one"])
    first = issue()
    assert "lost its connection" in first.title
    bench.connect("one", holding=[work.job.attempt])
    bench.report("one", work.job.attempt, Outcome.failed("The disk is full", Cause.AGENT))
    assert issue().id == first.id and "failed by itself" in issue().title and "The disk is full" in issue().message
