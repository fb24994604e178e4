import asyncio

import pytest

from spider_coordinator.services.runs import waiting as run_waiting
from tests.harness.bench import Bench


def test_waiter_ends_when_its_client_has_hung_up(tmp_path, monkeypatch):
    monkeypatch.setattr(run_waiting, "_HANG_UP_SECONDS", 0.01)
    bench, answers = Bench(tmp_path), iter([False, False, True])
    run_id = bench.start("nodes: [{id: w, wait: 1h}]")
    waiting = bench.coordinator.run_waiter.show_at_rest(bench.organization, run_id, 3600, answers.__next__)
    with pytest.raises(ConnectionError):
        bench.wait(asyncio.wait_for(waiting, 60))
    assert bench.coordinator.watchers._events == {}
    bench.close()
