"""Who may use a service's folders, in SDDL."""

from pathlib import Path

from spider_agent.windows import win32

NETWORK_SERVICE = "NS"
# Whether the contents inherit it, and the rights.
LIST, READ, CHANGE = ";0x1200a9", "OICI;0x1200a9", "OICI;0x1301bf"


def allow_only(folder: Path, sid: str, rights: str) -> None:
    """Give access to the folder only to this account, the system and administrators."""
    win32.set_access(folder, f"(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;{rights};;;{sid})")
