"""Forms keep what was typed, act once, and read it as their users mean it."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme
from playwright.sync_api import expect

from tests.console.test_repairs import follow, has_status
from tests.harness.api import Api

pytestmark = pytest.mark.full
HERE = "orgs/default/Test"
WAIT = "nodes: [{id: it, wait: 0s}]"
ORDER = """{
  email: {type: string, format: email},
  total: {type: number},
  due: {type: string, format: date, default: null},
  colours: {type: array, items: {enum: [red, green, blue]}},
  lines: {type: array, items: {
    type: object, required: [sku], properties: {sku: {type: string}, price: {type: number}}}},
  scan: {type: file, default: null}}"""


def public_form(fleet, browse, fields, **options):
    trigger = f"{{id: t, environment: Test, form: {{fields: {fields}}}}}"
    name = fleet.publish(f"parameters: {fields}\ntriggers: [{trigger}]\n{WAIT}")
    return name, browse(Api(fleet.url, None), fleet.get(f"processes/{name}/triggers/t")["address"], **options)


def lose_next_answer(page):
    def lose(route):
        route.fetch(headers=route.request.headers | {"Sec-Fetch-Site": "same-origin"})
        route.abort()

    page.route(lambda url: "_once=" in url, lose, times=1)


def paste(page, label, text):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.get_by_label(label).press("Control+V")


def test_lost_answer_and_a_second_try_start_one_run(fleet, browse):
    name, stranger = public_form(fleet, browse, "{who: {type: string}}")
    operator = browse(fleet, f"{HERE}/processes/{name}")
    follow(operator, "Start")
    for count, (page, button) in enumerate([(operator, "Start"), (stranger, "Submit")], 1):
        page.get_by_label("Who").fill("Ann")
        lose_next_answer(page)
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.get_by_text("The coordinator did not answer")).to_be_visible()
        assert len(fleet.all("runs", process=name)) == count
        page.get_by_role("button", name=button, exact=True).click()
    has_status(operator, "Succeeded")
    expect(stranger.get_by_text("Your answers were received")).to_be_visible()
    assert len(fleet.all("runs", process=name)) == 2


def test_button_that_is_pressed_again_after_a_lost_answer_acts_once(fleet, browse):
    run = fleet.run('nodes: [{id: it, wait: "${1 / 0}"}]').fails()
    page = browse(fleet, f"{HERE}/runs/{run.id}")
    lose_next_answer(page)
    follow(page, "Retry", "button")
    expect(page.get_by_text("The coordinator did not answer")).to_be_visible()
    follow(page, "Retry", "button")
    expect(page.get_by_text("The run is retried")).to_be_visible()
    assert [each["action"] for each in fleet.get("audit", limit=2)["items"]] == ["retry_run", "start_run"]


def test_answers_are_read_by_locale_and_outlast_every_refusal(new_fleet, browse):
    fleet = new_fleet(webhook_bytes="64KiB")
    name, page = public_form(fleet, browse, ORDER, locale="de-DE")
    expect(page.get_by_text("At most 64 KiB.")).to_be_visible()
    page.get_by_label("Email").fill("ann@example.com ")
    page.get_by_label("Total").fill("1,2,3")
    page.get_by_label("Due").press_sequentially("1")
    page.get_by_label("green").check()
    page.get_by_label("Sku").fill("A-1")
    follow(page, "Add a row to Lines", "button")
    page.get_by_label("Price").last.fill("0,5")
    page.get_by_label("Scan").set_input_files({"name": "big.pdf", "mimeType": "text/plain", "buffer": bytes(70_000)})
    follow(page, "Submit", "button")
    expect(page.get_by_role("alert")).to_have_text(
        [
            "This is not a number. Write it like 1234,5.",
            "This is not filled in completely, or there is no such date.",
            "This is too large. The files may have 64 KiB in all.",
        ]
    )
    page.get_by_label("Total").fill("1.012,50")
    page.get_by_label("Due").fill("2030-01-31")
    page.get_by_label("Scan").set_input_files({"name": "scan.pdf", "mimeType": "text/plain", "buffer": b"%PDF"})
    follow(page, "Submit", "button")
    expect(page.get_by_role("alert")).to_have_text(["This is required."])
    expect(page.get_by_label("Sku").last).to_be_focused()
    expect(page.get_by_label("Total")).to_have_value("1012,50")
    page.get_by_label("Sku").last.fill("B-2")
    fleet.call("PATCH", f"processes/{name}/triggers/t", {"paused": True})
    follow(page, "Submit", "button")
    expect(page.get_by_text("This form is paused")).to_be_visible()
    fleet.call("PATCH", f"processes/{name}/triggers/t", {"paused": False})
    follow(page, "Submit", "button")
    expect(page.get_by_text("Your answers were received")).to_be_visible()
    variables = fleet.all("runs", process=name)[0]["variables"]
    assert variables.pop("scan")["name"] == "scan.pdf"
    assert variables == {
        "email": "ann@example.com",
        "total": 1012.5,
        "due": "2030-01-31",
        "colours": ["green"],
        "lines": [{"sku": "A-1"}, {"sku": "B-2", "price": 0.5}],
    }


def test_date_without_a_time_does_not_start_the_run_now(fleet, browse):
    name = fleet.publish(WAIT)
    page = browse(fleet, f"{HERE}/processes/{name}/start")
    page.get_by_label("Start at").press_sequentially("01312999")
    follow(page, "Start", "button")
    expect(page.get_by_role("alert")).to_contain_text("not filled in completely")
    assert not fleet.all("runs", process=name)


@pytest.mark.parametrize(
    ("locale", "numbers"),
    [
        ("en-US", {"12,50": None, "0,210": None, "1,000": "1000", "1,000.5": "1000.5", ".5": "0.5", "007": "7"}),
        ("de-DE", {"12,50": "12.50", "12.50": "12.50", "1.000": "1000", "1,000.5": None, "-0,5": "-0.5", "": None}),
        ("fr-FR", {"1 000,5": "1000.5", "1.000,5": None, "1e3": "1e3"}),
        ("de-CH", {"1'000.5": "1000.5", "12,50": None}),
        ("en-IN", {"1,00,000": "100000", "1,0,000": None}),
    ],
)
def test_numbers_are_read_by_locale(fleet, browse, locale, numbers):
    read = "async texts => texts.map(await import('./static/numbers.js').then(m => text => m.readNumber(text)))"
    page = browse(Api(fleet.url, None), "sign-in", locale=locale)
    assert page.evaluate(read, list(numbers)) == list(numbers.values())


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204 if self.headers["Authorization"] == "Bearer letmein" else 401)
        self.end_headers()


@pytest.fixture
def private_server():
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with HTTPServer(("127.0.0.1", 0), Greeter) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        yield f"https://127.0.0.1:{server.server_port}", authority.cert_pem.bytes().decode()
        server.shutdown()


def test_certificate_that_is_pasted_into_a_connection_is_used_by_a_run(new_fleet, browse, private_server):
    fleet, (url, certificate) = new_fleet(), private_server
    fleet.spider("module", "publish", "--bundled", "http", "--activate")
    fleet.add_agent()
    fleet.post("connections", {"name": "shop", "kind": "http-bearer"})
    page = browse(fleet, f"{HERE}/connections/shop/settings/Test")
    paste(page, "certificates", certificate)
    page.get_by_label("Token").fill("letmein")
    follow(page, "Save", "button")
    expect(page.get_by_role("alert")).to_have_text("This is required.")
    page.get_by_label("Url").fill(url)
    follow(page, "Save", "button")
    expect(page.get_by_text("The settings for Test are saved.")).to_be_visible()
    node = "{id: it, activity: http/request@1, inputs: {connection: shop, url: a}, outputs: {status: status}}"
    assert fleet.run(f"nodes: [{node}]").succeeds()["variables"] == {"status": 204}


def test_secret_of_several_lines_stays_hidden_and_whole(fleet, browse):
    fleet.post("connections", {"name": "keyed", "kind": "service"})
    page = browse(fleet, f"{HERE}/connections/keyed/settings/Test")
    paste(page, "Password", "first\nsecond")
    expect(page.get_by_label("Password")).to_have_css("-webkit-text-security", "disc")
    page.get_by_label("Headers").fill("{")
    follow(page, "Save", "button")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("Password")).to_have_value("first\nsecond")
