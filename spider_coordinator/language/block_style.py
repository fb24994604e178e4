"""Entries and items of indented YAML: adding and removing them, with each comment left beside what it is about."""

from collections.abc import Collection, Mapping, Sequence

from spider_coordinator.language.document import Written
from spider_coordinator.language.patches import GAP, Patches
from spider_coordinator.language.serializer import hanging, indented
from spider_coordinator.language.source_text import Region, SourceText


def splice_items(
    source: SourceText,
    patches: Patches,
    regions: Sequence[Region],
    gone: Collection[int],
    added: Mapping[int, Sequence[list[str]]],
) -> None:
    """Take out the items that are gone, with their comments, and write the lines that are added ahead of each index.

    A list that has empty lines between its items still has them afterwards, and gets none above its first.
    """
    gaps = [source.lines_between(each.start, each.first) for each in regions]
    first_kept = next((index for index in range(len(regions)) if index not in gone), None)
    for index, items in added.items():
        neighbour = min(max(index, 1), len(regions) - 1)
        between = "\n" * (1 + gaps[neighbour] if neighbour else 1)
        text = between.join("\n".join(indented(lines, regions[0].indent)) for lines in items)
        if index == first_kept:
            patches.insert(regions[index].first, text + between)
        else:
            patches.insert(regions[index - 1].end, ("\n" if first_kept is None else between) + text)
    for index in gone:
        start, first, end, _ = regions[index]
        if first_kept is not None and index < first_kept and regions[index + 1].start == end:
            patches.replace(first, regions[index + 1].first, "")
        else:
            patches.replace(start, end, "")


def splice_entries(
    source: SourceText,
    patches: Patches,
    parts: Sequence[Written],
    gone: Collection[int],
    added: Mapping[int, Sequence[str]],
) -> None:
    """Take out the entries that are gone, but not their comments, and write those added ahead of each index."""
    indent = len(source.before(source.key_span(parts[0])[0]))
    margin, last = " " * indent, len(parts) - 1
    texts = {index: hanging("\n".join(entries), margin) for index, entries in added.items()}
    for index in sorted(gone):
        start, end = source.key_span(parts[index])[0], source.offset(parts[index].end)
        following = source.key_span(parts[index + 1])[0] if index < last else end
        if index == last and len(parts) in texts:
            patches.replace(start, end, comment_lines(source, parts[index]) + texts.pop(len(parts)))
        elif not source.starts_line(start) and following > end and not source.text[end:following].strip():
            patches.replace(start, following, comment_lines(source, parts[index]))  # the next moves up to the dash
        else:
            patches.replace(start, end, comment_lines(source, parts[index]) + GAP)
    for index, text in texts.items():
        if index == len(parts):
            patches.insert(source.with_comments_below(parts[-1], indent), f"\n{margin}{text}")
        else:
            patches.insert(source.with_comments_above(source.key_span(parts[index])[0], indent), f"{text}\n{margin}")


def comment_lines(source: SourceText, written: Written, without_items: bool = False) -> str:
    """Return the comments inside an entry or item that is taken out, as lines to stand in its place."""
    comments = source.comments_in(written, without_items)
    margin = " " * len(source.before(source.key_span(written)[0])) if comments else ""
    return "".join(f"{comment}\n{margin}" for comment in comments)
