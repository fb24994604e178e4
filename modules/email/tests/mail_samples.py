"""Writes messages for the tests."""

import base64
from datetime import UTC, datetime

ARRIVED = datetime(2026, 3, 2, 10, tzinfo=UTC)
SHEET = b"PK\x03\x04\x00\xff sheet"


def multipart(kind, *parts, headers=""):
    edge = f"{kind}{sum(map(len, parts))}"
    body = "".join(f"--{edge}\n{part}\n" for part in parts)
    return f'{headers}Content-Type: multipart/{kind}; boundary="{edge}"\n\n{body}--{edge}--\n'


def plain(text):
    return f"Content-Type: text/plain; charset=utf-8\n\n{text}"


def html(text):
    return f"Content-Type: text/html; charset=utf-8\n\n{text}"


def attached(headers, content=SHEET):
    return f"{headers}\nContent-Transfer-Encoding: base64\n\n{base64.b64encode(content).decode()}"


def named(name):
    return attached(f'Content-Type: application/octet-stream\nContent-Disposition: attachment; filename="{name}"')


def names(files):
    return [file.name for file in files]
