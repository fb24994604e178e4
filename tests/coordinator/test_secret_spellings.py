"""The forms in which a secret is recognized in an output."""

import base64
import json
import random
from urllib.parse import urlencode

from pydantic_core import to_json

from spider_coordinator.engine.kept_secrets import spellings


def is_found(secret, output):
    return any(form in to_json(output).decode() for form in spellings(secret))


def test_echoed_secret_is_found_and_another_is_not():
    chance = random.Random(1)
    for _ in range(200):
        secret, other = ("k" + "".join(chance.choices('abcXYZ019"\\/+ é', k=chance.randint(8, 30))) + "z" for _ in "12")
        login = base64.b64encode(f"{'u' * chance.randint(1, 3)}:{secret}".encode()).decode()
        bodies = [json.dumps({"token": secret}, ensure_ascii=is_ascii) for is_ascii in (True, False)]
        for output in ({"headers": [f"Bearer {secret}"]}, urlencode({"key": secret}), f"Basic {login}", *bodies):
            assert is_found(secret, output) and not is_found(other, output), (secret, output)


def test_very_short_secret_is_passed_over():
    assert not is_found("abc", "abc")
