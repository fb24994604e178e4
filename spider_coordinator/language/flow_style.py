"""Entries and items inside brackets: adding and removing them, and putting an indented item into brackets."""

import re
from collections.abc import Collection, Mapping, Sequence

from spider_coordinator.language.document import Entries, Scalar, Written
from spider_coordinator.language.parser import NO_LIMITS, read_document
from spider_coordinator.language.patches import GAP, Patches
from spider_coordinator.language.scalar_styles import Surroundings, says
from spider_coordinator.language.serializer import Excerpt, double_quoted, hanging, is_only_text
from spider_coordinator.language.source_text import Extent, SourceText

_ANCHOR_AND_TAG = re.compile(r"(?:\s*[&!]\S*)*")
_END = "\1"  # marks where the comma belongs; no file can hold one


def join_parts(
    source: SourceText,
    patches: Patches,
    parts: Sequence[Written],
    gone: Collection[int],
    added: Mapping[int, Sequence[Excerpt]],
) -> None:
    """Write what is added ahead of each index, and mend the commas. The caller takes out the parts that are gone."""
    if not gone and not added:
        return
    at_end, last = added.get(len(parts), ()), source.extent(parts[-1])
    last_kept = max((index for index in range(len(parts)) if index not in gone), default=None)
    for index in sorted({*gone, *added, last_kept or 0} - {len(parts)}):
        extent = source.extent(parts[index])
        if index in added:
            _add_ahead(source, patches, extent, added[index])
        needs_comma = index != last_kept or bool(at_end) or last.comma is not None
        if extent.comma is not None and (index in gone or not needs_comma):
            patches.replace(extent.comma, extent.comma + 1, GAP if index in gone else "")
        elif extent.comma is None and needs_comma and index not in gone:
            patches.insert(extent.end, ",")
    if at_end:
        _add_after(source, patches, last, at_end)


def _add_ahead(source: SourceText, patches: Patches, following: Extent, added: Sequence[Excerpt]) -> None:
    at, texts = following.first, [each.text(comma=True) for each in added]
    margin = _margin(source, at)
    if source.starts_line(at):
        patches.insert(at, hanging("\n".join(texts), margin) + "\n" + margin)
    elif any(each.needs_lines for each in added):
        patches.insert(at, hanging("\n".join([GAP, *texts]), margin) + "\n" + margin)
    else:
        patches.insert(at, " ".join([*texts, ""]))


def _add_after(source: SourceText, patches: Patches, last: Extent, added: Sequence[Excerpt]) -> None:
    texts = [each.text(comma=number < len(added) or last.comma is not None) for number, each in enumerate(added, 1)]
    if source.starts_line(last.first) or last.last > last.comment or any(each.needs_lines for each in added):
        patches.insert(last.last, hanging("\n".join(["", *texts]), _margin(source, last.first)))
    else:
        patches.insert(last.last, " ".join(["", *texts]))
    if added[-1].after and source.text[last.last : source.end_of_line(last.last)].strip():
        patches.insert(last.last, "\n" + source.margin(last.first))  # or the comment would take in the bracket


def _margin(source: SourceText, at: int) -> str:
    return source.margin(at) + ("" if source.starts_line(at) else "  ")


def bracketed(lines: list[str], anchors: Collection[str]) -> Excerpt:
    """Return an item of an indented list in flow style, on the same lines and with every comment in its place.

    The lines may have aliases of the `anchors`.
    """
    dash_line = next(index for index, line in enumerate(lines) if line.startswith("-"))
    preamble = f"- [{', '.join(f'&{name} {{}}' for name in anchors)}]\n"
    text = preamble + "\n".join(lines[dash_line:]) + "\n"
    document = read_document(text, "yaml", NO_LIMITS)
    source, patches = SourceText(text, "yaml", document), Patches(text, "\n")
    item = source.parts(document.root)[1]
    end = _bracket(source, patches, item, len(preamble))
    patches.insert(end, _END)
    body, _, after = patches.result(len(preamble)).rpartition(_END)
    if not _is_indented(source, item):
        body = body.replace("\n  ", "\n")  # its first line has lost the dash
    return Excerpt(body.lstrip(), lines[:dash_line], after.rstrip())


def _is_indented(source: SourceText, written: Written) -> bool:
    return not (written.is_alias or isinstance(written.value, Scalar) or source.is_flow(written.value))


def _bracket(source: SourceText, patches: Patches, written: Written, sign: int) -> int:
    """Put the value after the colon or dash at `sign` in flow style, and return where it then ends."""
    tree, (start, end) = written.value, source.value_span(written)
    is_indented = _is_indented(source, written)
    opening = _ANCHOR_AND_TAG.match(source.text, sign + 1)
    takes_dash = is_indented and not written.key and not (opening and opening[0])
    if not written.key and not takes_dash:
        patches.replace(sign, sign + 1, GAP)
    if not is_indented:
        return _quote(source, patches, written) if isinstance(tree, Scalar) and not written.is_alias else end
    opener, closer = "{}" if isinstance(tree, Entries) else "[]"
    if takes_dash:
        patches.replace(sign, sign + 1, opener)
    else:
        patches.insert(opening.end() if opening else start, f" {opener}")
    parts, done = source.parts(tree), start
    for part in parts:
        found = source.sign(":", source.key_span(part)[1]) if part.key else source.sign("-", done)
        if part.key:
            _quote_if_needed(source, patches, part.key, *source.key_span(part))
        end, done = _bracket(source, patches, part, found or done), source.offset(part.end)
        patches.insert(end, "," if part is not parts[-1] else f" {closer}" if takes_dash else closer)
    return end


def _quote(source: SourceText, patches: Patches, written: Written) -> int:
    scalar, (start, end) = written.value, source.value_span(written)
    assert isinstance(scalar, Scalar)
    if header := source.end_of_header(written):
        patches.replace(start, header, double_quoted(scalar.text))
        patches.replace(min(source.end_of_line(header), end), end, "")
        return header
    if start == end:
        patches.insert(end, " ")
    _quote_if_needed(source, patches, scalar, start, end)
    return end


def _quote_if_needed(source: SourceText, patches: Patches, scalar: Scalar, start: int, end: int) -> None:
    """Commas and brackets end a scalar without quotes here, as they do not in indented YAML."""
    typed = source.text[start:end]
    is_doubtful = re.search(r"[,:?\[\]{}]|^-", typed) and is_only_text(scalar.text)
    if is_doubtful and not says(typed, scalar.text, Surroundings(in_flow=True)):
        patches.replace(start, end, double_quoted(scalar.text))
