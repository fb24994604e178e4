"""What real clients post to webhooks arrives as it was meant, or is refused by name."""

import base64
import gzip

import pytest

from tests.harness.api import Api, Run

FORM = "application/x-www-form-urlencoded"
PARTS = "multipart/form-data; boundary=b"
XML = '<?xml version="1.0" encoding="ISO-8859-1"?><a>Jörg</a>'


class Hook:
    def __init__(self, fleet, parameters="{}", kind="webhook: "):
        triggers = f"triggers: [{{id: t, environment: Test, {kind}}}]"
        name = fleet.publish(f"parameters: {parameters}\n{triggers}\nnodes: [{{id: w, wait: 0s}}]")
        self.fleet, self.address = fleet, fleet.get(f"processes/{name}/triggers/t")["address"]

    def post(self, kind, data, query="", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()} | {"Content-Type": kind}
        return Api(self.fleet.url, None).request("POST", self.address + query, data=data, headers=headers)

    def given(self, *arguments, **headers):
        """The variables of the trigger run."""
        answer = self.post(*arguments, **headers)
        assert answer.status == 201, answer.content
        return Run(self.fleet, answer.json["trigger_run"])["variables"]

    def started(self, *arguments):
        return Run(self.fleet, *self.given(*arguments)["runs"])["variables"]

    def file(self, reference):
        return reference["name"], self.fleet.request("GET", f"files/{reference['id']}").content


@pytest.fixture
def hook(fleet):
    return Hook(fleet)


def parts(*heads_and_contents):
    each = (b"--b\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n" % part for part in heads_and_contents)
    return b"".join(each) + b"--b--\r\n"


def test_repeated_name_gives_a_list(hook):
    given = hook.given(FORM, b"n=1&n=2", "?id=1&id=2&id=1&one=a+b%26c&empty")
    assert (given["query"], given["body"]) == ({"id": ["1", "2", "1"], "one": "a b&c", "empty": ""}, {"n": ["1", "2"]})
    assert hook.given(FORM, b"", X_Tag="a", x_tag="b")["headers"]["x-tag"] == "a, b"


@pytest.mark.parametrize(
    ("kind", "data", "body"),
    [
        (FORM, b"name=J%C3%B6rg", {"name": "Jörg"}),
        (FORM, "name=Jörg".encode(), {"name": "Jörg"}),
        (f"{FORM}; charset=ISO-8859-1", b"n%E4me=J%F6rg+%80", {"näme": "Jörg €"}),
        (FORM, b"name=J%F6rg&_charset_=latin1", {"name": "Jörg", "_charset_": "latin1"}),
        (FORM, XML.encode("latin-1"), XML),
        ("text/plain; charset=iso-8859-1", b"5 \x80", "5 €"),
        ("text/plain; charset=cp850", "Jörg".encode("cp850"), "Jörg"),
        ("application/xml", XML.encode("latin-1"), XML),
        ("application/soap+xml; charset=utf-8", XML.encode(), XML),
        ("text/html", b"<meta charset=windows-1252>\xf6", "<meta charset=windows-1252>ö"),
        ("application/json", '{"a": "ö"}'.encode("utf-16"), {"a": "ö"}),
        ("application/json", '{"a": "ö"}'.encode("utf-8-sig"), {"a": "ö"}),
        (PARTS, parts((b'name="a;b;c"', b"1")), {"a;b;c": "1"}),
        (PARTS, parts((b"name=a\r\nContent-Type: text/plain; charset=latin1", b"\xf6")), {"a": "ö"}),
        (PARTS, parts((b'name="_charset_"', b"latin1"), (b'name="a"', b"\xf6")), {"_charset_": "latin1", "a": "ö"}),
        (PARTS, parts((b"name=a\r\nContent-Transfer-Encoding: base64", base64.b64encode(b"hi"))), {"a": "hi"}),
    ],
)
def test_text_is_read_by_its_declared_charset(hook, kind, data, body):
    assert hook.given(kind, data)["body"] == body


