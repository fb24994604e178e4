"""Many runs of one process, and bulk actions on them."""

from spider_coordinator.language.source import Source
from spider_coordinator.model.filters import RunFilter
from spider_coordinator.services.bulk.operations import NewBulkAction
from spider_coordinator.services.runs.operations import StartRun
from tests.harness.sources import process
from tests.harness.waiting import until

BOOK = """{id: book, fail: {message: "${why}"}, when: "${why != ''}"}"""
FAILING = "parameters: {why: {default: Locked}}\n" + process(BOOK)


class Night:
    """A process with a name that stays, so that it can get another version."""

    def __init__(self, bench, source, name="night"):
        self.bench, self.name = bench, name
        self.publish(source)

    def publish(self, source):
        text = Source("yaml", f"process: {self.name}\n{source}")
        self.bench.wait(self.bench.coordinator.processes.publish(self.bench.organization, text))

    def start(self, environment="Test", **parameters):
        request = StartRun(process=self.name, environment=environment, parameters=parameters)
        return self.bench.wait(self.bench.coordinator.runs.start(self.bench.organization, request, None)).id


def groups(bench, **wanted):
    return bench.wait(bench.coordinator.history.failure_groups(bench.organization, RunFilter(**wanted), 0, 100)).items


def preview(bench, command, runs, **options):
    order = NewBulkAction(command=command, runs=runs, **options)
    selection = bench.coordinator.bulk_actions.selection
    return bench.wait(selection.preview(bench.organization, order, None, None, lambda: False))


class Bulk:
    """It is only asked for. `bench.wake_what_is_due()` does a slice of it."""

    def __init__(self, bench, command, runs, key=None, **options):
        self.bench, request = bench, NewBulkAction(command=command, runs=runs, **options)
        self.id = bench.wait(bench.coordinator.bulk_actions.start(bench.organization, request, None, "ann", key)).id

    def _ask(self, name, *more):
        service = self.bench.coordinator.bulk_actions
        return self.bench.wait(getattr(service, name)(self.bench.organization, self.id, None, *more))

    @property
    def view(self):
        return self._ask("show")

    def cancel(self):
        return self._ask("cancel", "bob")

    def finish(self):
        """Return each run's reason, or else its outcome."""
        while self.view.status == "Running":
            self.bench.wake_what_is_due()
        self.bench.settle()
        return {each.run: each.reason or each.outcome for each in self._ask("outcomes", None, "", 1000).items}


def finished(api, order):
    """Ask for a bulk action over HTTP, and return it when it has finished."""
    path = f"bulk-actions/{api.post('bulk-actions', order)['id']}"
    until(lambda: api.get(path)["status"] == "Finished")
    return api.get(path)
