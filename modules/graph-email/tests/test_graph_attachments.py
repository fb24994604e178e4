"""Attachments that Exchange keeps in another form than they were sent in."""

import pytest

from modules.email.tests.mail_samples import SHEET, attached, html, multipart, named, names

from .graph_mailbox import attachment
from .graph_running import failure, run

LOGO = attached('Content-Type: image/png; name="logo.png"\nContent-ID: <logo>', b"PNG")
BODY = multipart("related", html('Grüße<img src="cid:logo">'), LOGO)
SIGNED = multipart("signed", multipart("mixed", BODY, named("invoice.pdf")), named("smime.p7s")).encode()


def read(graph, *attachments, **more):
    return run(graph, "read_message", id=graph.box.receive("Invoice", attachments=attachments, **more))


@pytest.mark.parametrize(
    ("name", "media_type"),
    [("smime.p7m", "multipart/signed"), (None, 'Multipart/Signed; protocol="x"'), ("SMIME.p7m", None)],
)
def test_signed_message_gives_the_files_inside(graph, name, media_type):
    result = read(graph, attachment(name, SIGNED, contentType=media_type), body=None)
    message = result.outputs
    assert [(file.name, file.path.read_bytes()) for file in message["attachments"]] == [("invoice.pdf", SHEET)]
    assert (names(message["inline_images"]), message["text"], result.logs) == (["logo.png"], "Grüße", [])


@pytest.mark.parametrize("kind", ["item", "file"])
def test_forwarded_message_is_opened_as_by_the_other_module(graph, kind):
    forwarded = attachment("Fw.eml", b"X-Note : 1\n" + SIGNED, kind, contentType="message/rfc822")
    assert names(read(graph, forwarded).outputs["attachments"]) == ["Fw.eml", "invoice.pdf"]


@pytest.mark.parametrize(
    ("name", "media_type", "content", "warning"),
    [
        ("smime.p7m", "application/pkcs7-mime", b"0\x80\x06\t*\x86H", "is encrypted"),
        ("smime.p7m", "multipart/signed", b"Content-Type: multipart/signed\n\nCut", "is not opened"),
        ("Unsafe Attachments Blocked", "text/plain", b"a.exe", "found unsafe"),
    ],
)
def test_what_is_not_the_senders_file_is_named(graph, name, media_type, content, warning):
    result = read(graph, attachment(name, content, contentType=media_type))
    assert [(file.name, file.path.read_bytes()) for file in result.outputs["attachments"]] == [(name, content)]
    assert [warning in line.text for line in result.logs] == [True]


@pytest.mark.parametrize("activity", ["read_message", "save_attachments"])
def test_placeholder_is_not_given_for_the_attachments(graph, activity):
    id = graph.box.receive("Invoice", attachments=[attachment("Safe Attachments Scan In Progress", b"", "item")])
    error = failure(graph, activity, id=id)
    assert (error.code, error.final) == ("scanning", False)
