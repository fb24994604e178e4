"""Arranges a page's lines as text."""

from statistics import median

from spider_module_documents.pdf.boxes import Box
from spider_module_documents.pdf.spelling import in_reading_order, searchable, starts_at_right
from spider_module_documents.pdf.words import Line, Word

_MOST_COLUMNS, _MOST_EMPTY_LINES = 1000, 50


def place(added: Word, turn: int, lines: list[Line], is_mark: bool) -> None:
    """Puts a field's or an annotation's text beside its label, or else on a line below the text above it.

    A label is to the left by preference, but that of a check box is on either side.
    """
    box = added.box
    boxes = {index: line.box for index, line in enumerate(lines) if line.turn == turn}

    def distance(index: int) -> float:
        return boxes[index].distance_across(box) + abs(boxes[index].top - box.top)

    if level := [index for index, each in boxes.items() if each.is_level_with(box)]:
        words = lines[
            min(level, key=lambda index: (not is_mark and boxes[index].left > box.left, distance(index)))
        ].words
        before = [index for index, word in enumerate(words) if word.box.left < box.centre]
        words.insert(max(before, default=-1) + 1, added)
    else:
        above = [index for index, each in boxes.items() if each.level > box.level]
        lines.insert(min(above, key=distance, default=-1) + 1, Line([added], turn))


def flowing(lines: list[Line]) -> str:
    """In the order in which they are drawn, which keeps the columns of an article apart."""
    texts = []
    for line in lines:
        phrases = [phrase.text for phrase in _phrases(line)]
        texts.append(
            " ".join(reversed(phrases) if starts_at_right(" ".join(word.text for word in line.words)) else phrases)
        )
    return "\n".join(texts)


def aligned(lines: list[Line], turn: int) -> str:
    """Each phrase at its place on the page. Lines that run in another direction come last."""
    rows: list[tuple[Box, list[Word]]] = []
    upright = [(line.box, _phrases(line)) for line in lines if line.turn == turn]
    for box, phrases in sorted(upright, key=lambda each: -each[0].level):
        if rows and rows[-1][0].level - box.level <= min(box.height, rows[-1][0].height) / 2:
            rows[-1][1].extend(phrases)
        else:
            rows.append((box, phrases))
    words = [word for line in lines if line.turn == turn for word in line.words]
    margin = min((word.box.left for word in words), default=0)
    step = median([word.box.width / len(word.text) for word in words if not word.is_added] or [6]) or 6
    texts: list[str] = []
    for index, (box, phrases) in enumerate(rows):
        gap = rows[index - 1][0].bottom - box.top if index else 0
        texts += [""] * min(int(gap / max(box.height, 1) + 0.25), _MOST_EMPTY_LINES)
        texts += _row(phrases, margin, step)
    return "\n".join([*texts, flowing([line for line in lines if line.turn != turn])])


def _row(phrases: list[Word], margin: float, step: float) -> list[str]:
    """More than one line, if a field has more."""
    texts: list[str] = []
    for phrase in sorted(phrases, key=lambda each: each.box.left):
        column = min(round((phrase.box.left - margin) / step), _MOST_COLUMNS)
        for index, part in enumerate(searchable(phrase.text).split("\n")):
            texts += [""] * (index + 1 - len(texts))
            texts[index] = (f"{texts[index]} " if texts[index] else "").ljust(column) + part
    return texts


def _phrases(line: Line) -> list[Word]:
    """Its words, joined wherever no more than a space is between them, and spelt in reading order."""
    groups: list[list[Word]] = []
    for word in line.words:
        last = groups[-1][-1] if groups else None
        if last and not (last.is_added or word.is_added) and last.box.distance_across(word.box) < word.box.height * 0.7:
            groups[-1].append(word)
        else:
            groups.append([word])
    return [
        group[0]
        if group[0].is_added
        else Word(in_reading_order(" ".join(word.text for word in group)), Box.around(word.box for word in group))
        for group in groups
    ]
