"""Which message is named beside a node that still waits."""

import pytest

from spider_coordinator.services.messages.near_misses import near_miss
from spider_coordinator.services.messages.operations import NewMessage
from spider_coordinator.services.messages.views import awaited_by
from tests.harness.bench import Bench


@pytest.mark.parametrize(
    ("differs", "said"),
    [
        ({"key": "a 4711"}, "The message 'booked' with the key 'a 4711' is kept, but its key differs."),
        ({"key": ""}, "The message 'booked' is kept, but its key differs."),
        ({"name": "Boked"}, "The message 'Boked' with the key 'A-4711' is kept, but its name differs."),
        ({"environment": "Production"}, "has this name and key, but is kept in Production."),
        ({"keep": 0}, "but expired before the node began to wait."),
        ({"key": "A-4712"}, None),
        ({"name": "paid"}, None),
    ],
)
def test_only_a_message_that_was_probably_meant_for_it(tmp_path, differs, said):
    bench = Bench(tmp_path)
    try:
        request = NewMessage(**{"name": "booked", "key": "A-4711", "environment": "Test"} | differs)
        bench.wait(bench.coordinator.messages.send(bench.organization, request))
        run_id = bench.start("nodes: [{id: w, wait: {message: booked, key: A-4711}}]")
        found = bench.read(lambda each: near_miss(each, awaited_by(each, run_id, 2), None))
    finally:
        bench.close()
    assert found.endswith(said) if said else found is None
