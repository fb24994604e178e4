"""The console's pages for messages."""

from tests.console.browserless import Dialog
from tests.console.showroom import PLACE, visit
from tests.harness.sources import process


def text_of(fleet, address):
    return visit(fleet, f"{PLACE}/{address}").content.decode()


def test_message_is_sent_once_to_a_node_that_waits(fleet):
    run = fleet.run(process("{id: w, name: Booking, wait: {message: booked, key: 7}, outputs: {got: value}}"))
    assert "send-message?name=booked&amp;key=7" in text_of(fleet, "message-waits")
    dialog = Dialog.open(fleet, "send-message?name=booked&key=7")
    assert "cannot be kept for 100d" in " ".join(dialog.send({"keep": "100d"}).alerts)
    assert all(dialog.send({"value": '{"n": 1}'}).location for _ in range(2))
    assert run.succeeds()["variables"] == {"got": {"n": 1}} and len(fleet.all("messages", name="booked")) == 1
    assert f"runs/{run.id}" in text_of(fleet, "messages?status=Used")
    assert "No such message" in text_of(fleet, "messages?status=Used&key=8")


def test_kept_message_is_shown_with_its_value_and_removed(fleet):
    sent = fleet.post("messages", {"name": "spare", "environment": "Test", "value": "R-4690"})
    assert "R-4690" in text_of(fleet, "messages")
    assert Dialog.open(fleet, f"messages/{sent['id']}/remove").send().location
    assert fleet.get(f"messages/{sent['id']}")["status"] == "Removed"
