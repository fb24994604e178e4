"""Lints and type-checks the console's scripts, with tools from npm. `--format` formats the designer and diagram."""

import shutil
import subprocess
import sys

from _environment import ROOT

CHECKS = ("biome ci --error-on-warnings", "tsc")
FORMATTERS = ("biome check --write",)


def main(arguments: list[str]) -> int:
    if arguments not in ([], ["--format"]):
        sys.exit(__doc__)
    npm = shutil.which("npm") or sys.exit("Checking the scripts needs Node.js, with npm.")
    if subprocess.run([npm, "install", "--no-audit", "--no-fund"], cwd=ROOT, check=False).returncode:
        sys.exit("The set-up failed; the lines above say why.")
    failed = []
    for command in FORMATTERS if arguments else CHECKS:
        print(f"$ {command}", flush=True)
        if subprocess.run([npm, "exec", "--no", "--", *command.split()], cwd=ROOT, check=False).returncode:
            failed.append(command)
    if failed:
        print(f"Failed: {'; '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
