"""Tells which failures have the same cause: the same code, and a message that differs at most in ids and numbers."""

import hashlib
import json
import re

MESSAGE_CHARACTERS = 500  # What a message says after these is neither compared nor shown with its group.
# A slash ends a word, so that two addresses differ in their paths, and not in the ids within those.
_WORD = re.compile(r"[\w.,:@+-]+")
_MARKS_AN_ID = re.compile(r"[\d@]")
_SEVERAL = re.compile(r"#(?:['\", ]+#)+")


def pattern_of(message: str) -> str:
    """Put `#` for each id, number, time or mail address, and one for a whole list of them."""
    # The ids before the cut may differ in length, so it reads further than it keeps.
    masked = _WORD.sub(lambda word: "#" if _MARKS_AN_ID.search(word[0]) else word[0], message[: 8 * MESSAGE_CHARACTERS])
    return _SEVERAL.sub("#", masked)[:MESSAGE_CHARACTERS]


def cause_of(message: str, code: str | None) -> str:
    """Return the id of the cause. It is stored, and users filter by it."""
    return hashlib.sha256(json.dumps([code or None, pattern_of(message)]).encode()).hexdigest()[:12]
