"""Names a round's item in a few words."""

import json

from spider_sdk.contracts.values import looks_like_file

ITEM_START_CHARACTERS = 1000  # No more of an item's JSON is read to name it.
_LABEL_CHARACTERS = 60


def item_label(start: str) -> str:
    """Return a file's name, or else the beginning of the item's JSON. `start` may be cut off."""
    if len(start) < ITEM_START_CHARACTERS:
        item = json.loads(start)
        start = json.dumps(item["name"] if looks_like_file(item) else item, ensure_ascii=False)
    return start if len(start) <= _LABEL_CHARACTERS else f"{start[: _LABEL_CHARACTERS - 1]}…"
