"""From an edit in the designer to its showing on the canvas, and to its check."""

from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import yaml
from playwright.sync_api import CDPSession, Page

from benchmarks.bench import Bench
from benchmarks.browser import browsing
from benchmarks.errors import expect
from benchmarks.figures import print_times, print_verdict

_MOST_TO_SHOW, _MOST_TO_CHECK = 0.2, 1
# Timed in the page: until the frame that has the edit is painted, and until the findings are those of the edited file.
_TIMED = """async (edit) => {
    const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const button = (name) => [...document.querySelectorAll("button")]
        .find((each) => (each.ariaLabel ?? each.textContent) === name);
    const rename = () => {
        const box = document.querySelector("[aria-label='Display Name']");
        box.value = "Renamed";
        box.dispatchEvent(new Event("input"));
        box.dispatchEvent(new Event("blur"));
    };
    const target = edit === "Display Name" ? { click: rename } : button(edit), began = performance.now();
    target.click();
    await painted();
    const shown = performance.now() - began;
    const names = [...document.querySelectorAll("[data-node] strong")].map((each) => each.textContent);
    while (document.querySelector(".findings").ariaBusy === "true") await new Promise((go) => setTimeout(go, 10));
    const findings = document.querySelector(".findings").textContent;
    return { shown: shown / 1000, checked: (performance.now() - began) / 1000, names, findings };
}"""
# The button or box, and how many nodes are then added. An added one lacks an input, which the check must find.
_EDITS = {"Adding a node": ("Write line", 1), "Renaming it": ("Display Name", 1), "Deleting it": ("Delete", 0)}


def measure(bench: Bench) -> bool:
    count = 30 if bench.quick else 300
    shown: dict[str, list[float]] = {label: [] for label in _EDITS}
    checked: dict[str, list[float]] = {label: [] for label in _EDITS}
    spent: dict[str, list[float]] = {label: [] for label in _EDITS}
    with _designer(bench, count) as page:
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        for repeat in range(bench.repeats):
            page.locator(f'[data-node="say{repeat % (count // 10)}_3"]').dispatch_event("click")
            for label, (edit, added) in _EDITS.items():
                before = _processor_seconds(session)
                result = page.evaluate(_TIMED, edit)
                spent[label].append(_processor_seconds(session) - before)
                expect("number of nodes on the canvas", len(result["names"]), count + added)
                expect("presence of the new name", "Renamed" in result["names"], edit == "Display Name")
                expect("presence of a finding", "'text' is required" in result["findings"], bool(added))
                shown[label].append(result["shown"])
                checked[label].append(result["checked"])
    for label in _EDITS:
        print_times(f"{label}, of {count}: shown", shown[label])
        print_times(f"{label}, of {count}: saved and checked", checked[label])
        print_times(f"{label}, of {count}: the page's processor time, until then", spent[label])
    holds = all(median(shown[each]) <= _MOST_TO_SHOW and median(checked[each]) <= _MOST_TO_CHECK for each in _EDITS)
    return print_verdict(f"an edit shows within {_MOST_TO_SHOW} s, and its check within {_MOST_TO_CHECK} s", holds)


def _processor_seconds(session: CDPSession) -> float:
    """Of the page's main thread, without the time that it waits for a core."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))


def _ten_nodes(number: int) -> list[dict[str, object]]:
    def say(index: int) -> dict[str, object]:
        inputs = {"text": f"Step {number}.{index} of ${{total}}"}
        return {
            "id": f"say{number}_{index}",
            "name": f"Say {index}",
            "activity": "spider/write_line@1",
            "inputs": inputs,
        }

    branches = [{"when": f"${{total > {number}}}", "next": f"say{number}_0"}, {"next": f"say{number}_1"}]
    group: dict[str, object] = {
        "id": f"group{number}",
        "loop": {"over": [1, 2]},
        "subprocess": {"nodes": [say(6), say(7)]},
    }
    return [{"id": f"decide{number}", "gateway": "exclusive", "branches": branches}, *map(say, range(6)), group]


@contextmanager
def _designer(bench: Bench, count: int) -> Iterator[Page]:
    nodes = [node for number in range(count // 10) for node in _ten_nodes(number)]
    source = yaml.safe_dump({"process": "large", "variables": {"total": 1}, "nodes": nodes}, sort_keys=False)
    with browsing(bench) as (_, page):
        saved = page.request.post("/api/v1/orgs/default/process-drafts", data={"source": source})
        expect("status of saving the draft", saved.status, 200)
        page.goto("/console/orgs/default/Test/processes/large/design")
        page.get_by_text("The check finds nothing wrong").wait_for()
        yield page
