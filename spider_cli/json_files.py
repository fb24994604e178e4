"""The JSON files that commands are given."""

import json
import math
import sys
from pathlib import Path
from typing import Any

from spider_cli.errors import Failure
from spider_cli.terminal import note
from spider_sdk.contracts.values import ValueLimits, shown_size


class SpeltNumber(float):
    """A number that knows how it was written, for an input that takes a decimal."""

    def __init__(self, text: str) -> None:
        self.text = text


def read_object(path: Path | str) -> dict[str, Any]:
    if not isinstance(found := read_json(path), dict):
        raise Failure(f"{path} must hold a JSON object, in {{ }}.")
    return found


def read_json(path: Path | str, keep_spelling: bool = False) -> Any:
    """Read a JSON file, or stdin for `-`.

    No message quotes the file, which may hold secrets. With `keep_spelling`, each fraction is a `SpeltNumber`.
    """
    # These are imported here, because most commands that load this module read no JSON file.
    from spider_coordinator.language.expressions import loses_digits
    from spider_coordinator.language.json_reader import mistake
    from spider_coordinator.language.scalars import RepeatedKey, without_repeats

    limit = ValueLimits().node_bytes
    if str(path) == "-":
        data = sys.stdin.buffer.read(limit + 1)
    else:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    if len(data) > limit:
        raise Failure(f"{path} is larger than {shown_size(limit)}, four times the limit value_bytes.")

    rounded = False

    def fraction(text: str) -> float:
        nonlocal rounded
        if not math.isfinite(number := float(text)):
            raise Failure(f"{path}: {number} is not a number that JSON can hold. Write null, or put it in quotes.")
        if keep_spelling:
            return SpeltNumber(text)
        if loses_digits(text):
            rounded = True
        return number

    try:
        found = json.loads(data, object_pairs_hook=without_repeats, parse_float=fraction, parse_constant=fraction)
    except RepeatedKey as error:
        raise Failure(f"{path} {error}.") from None
    except UnicodeDecodeError:
        raise Failure(f"{path} is not UTF-8 text. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise Failure(f"{path}:{error.lineno}:{error.colno}: this is not valid JSON: {mistake(error)}.") from None
    except (RecursionError, ValueError):
        raise Failure(f"{path} is nested too deeply, or has too long a number.") from None
    if rounded:
        warn_of_rounding(path)
    return found


def warn_of_rounding(place: Path | str) -> None:
    note(f"Warning: {place} has a number with more digits than are kept. To keep them all, give it as text.")
