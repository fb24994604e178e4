"""The forms of triggers, queues, collections and counters, sent as a browser without scripts would."""

import html
import re
from urllib.parse import unquote

from spider_coordinator.services.catalogue.bundled import write_bundled_wheel
from spider_coordinator.services.resources import connection_settings
from tests.console.browserless import Dialog
from tests.console.showroom import PLACE, Links, visit
from tests.harness.queues import add, consumer, counts, entries
from tests.harness.triggers import Triggered
from tests.harness.waiting import until

ORDER = {
    "type": "object",
    "properties": {"sku": {"type": "string"}, "count": {"type": "integer", "minimum": 1}, "note": {"type": "string"}},
    "required": ["sku"],
}


def text_at(api, address):
    answer = visit(api, address if address[0] == "/" else f"{PLACE}/{address}")
    assert answer.status == 200
    return answer.content.decode()


def said(dialog):
    """The message that follows a form which was carried out."""
    assert dialog.location
    return unquote(re.search(r"spider_saying=([^;]*)", dialog.answer.headers["Set-Cookie"])[1])


def send(api, address, **typed):
    return Dialog.open(api, address).send(typed)


def asked(**values):
    return {f"asked.{name}": value for name, value in values.items()}


def test_adding_an_item_trims_its_key_and_replaces_none(fleet):
    path = f"collections/{fleet.make('collection')}/item"
    assert said(send(fleet, path, key=" NL ", value="1")) == "The item NL is added."
    assert "There is already an item 'NL'" in send(fleet, path, key="NL ", value="2").alerts[0]
    assert fleet.all(f"{path}s", environment="Test") == [{"key": "NL", "value": 1}]


def test_item_that_was_deleted_meanwhile_keeps_what_was_typed(fleet):
    path, item = f"collections/{fleet.make('collection')}/item", {"environment": "Test", "key": "NL "}
    fleet.call("PUT", path, item | {"value": 1})
    assert '"NL "' in html.unescape(text_at(fleet, path.removesuffix("/item")))
    dialog = Dialog.open(fleet, f"{path}?key=NL%20")
    fleet.call("DELETE", path, **item)
    again = dialog.send({"value": '"typed"'})
    assert b"has been deleted. Saving adds it again" in again.answer.content
    assert said(again.send()).endswith("is added.")
    assert fleet.get(path, **item)["value"] == "typed"


def test_counter_that_has_moved_on_is_shown_before_it_is_set(fleet):
    path = f"counters/{fleet.make('counter')}"
    dialog = Dialog.open(fleet, f"{path}/value")
    fleet.post(f"{path}/increase", {"environment": "Test", "by": 7})
    again = dialog.send({"value": "1000"})
    assert "is now: 7" in again.alerts[-1] and b"Set anyway" in again.answer.content
    fleet.post(f"{path}/increase", {"environment": "Test", "by": 1})  # One that is in use never stands still.
    assert said(again.send()) == "The counter is set to 1000."


def test_pasted_list_adds_an_entry_for_each_item(fleet):
    queue = fleet.make("queue")
    assert said(send(fleet, f"queues/{queue}/add", values='[{"a": 1}, 2]')) == "2 entries are added."
    assert said(send(fleet, f"queues/{queue}/add", values="[3, 4]", is_one="true")) == "The entry is added."
    assert "this one has 0" in send(fleet, f"queues/{queue}/add", values="[]").alerts[0]
    assert [each["value"] for each in entries(fleet, queue)] == [{"a": 1}, 2, [3, 4]]
    assert "No trigger takes this queue&#39;s entries in Test" in text_at(fleet, f"queues/{queue}")


def test_entry_is_typed_into_the_fields_of_its_schema(fleet):
    queue = fleet.make("queue", entry_schema=ORDER)
    refused = send(fleet, f"queues/{queue}/add", **asked(sku="007 ", count="0"))
    tags = Links(refused.answer.content.decode()).tags
    assert [each["name"] for _, each in tags if each.get("aria-invalid")] == ["asked.count"]
    assert said(refused.send(asked(count="2"))) == "The entry is added."
    (entry,) = add(fleet, queue, {"unnamed": [1], "note": "x", "sku": " B"})
    assert said(send(fleet, f"queues/{queue}/entries/{entry}", **asked(count="3", note=""))) == "The entry is saved."
    assert [each["value"] for each in entries(fleet, queue)] == [
        {"sku": "007", "count": 2},
        {"unnamed": [1], "sku": " B", "count": 3},
    ]
    fleet.call("PATCH", f"queues/{queue}", {"entry_schema": {"type": "integer"}})
    assert "unnamed" in text_at(fleet, f"queues/{queue}/entries/{entry}")


