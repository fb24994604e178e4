"""A trigger's state, from one call to the next."""

import json
from pathlib import Path
from typing import Any

from spider_cli.errors import Failure
from spider_cli.json_files import read_json
from spider_sdk.contracts.values import BadValue, ValueLimits, check_value


def read_state(path: Path) -> Any:
    """Return the state that the last call saved, or None before the first call."""
    path.parent.mkdir(parents=True, exist_ok=True)
    state = read_json(path) if path.exists() and path.stat().st_size else None
    try:
        check_value("state", state, ValueLimits())
    except BadValue as error:
        raise Failure(f"{path}: {error}.") from None
    return state


def write_state(path: Path, state: Any) -> None:
    new = path.with_name(f"{path.name}.new")
    new.write_text(json.dumps(state, indent=2) + "\n", encoding="utf-8")
    new.replace(path)
