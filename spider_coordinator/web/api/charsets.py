"""Turns what was posted into text, by the character set that its sender declares. No byte is guessed or replaced."""

import re
from urllib.parse import unquote_to_bytes

import webencodings

from spider_coordinator.model.errors import Refused

UTF_8 = "UTF-8"
CHARSET_FIELD = "_charset_"  # a browser fills a field of this name with the form's character set
_DECLARATION = re.compile(
    rb"""\A\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)|<meta\s[^>]*charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)


def text_of(data: bytes, charset: str) -> str | None:
    """Decode as a browser would, where a BOM overrules the label. Return None if that fails."""
    # To a browser ASCII is windows-1252, which would garble UTF-8 that is wrongly called so.
    encoding = None if "ascii" in charset.lower() else webencodings.lookup(charset)
    try:
        return webencodings.decode(data, encoding, "strict")[0] if encoding else data.decode(charset)
    except (ValueError, LookupError):
        return None


def declared_within(data: bytes, media_type: str) -> str | None:
    """The character set that an XML or HTML document names at its start."""
    start = data[:1024].lstrip()
    if (media_type.endswith("html") or start.startswith(b"<?xml")) and (found := _DECLARATION.search(start)):
        label = (found[1] or found[2]).decode()
        return None if label.upper().startswith("UTF-16") else label  # it could not be read here if that were true
    return None


def field_text(name: str, data: bytes, charset: str) -> str:
    if (text := text_of(data, charset)) is None:
        raise Refused(
            f"The field '{name[:100]}' is not text in the character set {charset[:40]}. Send it as UTF-8, or name its "
            f"character set: as charset in the Content-Type, or in a field {CHARSET_FIELD}."
        )
    return text


def url_pairs(encoded: bytes, charset: str | None = None) -> list[tuple[str, str]]:
    """The names and values of a query or an URL-encoded form, in order."""
    parts = (part.replace(b"+", b" ").partition(b"=") for part in encoded.split(b"&") if part)
    pairs = [(unquote_to_bytes(name), unquote_to_bytes(value)) for name, _, value in parts]
    charset = charset or dict(pairs).get(CHARSET_FIELD.encode(), b"").decode(errors="replace") or UTF_8
    names = [field_text(name.decode(errors="backslashreplace"), name, charset) for name, _ in pairs]
    return [(name, field_text(name, value, charset)) for name, (_, value) in zip(names, pairs, strict=True)]
