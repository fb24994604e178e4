"""Texts that spell numbers."""

import re
from decimal import Decimal

from .budget import Budget

# No group is possessive, here or elsewhere: before Python 3.11.5 one that fails halfway keeps what it has consumed.
PLAIN = re.compile(r"[-+]?+(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?+[0-9]{1,4}+)?")
_ONLY_DIGITS_AND_MARKS = re.compile(r"\s*+[-+]?+[.0-9][0-9.,'\s]*+(?:[eE][-+]?+[0-9]++\s*+)?")
# The first matches 1,234.50, 12,34,567 and 1'234.50. The second matches 12,50, 1.234,50 and 1 234,50.
_WITH_POINT = re.compile(r"[-+]?+[1-9][0-9]{0,2}+(?:(?:[,'\s][0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]++)?")
_WITH_COMMA = re.compile(r"[-+]?+(?:[0-9]++|[1-9][0-9]{0,2}+(?:[.'\s][0-9]{3})+),[0-9]++")
_LONGEST_GROUPED = 200


def number_in(budget: Budget, text: str) -> Decimal | None:
    """Return the number that a reader would take the text for, if any. Where its marks leave doubt, the likelier."""
    budget.spend(3 + len(text) // 32)
    if not _ONLY_DIGITS_AND_MARKS.fullmatch(text):
        return None
    budget.spend(6 + len(text) // 4, 128 + len(text))
    text = text.strip()
    if PLAIN.fullmatch(text):
        return Decimal(text)
    if len(text) > _LONGEST_GROUPED:
        return None
    budget.spend(20 + len(text))
    if _WITH_POINT.fullmatch(text):
        return Decimal(re.sub(r"[,'\s]", "", text))
    if _WITH_COMMA.fullmatch(text):
        return Decimal(re.sub(r"[.'\s]", "", text).replace(",", "."))
    return None


def loses_digits(spelling: str) -> bool:
    """Tell whether a plain number that is spelt so, with a point or an exponent, would come out as another."""
    if len(spelling) < 16 and "e" not in spelling.lower():
        return False
    if not PLAIN.fullmatch(spelling):
        return True
    number, wanted = float(spelling), Decimal(spelling)
    # Some programs write more digits than they need to, as 0.10000000000000001 for 0.1.
    return wanted not in (Decimal(repr(number)), Decimal(f"{number:.{len(wanted.as_tuple().digits) - 1}e}"))
