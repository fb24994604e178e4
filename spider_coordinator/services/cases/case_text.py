"""Writes a case as YAML, with a line for each stand-in."""

from typing import Any, NoReturn

from spider_coordinator.language.serializer import Serializer, content_of_value, indented

_WIDTH = 110


def _nothing_is_carried(*arguments: object) -> NoReturn:
    raise AssertionError("all of a case is new")


_YAML = Serializer(False, 2, 2, _nothing_is_carried, _nothing_is_carried)


def file_text(process_file: str, case: dict[str, Any], comments: list[str]) -> str:
    first, *rest = _entries(case, depth=0)
    item = [*(f"# {' '.join(_printable(comment).split())}" for comment in comments), f"- {first}", *indented(rest, 2)]
    return "\n".join([*_entries({"process": process_file}, depth=0), "cases:", *indented(item, 2), ""])


def _entries(mapping: dict[str, Any], depth: int) -> list[str]:
    lines = []
    for key, value in mapping.items():
        start, inline = f"{_YAML.key(key)}:", _inline(value)
        is_section = depth == 0 and key in ("given", "expect")
        if isinstance(value, dict) and value and (is_section or (len(inline) > _WIDTH and depth < 2)):
            lines += [start, *indented(_entries(value, depth + 1), 2)]
        elif isinstance(value, list) and len(inline) > _WIDTH and isinstance(value[0], dict):
            lines += [start, *(f"  - {_inline(item)}" for item in value)]
        else:
            lines.append(f"{start} {inline}")
    return lines


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_YAML.key(key)}: {_inline(part)}' for key, part in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return _YAML.inline(content_of_value(value), like="")


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)
