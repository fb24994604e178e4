"""Text and file names are read as browsers read them."""

import pytest
from aiohttp import web
from spider_module_http import module

from spider_sdk.testing import ActivityFailed, run_activity

XML = '<?xml version="1.0" encoding="koi8-r"?><a>Заказ</a>'


def request(server, body, content_type, status=200, **inputs):
    url = server.answers("/a", {"status": status, "body": body, "headers": {"Content-Type": content_type}})
    return run_activity(module, "request", {"url": url, **inputs})


@pytest.mark.parametrize(
    ("text", "codec", "content_type"),
    [
        ("„5 €“", "cp1252", "text/plain; charset=ISO-8859-1"),
        ("5 €", "cp1252", 'text/plain; Charset="us-ascii"'),
        ("\x81", "latin-1", "text/plain; charset=latin1"),
        ("注文①", "cp932", "text/csv; charset=Shift_JIS"),
        ("订单镕𠀀", "gb18030", "text/csv; charset=gb2312"),
        ("Größe", "cp850", "text/csv; charset=ibm850"),
        ("Größe", "utf-8-sig", "text/plain; charset=ISO-8859-1"),
        ("Größe", "utf-16", "text/csv"),
        ("Größe", "utf-32", "text/csv"),
        ("Written: �", "utf-8", "text/plain"),
        ("<!-- <meta charset=utf-8> --><meta charset=koi8-r>Заказ", "koi8-r", "text/html"),
        ("<meta charset=koi8-r>Заказ", "utf-8", "text/html; charset=utf-8"),
        ("<meta charset=koi8-r>Заказ", "utf-8", "text/plain"),
        ('<?xml version="1.0"?><a><meta charset="koi8-r"/>Заказ</a>', "utf-8", "text/xml"),
        (XML, "koi8-r", "application/soap+xml"),
        (XML, "utf-16-le", "application/xml"),
    ],
    ids=lambda each: each if each.isascii() else "",
)
def test_text(server, text, codec, content_type):
    assert request(server, text.encode(codec), content_type).outputs["body"] == text


def test_json_failures_and_the_input_follow_the_same_labels(server):
    assert request(server, b'["\x80"]', "application/json; charset=iso-8859-1").outputs["body"] == ["€"]
    assert request(server, '["€"]'.encode("utf-16"), "application/json").outputs["body"] == ["€"]
    assert request(server, b"\x80", "text/plain; charset=utf-8", encoding="latin-1").outputs["body"] == "€"
    with pytest.raises(ActivityFailed, match="Over 5 €"):
        request(server, b"Over 5 \x80", "text/plain; charset=iso-8859-1", 400)


def test_what_cannot_be_read_is_named(server):
    result = request(server, "ü".encode(), "text/plain; charset=utf8mb4")
    assert result.outputs["body"] == "ü" and "unknown charset 'utf8mb4'" in result.logs[0].text
    with pytest.raises(ActivityFailed, match="is not text in utf-8"):
        request(server, b"\xc3\xbc \xa9", "text/plain; charset=utf-8")
    with pytest.raises(ActivityFailed, match="'hex' is unknown"):
        request(server, b"41", "text/plain", encoding="hex")


def offers(parameters):
    """aiohttp's own responses have only UTF-8 in their headers."""

    async def answer(request):
        header = b"Content-Disposition: attachment; " + parameters
        request.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n" + header + b"\r\n\r\nx")
        request.transport.close()
        return web.Response()

    return answer


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        (b'filename="gr\xfcn \x80.pdf"', "grün €.pdf"),
        ('filename="à Заказ\u3000\u202e.pdf"'.encode(), "à Заказ\u3000_.pdf"),
        (b"filename=gr%C3%BCn%203%2F26+1.pdf", "grün 3_26+1.pdf"),
        (b'filename="100%Beef.pdf"', "100%Beef.pdf"),
        (b'filename="=?UTF-8?Q?gr=C3?= =?UTF-8?B?vG4ucGRm?="', "grün.pdf"),
        (b"filename==?iso-8859-1?Q?gr=FCn.pdf?=", "grün.pdf"),
        (b"filename*=iso-8859-1'de'gr%FCn%80.pdf; filename=b.pdf", "grün€.pdf"),
        (b"filename*=UTF-8''gr\xc3\xbcn%2520.pdf", "grün%20.pdf"),
        (b"filename*=gr%C3%BCn.pdf", "grün.pdf"),
        (b"filename*=UTF-8''gr%FCn.pdf; filename=b.pdf", "b.pdf"),
        (b"filename*=other''a.pdf; filename=b.pdf", "b.pdf"),
        (b'FileName = "a;b \\"c\\".pdf"; filename=d.pdf', "a;b _c_.pdf"),
        (b'filename="a.pdf', "a.pdf"),
        (b"filename*0=a; filename*=b", "a"),
    ],
)
def test_name_of_a_download(server, parameters, name):
    assert (
        run_activity(module, "download", {"url": server.answers("/a", offers(parameters))}).outputs["file"].name == name
    )


@pytest.mark.parametrize("path", ["gr%FCn.pdf", "gr%C3%BCn.pdf?a=b.txt", "gr%C3%BCn.pdf;jsessionid=1"])
def test_name_from_the_address(server, path):
    assert run_activity(module, "download", {"url": f"{server.url}/{path}"}).outputs["file"].name == "grün.pdf"


def test_header_in_latin_1(server):
    outputs = run_activity(module, "request", {"url": server.answers("/a", offers(b"filename=gr\xfcn"))}).outputs
    assert outputs["headers"]["content-disposition"] == "attachment; filename=grün"
