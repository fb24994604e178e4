"""Has Windows sign the robot account in at the console: at boot, and again whenever it signs out."""

from collections.abc import Mapping

import win32api
import win32con
import winerror

from spider_agent.errors import CannotServe
from spider_agent.windows import win32
from spider_agent.windows.errors import os_errors

_WINLOGON = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\Winlogon"
_POLICIES = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Policies\System"
_SECRET = "DefaultPassword"
Values = Mapping[str, str | None]


def present_values() -> dict[str, str | None]:
    """Return the registry values that `turn_off` has to restore."""
    values = {name: _read(_WINLOGON, name) for name in _wanted("")}
    if values["AutoAdminLogon"] == "1":
        raise CannotServe(
            f"Windows already signs {values['DefaultUserName']} in by itself, and can do that for one account only. "
            "Turn that off, or pass --no-auto-logon."
        )
    if any(_read(key, name) for key in (_WINLOGON, _POLICIES) for name in ("LegalNoticeCaption", "LegalNoticeText")):
        raise CannotServe(
            "This machine shows a legal notice before signing in, at which an automatic logon would wait for ever. "
            "Exempt it from that policy, or pass --no-auto-logon."
        )
    return values


def turn_on(account: str, password: str) -> None:
    win32.store_secret(_SECRET, password)
    # A password in the registry would beat the secret, and a count would turn it all off again.
    _write({_SECRET: None, "AutoLogonCount": None} | _wanted(account))


def turn_off(earlier: Values) -> None:
    _write(earlier)
    remove_secret(_SECRET)


def remove_secret(name: str) -> None:
    try:
        win32.store_secret(name, None)
    except FileNotFoundError:
        return


def _wanted(account: str) -> dict[str, str | None]:
    domain, _, name = account.rpartition("\\")
    return {"DefaultDomainName": domain, "DefaultUserName": name, "ForceAutoLogon": "1", "AutoAdminLogon": "1"}


def _read(key: str, name: str) -> str | None:
    with os_errors(winerror.ERROR_FILE_NOT_FOUND):
        opened = win32api.RegOpenKeyEx(
            win32con.HKEY_LOCAL_MACHINE, key, 0, win32con.KEY_READ | win32con.KEY_WOW64_64KEY
        )
        return str(win32api.RegQueryValueEx(opened, name)[0] or "").strip("\0 ")
    return None


@os_errors()
def _write(values: Values) -> None:
    rights = win32con.KEY_SET_VALUE | win32con.KEY_WOW64_64KEY
    key = win32api.RegOpenKeyEx(win32con.HKEY_LOCAL_MACHINE, _WINLOGON, 0, rights)
    for name, value in values.items():
        if value is not None:
            win32api.RegSetValueEx(key, name, 0, win32con.REG_SZ, value)
            continue
        with os_errors(winerror.ERROR_FILE_NOT_FOUND):
            win32api.RegDeleteValue(key, name)
