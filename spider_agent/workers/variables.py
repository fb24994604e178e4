"""The environment variables that a worker gets. The agent's others may hold credentials."""

import os
import sys
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from spider_agent.browsers import find_browsers, variable_of

_ALLOWED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TZ", "TMPDIR", "TEMP", "TMP", "LD_LIBRARY_PATH"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_*", "PLAYWRIGHT_BROWSERS_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "OS", "COMPUTERNAME", "NUMBER_OF_PROCESSORS"),
    *("USERNAME", "USERDOMAIN", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PUBLIC"),
    *("PROGRAMDATA", "PROGRAMFILES*", "PROGRAMW6432", "COMMONPROGRAM*", "ALLUSERSPROFILE", "PROCESSOR_*"),
)


def worker_variables(
    python: Path, more: Iterable[str], trust: Mapping[str, str], account: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return a worker's variables. `trust` overrides those of the robot's `account`, which override the agent's."""
    known = dict(os.environ) | {name.upper(): value for name, value in (account or {}).items()}
    patterns = [*_ALLOWED, *(pattern.upper() for pattern in more)]
    if python == Path(sys.executable):  # the module is installed beside the agent, and found as the agent found it
        patterns += ["PYTHONPATH", "PYTHONUSERBASE"]
    variables = {
        name: value
        for name, value in known.items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in patterns) and not name.upper().startswith("SPIDER_")
    }
    variables |= trust
    variables |= {variable_of(engine): str(program) for engine, program in find_browsers().items()}
    return variables | {"PATH": os.pathsep.join([str(python.parent), variables.get("PATH", os.defpath)])}
