"""Spider's last release, built from git history and installed under build/. The benchmarks use it too."""

import hashlib
import importlib.metadata
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

COMMIT = "95331db"
_ROOT = Path(__file__).resolve().parents[2]


class CannotBuild(Exception):
    pass


@dataclass(frozen=True)
class Release:
    folder: Path

    @property
    def source(self) -> Path:
        return self.folder / "source"

    @property
    def python(self) -> Path:
        return self.folder / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

    @property
    def command(self) -> list[str]:
        """Without -I, Python would find today's packages in the working folder."""
        return [str(self.python), "-I", "-X", "utf8", "-m", "spider_cli"]


def last_release() -> Release:
    """Its libraries have the versions that are installed here, so that only Spider differs."""
    release, pins = Release(_ROOT / "build/last-release"), _installed_libraries()
    wanted = hashlib.sha256(f"{COMMIT} {release.folder} {sys.version} {pins}".encode()).hexdigest()
    stamp = release.folder / "complete"
    release.folder.parent.mkdir(exist_ok=True)
    with FileLock(release.folder.with_suffix(".lock")):
        if not (stamp.exists() and stamp.read_text() == wanted):
            shutil.rmtree(release.folder, ignore_errors=True)
            release.folder.mkdir()
            _check_out(release)
            _install(release, pins)
            stamp.write_text(wanted)
    return release


def _installed_libraries() -> str:
    found = {f"{each.name}=={each.version}" for each in importlib.metadata.distributions()}
    return "\n".join(sorted(pin for pin in found if not pin.startswith("spider-")))


def _check_out(release: Release) -> None:
    archive = release.folder / "source.zip"
    advice = (
        f"The last release is built from commit {COMMIT}, which git cannot read here. "
        "Use a clone with its whole history; `git fetch --unshallow` completes a shallow one."
    )
    _run(advice, "git", "archive", "-0", "--output", archive, COMMIT)
    with zipfile.ZipFile(archive) as files:
        files.extractall(release.source)
    archive.unlink()


def _install(release: Release, pins: str) -> None:
    advice, uv = f"The last release, {COMMIT}, could not be installed.", (sys.executable, "-m", "uv", "--quiet")
    (constraints := release.folder / "constraints.txt").write_text(pins)
    _run(advice, *uv, "build", "--wheel", "--python", sys.executable, "--out-dir", release.folder, release.source)
    (wheel,) = release.folder.glob("*.whl")
    _run(advice, *uv, "venv", "--no-project", "--python", sys.executable, release.folder / "venv")
    _run(advice, *uv, "pip", "install", "--python", release.python, "--constraint", constraints, f"{wheel}[postgres]")


def _run(advice: str, *command: str | Path) -> None:
    try:
        finished = subprocess.run(command, cwd=_ROOT, capture_output=True, text=True, check=False)
    except OSError as error:
        raise CannotBuild(f"{advice}\n{error}") from None
    if finished.returncode:
        raise CannotBuild(f"{advice}\n{finished.stderr.strip()}")