@pytest.mark.parametrize(
    "request_parts", [(FORM, b"name=J%F6rg"), (FORM, b"", "?name=J%F6rg"), (PARTS, parts((b'name="name"', b"J\xf6rg")))]
)
def test_field_that_is_not_text_in_its_charset_is_refused_by_name(hook, request_parts):
    answer = hook.post(*request_parts)
    assert answer.status == 400 and "'name' is not text in the character set UTF-8" in answer.json["detail"]


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (b'filename="a;b;c.txt"', "a;b;c.txt"),
        (b'filename="a\\"; name=\\"b.txt"', 'a"; name="b.txt'),
        (b"filename=two words.txt", "two words.txt"),
        ('filename="grün.txt"'.encode(), "grün.txt"),
        (b"filename*=iso-8859-1''gr%FCn.txt; filename=gruen.txt", "grün.txt"),
        (b'filename="gr\xfcn.txt"', "gr\\xfcn.txt"),
        (b"\r\nContent-Type: application/pdf", "scan"),
    ],
)
def test_file_in_a_form_keeps_its_name_and_its_bytes(hook, head, name):
    body = hook.given(PARTS, parts((b'name="scan"; ' + head, b"\xff\r\n\x00"), (b'name="n"', b"1")))["body"]
    assert (hook.file(body["scan"]), body["n"]) == ((name, b"\xff\r\n\x00"), "1")


@pytest.mark.parametrize(
    ("kind", "data", "headers", "name"),
    [
        ("application/pdf", b"%PDF-1.4", {}, "body.pdf"),
        ("application/x-unheard-of", b"\x00", {"Content_Disposition": 'attachment; filename="a;b;c"'}, "a;b;c"),
        ("text/csv", b"J\xf6rg", {}, "body.csv"),
        ("text/csv; charset=us-ascii", "Jörg".encode(), {}, "body.csv"),
        ("text/plain; charset=nonsense", b"x", {}, "body.txt"),
        ("application/json", b'"\xff"', {}, "body.json"),
        (FORM, b"%PDF\xff", {}, "body"),
    ],
)
def test_body_that_is_not_text_arrives_as_a_file(hook, kind, data, headers, name):
    assert hook.file(hook.given(kind, data, **headers)["body"]) == (name, data)


@pytest.mark.both_databases
def test_file_reaches_the_parameter_body_and_lends_no_field_to_the_others(fleet):
    hook = Hook(fleet, "{body: {}, name: {default: none}}")
    started = hook.started("application/pdf", b"%PDF")
    assert (hook.file(started["body"]), started["name"]) == (("body.pdf", b"%PDF"), "none")
    assert hook.started("application/json", b'{"id": "sku-1", "name": "Shoe", "size": 42}')["name"] == "Shoe"


def test_public_form_takes_no_bare_file_but_an_object_that_looks_like_one(fleet):
    form = Hook(fleet, "{shoe: {type: object}}", "form: ")
    assert form.post("application/pdf", b"%PDF").status == 415
    assert "not text" in form.post("application/json", b'"\xff"').json["detail"]
    started = form.started("application/json", b'{"shoe": {"id": "sku-1", "name": "Shoe", "size": 42}}')
    assert started == {"shoe": {"id": "sku-1", "name": "Shoe", "size": 42}}


def test_too_many_fields_or_bytes_are_refused(hook):
    assert hook.post(FORM, b"a=1&" * 1000 + b"a=1").status == 413
    assert hook.post(PARTS, parts(*[(b"name=a", b"1")] * 1001)).status == 413
    for kind, data in (("image/png", b"x" * (33 << 20)), (PARTS, parts((b"name=a; filename=a", b"x" * (33 << 20))))):
        assert hook.post(kind, gzip.compress(data, 1), Content_Encoding="gzip").status == 413
