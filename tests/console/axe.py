"""Checks a page's accessibility with axe-core."""

import json

from axe_playwright_python.base import AXE_SCRIPT

# Playwright is slow to carry a large object, and most of a report is about what passed. So only this text comes back.
_RUN = """async () => {
  const {violations} = await axe.run({resultTypes: ["violations"]});
  const serious = violations.filter(each => ["serious", "critical"].includes(each.impact));
  return JSON.stringify(serious.map(each => [each.id, each.nodes[0].html, each.nodes[0].failureSummary]));
}"""


def serious_violations(page):
    """Each broken rule, with its first element and the remedy."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"{AXE_SCRIPT};undefined")
    return json.loads(page.evaluate(_RUN))
