"""spider process test"""

import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spider_cli.commands.run import module_option
from spider_cli.errors import Failure
from spider_cli.invocation import Remote, remote_options
from spider_cli.process_files import read_process_file
from spider_cli.terminal import note, print_json, print_problems, print_result, say

if TYPE_CHECKING:
    from spider_cli.process_tests.report import FileReport
    from spider_cli.process_tests.suites import Suites


@click.command("test")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@module_option
@click.option("-k", "--case", "wanted", default="", metavar="TEXT", help="Run only the cases with this in their name.")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write the results as JUnit XML.")
@click.option(
    "--from-run", "run_id", metavar="ID", help="Run nothing, but write a case from this run: to PATH or stdout."
)
@remote_options
async def run_tests(
    remote: Remote,
    paths: tuple[Path, ...],
    modules: tuple[Path, ...],
    wanted: str,
    junit: Path | None,
    run_id: str | None,
    as_json: bool,
) -> int:
    """Run the cases in *.test.yaml files, with stand-ins for activities and time that jumps.

    PATH is a test file, a process file with its test file beside it, or a folder to search; by default the present
    one. No coordinator or agent is needed, except for --from-run. The exit status is 1 if a case fails, and 2 if a
    file has errors.
    """
    if run_id is not None:
        if len(paths) > 1 or modules or wanted or junit:
            raise Failure("--from-run writes one case, and runs none. Give at most one PATH, and no other option.")
        await _write_case(remote, run_id, paths[0] if paths else None, as_json)
        return 0
    from spider_cli.process_tests import report as reporting
    from spider_cli.process_tests.discovery import find_test_files
    from spider_cli.process_tests.suites import Suites
    from spider_cli.settings import load
    from spider_coordinator.model.limits import Limits

    report, limits = reporting.Report(), load(Limits)
    with tempfile.TemporaryDirectory(prefix="spider-", ignore_cleanup_errors=True) as scratch:
        suites = Suites(Path(scratch), limits)
        for path in find_test_files(paths or [Path()], limits):
            report.files.append(file := reporting.FileReport(path))
            await _run_file(suites, file, modules, wanted, is_quiet=as_json)
    if not any(report.counts.values()):
        raise Failure(f"No case has '{wanted}' in its name.")
    if as_json:
        print_json(report.as_json())
    else:
        reporting.print_summary(report)
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(reporting.junit_xml(report))
    return report.exit_status


async def _run_file(
    suites: "Suites", file: "FileReport", modules: tuple[Path, ...], wanted: str, is_quiet: bool
) -> None:
    from spider_cli.process_tests import report as reporting

    try:
        file.suite = suite = await suites.read(read_process_file(file.path), modules)
        if not (cases := [case for case in suite.cases if wanted.casefold() in case.name.casefold()]):
            return
        for case in cases:
            case.expecting_success()
        if not is_quiet:
            say(file.path)
        async for result in suites.play(suite, cases):
            file.results.append(result)
            if not is_quiet:
                reporting.print_result(file.path, result)
        if not is_quiet and (unchecked := reporting.unchecked_note(suite)):
            say(f"  {unchecked}")
    except (Failure, OSError) as error:
        file.error = error if isinstance(error, Failure) else Failure(f"{error.filename}: {error.strerror}.")
        print_problems(file.error.file, file.error.problems)
        note(f"Error: {file.error}")


async def _write_case(remote: Remote, run_id: str, path: Path | None, as_json: bool) -> None:
    from spider_cli.client import part
    from spider_cli.process_tests.recorded import save_case
    from spider_cli.settings import load
    from spider_coordinator.model.limits import Limits

    async with remote.connect() as client:
        recorded = await client.get(f"runs/{part(run_id)}/case")
    for line in recorded["notes"]:
        note(line)
    if path:
        target = save_case(path, recorded, load(Limits))
        text = f"Wrote the case '{recorded['name']}' to {target}. To run it: spider process test {target}"
        print_result(recorded | {"path": str(target)}, as_json, text)
    elif as_json:
        print_json(recorded)
    else:
        sys.stdout.buffer.write(recorded["source"].encode())
