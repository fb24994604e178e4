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


def with_file(dialog, field, **more):
    values = dialog.values | {"asked.files": ["0"], "asked.files.0.field": [field]} | more
    parts = [f'"{name}"\r\n\r\n{value}' for name, each in values.items() for value in each]
    parts.append('"asked.files.0.file"; filename="receipt.txt"\r\n\r\nPaid')
    body = "".join(f"--cut\r\nContent-Disposition: form-data; name={part}\r\n" for part in parts) + "--cut--\r\n"
    kind = {"Content-Type": "multipart/form-data; boundary=cut"}
    return Dialog(dialog.api, visit(dialog.api, dialog.action, "POST", data=body, headers=kind))


def test_file_is_added_to_the_value_unless_it_would_replace_something(fleet):
    run = fleet.run(process("{id: w, wait: {message: filed}, outputs: {got: value}}"))
    dialog = Dialog.open(fleet, "send-message?name=filed")
    assert "must be an object" in " ".join(with_file(dialog, "receipt", value=["7"]).alerts)
    assert "the field 'n' twice" in " ".join(with_file(dialog, "n", value=['{"n": 1}']).alerts)
    assert all(with_file(dialog, "receipt", value=['{"n": 1}']).location for _ in range(2))
    got = run.succeeds()["variables"]["got"]
    assert (got["n"], got["receipt"]["name"], len(fleet.all("messages", name="filed"))) == (1, "receipt.txt", 1)
    assert [each["id"] for each in fleet.all(f"{run.path}/files")] == [got["receipt"]["id"]]


def test_message_that_has_ended_shows_the_size_of_its_value(fleet):
    fleet.post("messages", {"name": "tiny", "environment": "Test", "value": 7, "all": True})
    assert ">1 byte<" in text_of(fleet, "messages?name=tiny")
