"""Whether a value fits the place that it goes to, such as an input."""

from collections.abc import Iterator
from typing import NamedTuple

from spider_coordinator.language.formulas import Path
from spider_coordinator.language.types.model import ABSENT, TEXTS, UNKNOWN, Kind, Type
from spider_coordinator.language.types.words import conversion, described, null_guard
from spider_sdk.contracts.suggestions import near_miss


class _Misfit(NamedTuple):
    steps: str
    given: Type
    wanted: Type
    cause: str = ""  # It is empty if the kinds differ.


def wanted_at(wanted: Type, path: Path) -> Type:
    for step in path:
        if isinstance(step, str) and Kind.OBJECT in wanted.kinds:
            wanted = wanted.keys.get(step) or wanted.others
        elif isinstance(step, int) and Kind.LIST in wanted.kinds:
            wanted = wanted.positions[step] if step < len(wanted.positions) else wanted.item
        else:
            return UNKNOWN
    return wanted


def fits(given: Type, wanted: Type) -> bool:
    return next(_misfits(given, wanted, ""), None) is None


def misfit(name: str, given: Type, wanted: Type) -> str:
    """Return the cause and the remedy, for a value that does not fit."""
    steps, part, needed, cause = next(_misfits(given, wanted, ""))
    name += steps
    if cause:
        return f"{name} {cause}"
    where = "is needed there" if steps else "is needed"
    need, value = f"{described(needed)} {where}", part.without(Kind.NULL)
    if not value.kinds:
        return f"{need}, but {name} is null here. Give it a value first."
    if _has_fitting_kind(value, needed):
        remedy = "Leave those out, or give them a stand-in." if "[]" in steps else null_guard(name, needed.kinds)
        if needed.kinds == Kind.BOOLEAN and not steps:
            remedy = f"Write bool({name})."
        return f"{need}, but {name} may be null. {remedy}"
    remedy = conversion(name, value, needed.kinds & ~ABSENT)
    if needed.is_file:
        remedy = "A file comes from a parameter of {type: file}, or from a node such as documents/get_file."
    elif "[]" in steps:
        remedy = "Convert each item in a comprehension."
    return f"{need}, but {name} is {described(value)}. {remedy}"


def _has_fitting_kind(given: Type, wanted: Type) -> bool:
    """A decimal goes out as text, or as a number where no text will do."""
    taken = wanted.kinds | Kind.UNKNOWN | (TEXTS if wanted.kinds & TEXTS else Kind.UNKNOWN)
    if taken & (TEXTS | Kind.NUMBER):
        taken |= Kind.DECIMAL
    is_amount_for_number = given.kinds & TEXTS == Kind.AMOUNT and Kind.NUMBER in taken and not taken & TEXTS
    return bool(given.kinds & taken & ~ABSENT) and not is_amount_for_number


def _misfits(given: Type, wanted: Type, steps: str) -> Iterator[_Misfit]:
    """A value that may have several kinds passes if one of them does."""
    if Kind.UNKNOWN in wanted.kinds or not wanted.kinds & ~Kind.UNSET:
        return
    kinds = given.kinds & ~ABSENT
    if (kinds and not _has_fitting_kind(given, wanted)) or Kind.NULL in given.kinds & ~wanted.kinds:
        yield _Misfit(steps, given, wanted)
    elif kinds == Kind.LIST:
        if given.positions and len(given.positions) == len(wanted.positions):
            for position, pair in enumerate(zip(given.positions, wanted.positions, strict=True)):
                yield from _misfits(*pair, f"{steps}[{position}]")
        else:
            yield from _misfits(given.item, wanted.item, f"{steps}[]")
    elif kinds == Kind.OBJECT:
        yield from _misfit_keys(given, wanted, steps)


def _misfit_keys(given: Type, wanted: Type, steps: str) -> Iterator[_Misfit]:
    for key, part in given.keys.items():
        if key in wanted.keys or wanted.others.kinds:
            yield from _misfits(part, wanted.keys.get(key) or wanted.others, f"{steps}.{key[:40]}")
        elif Kind.UNSET not in part.kinds and not wanted.is_file:
            match = near_miss(key, list(wanted.keys)[:200])
            remedy = f"Did you mean '{match}'?" if match else "Leave it out."
            yield _Misfit(steps, given, wanted, f"has a key '{key[:100]}', which is not taken here. {remedy}")
    if not given.others.kinds:
        for key, part in wanted.keys.items():
            if key not in given.keys and Kind.UNSET not in part.kinds:
                what = "is not a file. Pick one out of it." if wanted.is_file else f"lacks the key '{key}'. Add it."
                yield _Misfit(steps, given, wanted, what)
    if not wanted.keys:
        yield from _misfits(given.others, wanted.others, f"{steps}[]")