def test_entry_that_broke_meanwhile_is_not_deleted_unseen(fleet):
    queue = fleet.make("queue")
    fleet.publish(consumer(queue, '{id: a, wait: "${entry}"}'))
    dialog = Dialog.open(fleet, f"queues/{queue}/purge?status=Broken-Process")
    add(fleet, queue, "soon")
    until(lambda: counts(fleet, queue) == {"Broken-Process": 1})
    again = dialog.send()
    assert b"That is 1 entry." in again.answer.content
    assert said(again.send()) == "Deleted: 1 entry."


def test_emptied_last_page_shows_the_one_before(fleet):
    queue = fleet.make("queue")
    ids, address = add(fleet, queue, *range(101)), f"queues/{queue}"
    for _ in range(2):
        address = html.unescape(re.search(r'href="([^"]+)">Next page', text_at(fleet, address))[1])

    def shown():
        return re.findall(r'id="entry-([^"]+)"', text_at(fleet, address))

    assert shown() == ids[100:] and "Previous page" in text_at(fleet, address)
    fleet.call("DELETE", f"queues/{queue}/entries/{ids[100]}")
    assert shown() == ids[50:100]
    for each in ids[50:100]:
        fleet.call("DELETE", f"queues/{queue}/entries/{each}")
    assert shown() == ids[:50] and "First page" not in text_at(fleet, address)


def test_fire_now_says_what_happened(fleet):
    keys = 'schedule: "0 0 1 1 *", zone: Asia/Tokyo, overlap: skip, description: Once a year'
    yearly = Triggered(fleet, keys, nodes="nodes: [{id: w, wait: 1h}]")
    page = text_at(fleet, f"triggers/{yearly.name}/t")
    assert "Once a year" in page and "The schedule itself is in Asia/Tokyo" in page
    assert said(send(fleet, f"triggers/{yearly.name}/t/fire")) == "The trigger has started 1 run."
    assert "is still going" in said(send(fleet, f"triggers/{yearly.name}/t/fire"))
    assert "is still going" in fleet.spider("triggers", "fire", yearly.name, "t").stdout
    hook = Triggered(fleet, "webhook: true", "{count: {type: integer}}")
    assert "has failed" in said(send(fleet, f"triggers/{hook.name}/t/fire", body='{"count": "many"}'))


def test_address_without_a_scheme_is_refused_beside_its_field(fleet, tmp_path):
    fleet.release(write_bundled_wheel("http", tmp_path))
    fleet.post("connections", {"name": "shop without a scheme", "kind": "http-bearer"})
    path = "connections/shop%20without%20a%20scheme/settings/Test"
    refused = send(fleet, path, **asked(url="shop.example", token="t"))
    assert refused.alerts[-1].startswith("Expected an address that starts with https://")
    assert "are saved" in said(refused.send(asked(url="https://shop.example", token="t")))


def test_stored_address_without_a_scheme_is_marked(fleet, tmp_path, monkeypatch):
    fleet.release(write_bundled_wheel("http", tmp_path))
    settings = {"kind": "http-bearer", "settings": {"url": "shop.example", "token": "t"}}
    with monkeypatch.context() as patch:  # The first release took any text.
        patch.setattr(connection_settings, "unexpected", lambda *_: [])
        fleet.call("PUT", "connections/stored/settings/Test", settings)
    assert fleet.get("connections/stored")["environments"]["Test"]["problem"].startswith("url: expected an address")
    assert "Not valid" in text_at(fleet, "connections")
    page = text_at(fleet, "connections/stored")
    assert "Not valid" in page and "expected an address" in page
    assert "are saved" in said(send(fleet, "connections/stored/settings/Test", **asked(url="https://shop.example")))
    assert "Not valid" not in text_at(fleet, "connections/stored")


def test_upload_names_the_limit_that_holds_for_it(fleet):
    assert "At most 2 MiB." in text_at(fleet, "publish")
    assert "At most 512 MiB." in text_at(fleet, "upload-release")


def test_form_trigger_is_fired_with_its_form(fleet):
    form = Triggered(fleet, "form: {}", "{count: {type: integer}}")
    assert said(send(fleet, f"triggers/{form.name}/t/fire", **asked(count="3"))) == "The trigger has started 1 run."
    assert form.started() == [{"count": 3}]
