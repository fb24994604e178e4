import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from spider_sdk.contracts.masker import Masker
from spider_sdk.contracts.values import cut

SECRETS = [
    "s3cr",
    "hunter2!",
    "p@ss w/örd&\"x\\y'<",
    "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nQ2w==\n-----END",
]
passwords = st.text(st.characters(categories=("L", "N", "P", "S"), exclude_characters="*"), min_size=8, max_size=30)


def masker(*secrets):
    masker = Masker()
    for secret in secrets:
        masker.add(secret)
    return masker


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize(
    "encode",
    [
        str,
        quote,
        quote_plus,
        html.escape,
        lambda text: quote(text, safe=""),
        lambda text: quote(quote(text)),
        lambda text: URL.build(query={"k": text}).raw_query_string[2:],
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("/", "\\/"),
        lambda text: repr(text)[1:-1],
        lambda text: repr(text.encode())[2:-1],
        lambda text: text.encode().hex(),
    ],
)
def test_secret_is_masked_in_the_usual_encodings(secret, encode):
    assert masker(secret).line(f"before {encode(secret)} after") == "before *** after"


@settings(max_examples=60)
@given(passwords, st.text("abc:", max_size=5), st.text("xyz", max_size=2), st.booleans())
def test_base64_is_masked_at_every_alignment(secret, before, after, url_safe):
    encoded = (base64.urlsafe_b64encode if url_safe else base64.b64encode)(f"{before}{secret}{after}".encode()).decode()
    left = masker(secret).line(encoded).replace("***", "", 1)
    # What is left encodes the text around the secret, with a few bits at each edge, and padding.
    assert len(left) <= (len(before) + len(after)) * 4 // 3 + 6


@pytest.mark.parametrize("secret", SECRETS[:3])
def test_secret_that_is_split_over_two_lines_cannot_be_put_together(secret):
    for at in range(1, len(secret)):
        masking = masker(secret)
        assert masking.line(f"a {secret[:at]}") and masking.line(f"{secret[at:]} z") == "*** z"


def test_lines_of_a_secret_and_wrapped_encodings_are_masked():
    masking = masker(SECRETS[3])
    assert [masking.text(line) for line in SECRETS[3].splitlines()] == ["***"] * 4
    assert masking.text(base64.encodebytes(SECRETS[3].encode()).decode().split()[0]) == "***"


def test_cut_line_does_not_end_in_part_of_a_secret():
    for room in range(1, 16):
        line = cut("." * (150 - room) + "ABCDEFGHIJKLMNOP" + "." * 100, 200)
        assert "A" not in masker("ABCDEFGHIJKLMNOP").line(line)


def test_trivial_values_and_other_text_are_left_alone():
    text = "a password, 123 and the rest of the line"
    assert masker("", " ", "a", "123", "password123").line(text) == text


def test_only_the_oldest_secrets_are_forgotten():
    masking = masker("the one in use")
    for number in range(300):
        masking.add(f"{number:04}!")
        masking.add("the one in use")
    assert masking.line("0000! 0299! the one in use") == "0000! *** ***"
