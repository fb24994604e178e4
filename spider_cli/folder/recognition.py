"""Tells a process file or a module from the other files of a checkout, even if it is broken."""

import json
import re
import zipfile
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

import yaml

from spider_coordinator.language.document import Entries, Items, Scalar, Tree, Unreadable
from spider_coordinator.language.nodes import NODE_KINDS
from spider_coordinator.language.parser import read_document
from spider_coordinator.language.resource_file import SECTIONS
from spider_coordinator.model.limits import Limits
from spider_sdk.contracts.manifest import ENTRY_POINT_GROUP
from spider_sdk.contracts.suggestions import near_miss

_LIMITS = Limits.model_construct()
# These find a process's keys in a text that cannot be parsed.
_SIGNS = re.compile(
    r"""^["']?(process|nodes)["']?\s*:|"process"\s*:\s*"|\bactivity["']?\s*:\s*["']?[\w.-]+/[\w.-]+@""", re.M | re.I
)


class Sort(Enum):
    PROCESS = auto()
    RESOURCES = auto()
    OTHER = auto()
    UNREADABLE = auto()  # Nothing shows what it was meant to be.


def sort_of(path: Path) -> Sort:
    """`path` is a YAML or JSON file."""
    unreadable = Sort.PROCESS if path.stem.lower().rpartition(".")[2] == "process" else Sort.UNREADABLE
    with path.open("rb") as file:
        data = file.read(_LIMITS.process_bytes + 1)
    text, is_json = data.decode(json.detect_encoding(data), "replace"), path.suffix.lower() == ".json"
    try:
        root = read_document(text, "json" if is_json else "yaml", _LIMITS).root
    except Unreadable:
        if _SIGNS.search(text):
            return Sort.PROCESS
        is_cut = len(data) > _LIMITS.process_bytes
        return Sort.OTHER if is_cut or (not is_json and _is_others_yaml(text)) else unreadable
    if _is_process(root):
        return Sort.PROCESS
    if path.stem.lower() == "resources" and isinstance(root, Entries) and root.values.keys() & SECTIONS.values():
        return Sort.RESOURCES
    return unreadable if isinstance(root, Scalar) else Sort.OTHER


def _is_process(root: Tree) -> bool:
    if isinstance(root, Items):  # as when somebody starts the file with a dash
        return any(isinstance(each, Entries) and {"process", "nodes"} <= each.values.keys() for each in root.items)
    if not isinstance(root, Entries):
        return False
    values = {key.lower(): tree for key, tree in root.values.items()}
    nodes = values.get(near_miss("nodes", values) or "")
    if isinstance(values.get("process"), Scalar) or (nodes and near_miss("process", values)):
        return True
    listed = nodes.items if isinstance(nodes, Items) else []
    return any(isinstance(node, Entries) and node.values.keys() & NODE_KINDS.keys() for node in listed)


def _is_others_yaml(text: str) -> bool:
    """Whether it is valid, with what only other tools allow, such as tags or several documents."""
    with suppress(yaml.YAMLError):
        return sum(isinstance(event, yaml.CollectionStartEvent) for event in yaml.parse(text, yaml.CSafeLoader)) > 0
    return False


def is_module_project(folder: Path) -> bool:
    files = (folder / name for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    return any(each.is_file() and ENTRY_POINT_GROUP.encode() in each.read_bytes() for each in files)


def is_module_wheel(path: Path) -> bool:
    """A damaged wheel counts, so that it is reported. A library's does not."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        names = (name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", name))
        return any(ENTRY_POINT_GROUP.encode() in archive.read(name) for name in names)
    return True
