"""Two people at one item, and a broken entry that is mended, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.harness.api import Run
from tests.harness.queues import add, consumer, counts
from tests.harness.waiting import until

pytestmark = pytest.mark.full


def press(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


def test_edit_of_an_item_that_has_changed_is_held_back(fleet, browse):
    collection, item = fleet.make("collection"), {"environment": "Test", "key": "NL"}
    path = f"collections/{collection}/item"
    fleet.call("PUT", path, item | {"value": "post"})
    page = browse(fleet, f"orgs/default/Test/collections/{collection}")
    page.get_by_role("link", name="Edit NL").click()
    page.get_by_label("Value").fill('"mine"')
    fleet.call("PUT", path, item | {"value": "theirs"})
    press(page, "Save")
    expect(page.get_by_text('is now: "theirs"')).to_be_visible()
    expect(page.get_by_label("Value")).to_have_value('"mine"')
    assert fleet.get(path, **item)["value"] == "theirs"
    press(page, "Save")
    expect(page.get_by_text("The item NL is saved.")).to_be_visible()
    assert fleet.get(path, **item)["value"] == "mine"


def test_run_of_a_mended_entry_is_retried_only_after_a_question(fleet, browse):
    queue = fleet.make("queue", entry_schema={"type": "object", "properties": {"pause": {"type": "string"}}})
    fleet.publish(consumer(queue, '{id: a, wait: "${entry.pause}"}'))
    entry = f"queues/{queue}/entries/{add(fleet, queue, {'pause': 'soon'})[0]}"
    until(lambda: counts(fleet, queue) == {"Broken-Process": 1})
    first = Run(fleet, fleet.get(entry)["run"])
    page = browse(fleet, f"orgs/default/Test/queues/{queue}?status=Broken-Process")
    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_label("Pause").fill("0s")
    press(page, "Save")
    expect(page.get_by_text("Queue it again to have it processed.")).to_be_visible()
    page.get_by_role("button", name="Queue again").click()
    expect(page.get_by_text("The entry is queued again.")).to_be_visible()
    until(lambda: counts(fleet, queue) == {"Success": 1})
    assert first.id not in str(fleet.issues())

    page.goto(f"orgs/default/Test/{first.path}")
    expect(page.get_by_text("another run has done it")).to_be_visible()
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("would do that work a second time")
    assert len(first.node("a")["attempts"]) == 1
    press(page, "Retry anyway")
    expect(page.get_by_text("The run is retried.", exact=True)).to_be_visible()
    assert len(first.node("a")["attempts"]) == 2 and counts(fleet, queue) == {"Success": 1}
