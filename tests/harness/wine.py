"""Windows CPython under Wine, with this checkout's Spider installed in a virtual environment."""

import os
import shutil
import subprocess
import sys

import psutil

from tests.harness.commands import ROOT, spider

MADE = ROOT / ".wine"
HOME = "Program Files/Spider é"
PYTHON = "C:\\" + f"{HOME}/Scripts/python.exe".replace("/", "\\")


def seen_from_windows(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A prefix of its own, so that no service or registry value outlasts the tests."""

    def __init__(self, folder):
        assert (MADE / "drive_c/Python/complete").exists(), "These tests need Wine. Run scripts/wine/setup.sh"
        self.c, large = folder / "drive_c", ("windows", "Python")
        shutil.copytree(MADE, folder, symlinks=True, ignore=lambda *_: large, dirs_exist_ok=True)
        for name in large:
            (self.c / name).symlink_to(MADE / "drive_c" / name)
        self.env = {"WINEPREFIX": str(folder), "WINEDEBUG": "-all", "DISPLAY": "", "LC_ALL": "C.UTF-8"}
        # Wine would ask its mount manager, another process, for a volume's serial number at each `stat`.
        self.env["WINEDLLOVERRIDES"] = "mscoree,mshtml=;winemenubuilder.exe,winedbg.exe,mountmgr.sys=d"
        self.env["PYTHONDONTWRITEBYTECODE"] = ""  # or each pytest that a test starts would rewrite Spider's asserts
        self.boot()
        self._quietly(
            "wine", "C:\\Python\\python.exe", "-m", "venv", "--without-pip", "--system-site-packages", f"C:/{HOME}"
        )
        self.packages = self.c / HOME / "Lib/site-packages"
        install = ["-m", "uv", "pip", "install", "-q", "--no-deps", "--link-mode=copy", "--target", self.packages, ROOT]
        subprocess.run([sys.executable, *install, "--reinstall", "--compile-bytecode"], check=True)

    def boot(self):
        # Wine's own processes first, or they would inherit the pipes of a command and keep them open.
        self._quietly("wineserver", "-p")
        self._quietly("wineboot")

    def spider(self, *arguments, env=None, **options):
        """With none of the tests' own Spider variables, whose paths are not Windows's."""
        cleared = [word for name in os.environ if name.startswith(("SPIDER_", "XDG_DATA")) for word in ("-u", name)]
        command = ["env", *cleared, "wine", PYTHON, "-P", "-m", "spider_cli"]
        return spider(*arguments, command=command, env=self.env | (env or {}), **options)

    def run(self, *command, **options):
        return spider(command=["wine", *command], env=self.env, **options)

    def service(self, name):
        """Its state, or None if there is no such service."""
        said = self.run("sc", "query", name, status=None).stdout
        return next((state for state in ("RUNNING", "STOP_PENDING", "STOPPED", "START_PENDING") if state in said), None)

    def processes(self, word):
        """Those of this prefix with the word in their command line, as Linux sees them."""
        return [
            each
            for each in psutil.process_iter(["cmdline", "environ"])
            if word in " ".join(each.info["cmdline"] or ())
            and (each.info["environ"] or {}).get("WINEPREFIX") == self.env["WINEPREFIX"]
        ]

    def close(self):
        self._quietly("wineserver", "-k")
        self._quietly("wineserver", "-w")

    def _quietly(self, *command):
        nothing = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=os.environ | self.env, timeout=200, check=True, **nothing)
