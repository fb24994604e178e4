"""Converts between the JSON of a process and the arguments and result of a function."""

import reprlib
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from spider_sdk._activity import Poll
from spider_sdk._errors import ActivityError
from spider_sdk._file import Transfers
from spider_sdk._signature import Signature, is_subclass
from spider_sdk.contracts.model import explain
from spider_sdk.contracts.resources import GivenConnection
from spider_sdk.contracts.values import BadValue, ValueLimits, check_value, encode_values


def read_inputs(signature: Signature, inputs: dict[str, Any], transfers: Transfers) -> dict[str, Any]:
    try:
        model = signature.inputs.model_validate_json(to_json(inputs), context=transfers)
    except ValidationError as error:
        raise input_not_valid(explain(error)) from None
    arguments = {name: getattr(model, field) for field, name in signature.parameters.items()}
    for name, resource in signature.resources.items():
        if isinstance(arguments[name], str):
            arguments[name] = resource(arguments[name], name, transfers)
    for name, kinds in signature.connections.items():
        if isinstance(given := arguments[name], GivenConnection):
            if given.kind not in kinds:
                raise input_not_valid([f"{name}: it takes a connection of kind {' or '.join(kinds)}, not {given.kind}"])
            try:
                arguments[name] = kinds[given.kind].model_validate_json(to_json(given.settings))
            except ValidationError as error:
                raise input_not_valid([f"{name}: in the connection, {line}" for line in explain(error)]) from None
    return arguments


def input_not_valid(reasons: list[str]) -> ActivityError:
    return ActivityError("\n".join(["Activity input is not valid", *reasons]), final=True)


def write_outputs(signature: Signature, result: object, transfers: Transfers, limits: ValueLimits) -> dict[str, Any]:
    adapter = signature.outputs
    if not signature.has_outputs:
        if result is not None:
            raise _not_valid([f"the activity is declared to return None, but returned {_shown(result)}"])
        return {}
    if isinstance(result, Poll) and is_subclass(signature.returned, Poll):
        result = dict(result)  # a bare Poll(...) is not of the declared class, Poll[Mail]
    try:
        model = adapter.validate_python(result if signature.returns_model else {"result": result}, strict=True)
    except ValidationError as error:
        raise _not_valid([*explain(error), f"The activity returned {_shown(result)}"]) from None
    try:
        # In JSON mode pydantic would quietly turn NaN into null, so the values are checked before that.
        for name, value in adapter.dump_python(model, by_alias=True, warnings=False).items():
            check_value(name, value, limits)
        outputs: dict[str, Any] = adapter.dump_python(
            model, mode="json", by_alias=True, warnings="error", context=transfers, fallback=transfers.store
        )
        encode_values(outputs, limits)
    except (BadValue, ValueError, TypeError, ActivityError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, ActivityError) else error
        raise _not_valid([str(cause)]) from None
    return outputs


def _shown(result: object) -> str:
    return "None" if result is None else f"the {type(result).__name__} {reprlib.repr(result)}"


def _not_valid(reasons: list[str]) -> ActivityError:
    # The error is final, because the activity has done its work: a retry would do it again and fail in the same way.
    return ActivityError("\n".join(["Activity output is not valid", *reasons]), final=True)
