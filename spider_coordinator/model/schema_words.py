"""What each keyword of a JSON Schema asks of a value, in words for somebody who has never seen a schema."""

import json
from typing import Any

_FORMATS = {
    "date": "a date such as 2030-01-31",
    "date-time": "a date such as 2030-01-31T09:00:00Z",
    "time": "a time such as 09:30",
    "duration": "a duration such as PT1H30M",
    "decimal": "a number such as 1234.5",
    "email": "an email address such as name@example.com",
    "idn-email": "an email address such as name@example.com",
    "uri": "an address such as https://example.com",
    "iri": "an address such as https://example.com",
    "hostname": "a host name such as example.com",
    "ipv4": "an IP address such as 192.0.2.1",
    "ipv6": "an IP address such as 2001:db8::1",
    "uuid": "a UUID",
}
_BOUNDS = {
    "minimum": ("at least", ""),
    "maximum": ("at most", ""),
    "exclusiveMinimum": ("more than", ""),
    "exclusiveMaximum": ("less than", ""),
    "minLength": ("at least", " character"),
    "maxLength": ("at most", " character"),
    "minItems": ("at least", " item"),
    "maxItems": ("at most", " item"),
    "minProperties": ("at least", " key"),
    "maxProperties": ("at most", " key"),
}


def expectation(keyword: str, details: dict[str, Any]) -> str | None:
    """Return what completes "expected ...", from the details of jsonschema-rs's error. None if there are no words."""
    if keyword in _BOUNDS:
        (bound, unit), limit = _BOUNDS[keyword], details["limit"]
        return f"{bound} {limit}{unit}{'s' if unit and limit != 1 else ''}"
    match keyword:
        case "format":
            return _FORMATS.get(details["format"], f"text in the format {details['format']}")
        case "enum":
            return f"one of {json.dumps(details['options'], ensure_ascii=False)[:300]}"
        case "pattern":
            return f"text that fits the pattern {details['pattern'][:200]}"
        case "multipleOf":
            return f"a multiple of {details['multiple_of']}"
        case "uniqueItems":
            return "no item twice"
    return None
