"""Finds the files of processes by their names, in the folder of a file that calls or starts them."""

from contextlib import suppress
from pathlib import Path

from spider_cli.errors import Failure
from spider_cli.process_files import ProcessSource, read_process_file
from spider_coordinator.language.check import outline, sound_outline
from spider_coordinator.language.plan import Plan, StartRunStep
from spider_coordinator.model.limits import Limits

TEST_SUFFIXES = (".test.yaml", ".test.yml")


def is_test_file(path: Path) -> bool:
    return path.name.lower().endswith(TEST_SUFFIXES)


def files_of(folder: Path, name: str, limits: Limits) -> list[ProcessSource]:
    """Return the files in the folder that hold this process. If some are named after it, those alone count."""
    found = []
    for path in sorted(folder.glob("*")):
        if path.suffix.lower() in (".yaml", ".yml", ".json") and path.is_file() and not is_test_file(path):
            with suppress(Failure, OSError):  # Other files may be anything.
                source = read_process_file(path)
                plan = outline(source.text, source.format, limits) if name in source.text else None
                if plan and plan.name == name and plan.top:
                    found.append(source)
    return [each for each in found if each.path.stem == name] or found


def started_by(plan: Plan) -> set[str]:
    """Return the names of the processes that it calls or starts."""
    return {node.step.process.text for node in plan.nodes.values() if isinstance(node.step, StartRunStep)}


def started_beside(source: ProcessSource, limits: Limits) -> list[tuple[ProcessSource, Plan]]:
    """Return what the file calls or starts, also through others. One that is in two files, or broken, is left out."""
    main = outline(source.text, source.format, limits)
    if main is None:
        return []
    found, unread, looked_for = [], [main], {main.name}
    while unread:
        for name in sorted(started_by(unread.pop()) - looked_for):
            looked_for.add(name)
            files = files_of(source.path.parent, name, limits)
            if len(files) == 1 and (plan := sound_outline(files[0].text, files[0].format, limits)):
                found.append((files[0], plan))
                unread.append(plan)
    return found
