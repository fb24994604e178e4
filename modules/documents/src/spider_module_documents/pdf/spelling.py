"""Spells text as a person would type it to search for it."""

import re
import unicodedata

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LIGATURES = re.compile("[\u0132\u0133\u2f00-\u2fd5\ufb00-\ufdff\ufe70-\ufefc]")  # and other forms of ordinary letters
_SPACES = re.compile("[\t\u00a0\u2000-\u200a\u202f]")
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ufffe\uffff]")
_WITHIN_WORD = re.compile(r"(?<=[^\W\d])\u00ad\n?(?=[^\W\d])")
# These see a letter for each character: Left to right, Right to left, Digit, Sign in a number, or a space.
_FORWARD_RUN = re.compile(r"L(?:[^R]*[LD])?|D+(?:SD+)*")
_TURNED_BRACKETS = re.compile(r"\)([^()]*)\(")
_BACKWARD_RUN = re.compile(r"R(?:[^L]*R)?")


def searchable(text: str) -> str:
    # A font with a faulty map gives NULs and halves of surrogate pairs, which no variable can hold.
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    text = _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = unicodedata.normalize("NFC", _SPACES.sub(" ", _UNSEEN.sub("", text)))
    # Some fonts call every hyphen a soft one, as in a date.
    return re.sub("[\u00ad\u2010\u2011]", "-", _WITHIN_WORD.sub("", text))


def is_right_to_left(text: str) -> bool:
    """Whether some of it is."""
    return _RIGHT_TO_LEFT.search(text) is not None


def starts_at_right(text: str) -> bool:
    """Whether a line is read from its right end: by the letters at both ends, else a label at the left, else most."""
    if not is_right_to_left(text):
        return False
    kinds = [kind for kind in map(_kind, text) if kind in "LR"] or ["L"]
    if kinds[0] == kinds[-1]:
        return kinds[0] == "R"
    return not re.match(r"[A-Za-z ]+: ", text) and kinds.count("R") >= kinds.count("L")


def in_reading_order(text: str) -> str:
    """From the order on the page, left to right."""
    if not is_right_to_left(text):
        return text
    letters: list[str] = []
    for character in text:
        if letters and unicodedata.combining(character):
            letters[-1] += character
        else:
            letters.append(character)
    kinds = "".join(_kind(letter[0]) for letter in letters)
    runs = [(0, len(kinds))] if starts_at_right(text) else [each.span() for each in _BACKWARD_RUN.finditer(kinds)]
    for start, end in runs:
        for forward in _FORWARD_RUN.finditer(kinds, start, end):
            letters[forward.start() : forward.end()] = reversed(letters[forward.start() : forward.end()])
        letters[start:end] = reversed(letters[start:end])
    text = "".join(letters)
    # Files differ in whether a bracket stands for its shape or for its meaning.
    return _TURNED_BRACKETS.sub(r"(\1)", text) if 0 <= text.find(")") < text.find("(") else text


def _kind(character: str) -> str:
    if character in ".,:/-":
        return "S"
    return {"L": "L", "R": "R", "AL": "R", "EN": "D", "AN": "D", "ET": "D"}.get(
        unicodedata.bidirectional(character), " "
    )
