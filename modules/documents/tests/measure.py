"""Prints the CPU time and peak memory of writing and reading tables. Run it with the project's Python, on Linux."""

import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

from spider_module_documents import module

from spider_sdk import File
from spider_sdk.testing import run_activity


def order_line(number):
    return {
        "sku": f"{number:07}",
        "name": f"Article {number}",
        "customer": f"Customer {number % 997}",
        "count": number % 50,
        "price": number / 100,
        "day": (date(2024, 1, 1) + timedelta(number % 700)).isoformat(),
        "paid": number % 3 == 0,
        "note": None,
    }


def measure(activity, path, count):
    if activity == "write_table":
        inputs = {"rows": list(map(order_line, range(count))), "name": path.name}
    else:
        inputs = {"file": File(path)}
    start = time.process_time()
    outputs = run_activity(module, activity, inputs).outputs
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    if activity == "write_table":
        shutil.copy(outputs["file"], path)
    else:
        assert outputs["rows"] == list(map(order_line, range(count)))
    return seconds, peak


if __name__ == "__main__":
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        for name in ("t.csv", "t.xlsx"):
            for count in (10_000, 100_000):
                for activity in ("write_table", "read_table"):
                    runs = [fresh.submit(measure, activity, Path(folder, name), count).result() for _ in range(3)]
                    seconds, peak = min(runs)
                    print(f"{activity:11} {name:6} {count:7,} rows {seconds:5.1f} s {peak:4} MiB", flush=True)
