"""Names the columns by the header."""

from collections import Counter

from spider_module_documents.tables.grid import Grid, Row, as_text, column_letter


def column_names(grid: Grid, index: int | None, used: set[int]) -> dict[str, int]:
    """The position of each column that has a name or, being in `used`, data. `index` is the header's."""
    labels: dict[int, str] = {}
    if index is not None:
        header = grid.rows[index]
        labels = _labels(grid, header, used)
        if index and grid.rows[index - 1].end == header.number and grid.rows[index - 1].width > 1:
            labels = _with_groups(labels, _labels(grid, grid.rows[index - 1], used), used)
    names: dict[str, int] = {}
    taken, repeats = set(labels.values()), Counter[str]()
    for position in sorted(used | labels.keys()):
        name = label = labels.get(position) or f"column_{column_letter(position)}"
        while name in names or (name in taken and name != labels.get(position)):
            repeats[label] += 1
            name = f"{label}_{repeats[label] + 1}"
        names[name] = position
    return names


def _labels(grid: Grid, row: Row, used: set[int]) -> dict[int, str]:
    labels = {at: " ".join(as_text(cell).split()) for at, cell in row.filled.items()}
    for at, label in list(labels.items()):
        if (row.number, at) in grid.spans:
            covered = [each for each in range(at, grid.spans[row.number, at] + 1) if each in used] or [at]
            del labels[at]
            labels.update(dict.fromkeys(covered, label))
    return labels


def _with_groups(labels: dict[int, str], upper: dict[int, str], used: set[int]) -> dict[int, str]:
    """The row above names what the header leaves open, and tells its equal names apart: `Q1 Price`, `Q2 Price`."""
    counts, group, names = Counter(labels.values()), None, {}
    for at in sorted(used | labels.keys()):
        group, label = upper.get(at, group), labels.get(at)
        if label:
            names[at] = f"{group} {label}" if counts[label] > 1 and group not in (None, label) else label
        elif at in upper:
            names[at] = upper[at]
    return names
