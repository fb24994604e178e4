"""Methods of text, and the functions that make text."""

from collections.abc import Callable, Sequence

from ..budget import LIST_BYTES, REFERENCE_BYTES, TEXT_BYTES
from ..errors import Fault, kind
from ..format_specs import formatted
from ..frame import Frame, Value
from ..to_text import join, write
from .signatures import Function, define

_LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_SPACES = _LINE_BREAKS + " \t\x1f"
_WIDE_SPACES = _SPACES + "\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def _method(run: Callable[..., Value], name: str = "", work: int = 4) -> Function:
    return define(run, work, name=name, is_method=True)


def str_(frame: Frame, value: Value) -> str:
    return write(frame.budget, value)


def format_(frame: Frame, value: Value, format: str) -> str:
    return formatted(frame.budget, value, format)


def _case_method(change: Callable[[str], str]) -> Function:
    # Python works in a buffer of twelve bytes a character, except for the simplest changes of ASCII.
    is_simple = change in (str.lower, str.upper, str.casefold)

    def run(frame: Frame, text: str) -> str:
        if is_simple and text.isascii():
            frame.budget.spend_on_text(len(text), True)
        else:
            frame.budget.spend(1 + len(text) // 4, TEXT_BYTES + 16 * len(text))
        return change(text)

    return _method(run, change.__name__)


def _test(name: str, holds: Callable[[str], bool]) -> Function:
    def run(frame: Frame, text: str) -> bool:
        frame.budget.spend(1 + len(text) // 8)
        return holds(text)

    return _method(run, name)


def _strip_method(strip: Callable[[str, str | None], str]) -> Function:
    def run(frame: Frame, text: str, characters: str | None = None) -> str:
        listed = len(characters or "")
        frame.budget.spend(listed // 32 + len(text) * (8 + listed) // 64)
        frame.budget.spend_on_text(len(text), text.isascii())
        return strip(text, characters)

    return _method(run, strip.__name__, 6)


def _affix_test(holds: Callable[[str, tuple[str, ...]], bool]) -> Function:
    def run(frame: Frame, text: str, part: str | list[Value]) -> bool:
        parts = [part] if isinstance(part, str) else part
        for each in parts:
            if not isinstance(each, str):
                raise Fault(f"{holds.__name__}() looks for text, not for {kind(each)}. Convert it with str().")
            frame.budget.spend(2 + len(each) // 64)
        return holds(text, tuple(parts))

    return _method(run, holds.__name__)


def _remove_method(remove: Callable[[str, str], str]) -> Function:
    def run(frame: Frame, text: str, part: str) -> str:
        frame.budget.spend_on_text(len(text), text.isascii())
        return remove(text, part)

    return _method(run, remove.__name__)


def _pad_method(name: str, pad: Callable[[str, int, str], str]) -> Function:
    def run(frame: Frame, text: str, width: int, fill: str = " ") -> str:
        if len(fill) != 1:
            raise Fault(f"'fill' of {name}() must be one character. Leave it out to pad with spaces.")
        frame.budget.spend_on_text(max(width, len(text)), text.isascii() and fill.isascii())
        return pad(text, max(width, 0), fill)

    return _method(run, name, 6)


def zfill(frame: Frame, text: str, width: int) -> str:
    frame.budget.spend_on_text(max(width, len(text)), text.isascii())
    return text.zfill(max(width, 0))


def _pay_for_pieces(frame: Frame, text: str, pieces: int) -> None:
    frame.budget.spend(pieces + len(text) // 32, LIST_BYTES + pieces * (TEXT_BYTES + REFERENCE_BYTES))
    frame.budget.spend_on_text(len(text), text.isascii())


def _occurrences(frame: Frame, text: str, characters: str) -> int:
    frame.budget.spend(len(characters) + len(characters) * len(text) // 128)
    return sum(map(text.count, characters))


def _limited(found: int, most: int) -> int:
    return found if most < 0 else min(found, most)


def split(frame: Frame, text: str, separator: str | None = None, maxsplit: int = -1) -> Value:
    if separator is None:
        found = _occurrences(frame, text, _SPACES if text.isascii() else _WIDE_SPACES)
    elif separator:
        found = _count_ahead(frame, text, separator)
    else:
        raise Fault("split() cannot split at empty text. For the characters, use list(text).")
    cuts = _limited(found, maxsplit)
    _pay_for_pieces(frame, text, cuts + 1)
    return text.split(separator, cuts)


def _count_ahead(frame: Frame, text: str, part: str) -> int:
    """Count the occurrences, and pay for finding them a second time."""
    frame.budget.spend_on_search(text, part)
    frame.budget.spend_on_search(text, part)
    return text.count(part)


def splitlines(frame: Frame, text: str) -> Value:
    _pay_for_pieces(frame, text, _occurrences(frame, text, _LINE_BREAKS) + 1)
    return text.splitlines()


def join_(frame: Frame, separator: str, items: Sequence[Value]) -> str:
    budget = frame.budget
    budget.spend(len(items), len(items) * REFERENCE_BYTES)
    return join(budget, [write(budget, item) for item in items], separator)


def replace(frame: Frame, text: str, old: str, new: str, count: int = -1) -> str:
    changes = _limited(_count_ahead(frame, text, old), count)
    frame.budget.spend(changes // 4)
    frame.budget.spend_on_text(len(text) + changes * max(0, len(new) - len(old)), text.isascii() and new.isascii())
    return text.replace(old, new, changes) if changes else text


def find(frame: Frame, text: str, part: str, start: int = 0) -> int:
    frame.budget.spend_on_search(text, part)
    return text.find(part, start)


DEFINITIONS = (
    define(str_),
    define(format_),
    *map(_case_method, (str.lower, str.upper, str.title, str.capitalize, str.casefold)),
    *map(_strip_method, (str.strip, str.lstrip, str.rstrip)),
    *map(_affix_test, (str.startswith, str.endswith)),
    *map(_remove_method, (str.removeprefix, str.removesuffix)),
    # It accepts only 0 to 9, so that int() can read whatever passes.
    _test("isdigit", lambda text: text.isascii() and text.isdigit()),
    *(_test(holds.__name__, holds) for holds in (str.isalpha, str.isalnum, str.isspace, str.islower, str.isupper)),
    _pad_method("pad_left", str.rjust),
    _pad_method("pad_right", str.ljust),
    *(_pad_method(pad.__name__, pad) for pad in (str.rjust, str.ljust, str.center)),
    _method(zfill),
    _method(split, work=12),
    _method(splitlines, work=10),
    _method(join_, work=10),
    _method(replace, work=14),
    _method(find, work=6),
)
