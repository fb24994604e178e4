"""Timeouts, stops and final errors, which take a real worker."""

import psutil
import pytest

from tests.harness.sources import python
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases


@pytest.mark.parametrize(
    ("code", "retry", "attempts"),
    [
        ("raise ActivityError('no', final=True)", "{attempts: 3}", 1),
        ("result = float('nan')", "{attempts: 3}", 1),
        ("os._exit(1)", "{attempts: 2}", 2),
        ("ctx.sleep(600)", "{attempts: 3}", 1),
        ("ctx.sleep(600)", "{attempts: 2, after_timeout: true}", 2),
    ],
)
def test_final_errors_and_timeouts_are_not_retried_unless_asked(fleet, code, retry, attempts):
    timeout = "100ms" if "sleep" in code else "10m"
    assert len(fleet.run(python(code, retry=retry, timeout=timeout)).fails().node("it")["attempts"]) == attempts


def test_timeout_first_asks_the_activity_to_stop(fleet):
    run = fleet.run("nodes: [{id: it, activity: kit/nap@1, inputs: {seconds: 600}, timeout: 1s}]").fails()
    assert run.error("it") == "The activity timed out after 1 s."
    assert "Woken, stopping=True" in run.texts()


@pytest.mark.full
def test_timeout_ends_the_whole_tree_before_a_retry_starts(fleet, tmp_path):
    code = f"""
import pathlib, subprocess, sys, time
pids = pathlib.Path({str(tmp_path / "pids")!r})
if ctx.attempt == 1:
    grandchild = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
    pids.write_text(f"{{os.getpid()}} {{grandchild.pid}}")
    time.sleep(600)
result = [pid for pid in pids.read_text().split() if os.path.exists(f"/proc/{{pid}}")]
"""
    run = fleet.run(python(code, timeout="1s", retry="{attempts: 2, after_timeout: true}")).succeeds()
    assert run["variables"]["out"] == []
    assert not any(psutil.pid_exists(int(pid)) for pid in (tmp_path / "pids").read_text().split())


@pytest.mark.parametrize(("action", "node"), [("abort", None), ("cancel", "it")])
def test_stop_ends_the_activity_as_a_timeout_does(fleet, action, node):
    run = fleet.run(
        python("import time; print('begun'); ctx.sleep(600); print('asked', ctx.stopping); time.sleep(600)")
    )
    run.logs_line("begun")
    run.command(action, node, stop=True)
    until(lambda: fleet.agents()["one"]["status"] == "Idle")
    assert "asked True" in run.texts()
