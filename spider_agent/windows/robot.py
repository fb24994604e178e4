"""The robot account, as which all of an agent's workers run: in its session, or without one while it is signed out."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import win32profile

from spider_agent.errors import CannotServe
from spider_agent.windows import access, win32
from spider_agent.windows.errors import os_errors
from spider_agent.windows.job_object import JobObject
from spider_agent.windows.robot_process import RobotProcess
from spider_sdk.contracts.wire import Session

log = logging.getLogger("spider.agent")


def secret_of(folder: Path) -> str:
    """Return the name under which an agent's password is kept. With `L$`, other machines cannot read it."""
    return f"L$spider-robot-{hashlib.sha256(str(folder).casefold().encode()).hexdigest()[:16]}"


class Robot:
    def __init__(self, account: str, data: Path, work: Path) -> None:
        self._secret = secret_of(data)
        self._session: Session | None = None
        self._failing = False
        try:
            self._account, self._sid = win32.look_up(account)
            access.allow_only(work, self._sid, access.CHANGE)
        except OSError as error:
            raise CannotServe(f"The robot account {account} cannot be used: {error.strerror}.") from None

    @property
    def session(self) -> int | None:
        return self._session.session if self._session else None

    def has_desktop(self) -> bool:
        """A disconnected session has no screen."""
        return self._session is not None and self._session.state == "Active"

    def look(self) -> None:
        """Find out whether it is signed in."""
        try:
            sessions, self._failing = win32.sessions(), False
        except OSError as error:
            if not self._failing:  # This happens at boot, until Remote Desktop Services has started.
                log.warning("Windows does not say who is signed in: %s.", error.strerror)
            sessions, self._failing = [], True
        own = [each for each in sessions if each.account.casefold() == self._account.casefold()]
        self._session = max(own, key=lambda each: (each.state == "Active", each.session), default=None)

    async def start(
        self,
        protocol: asyncio.SubprocessProtocol,
        job: JobObject,
        command: Sequence[str | Path],
        folder: Path,
        variables: Callable[[dict[str, str]], dict[str, str]],
        pipes_variable: str,
    ) -> None:
        """Start a worker as the robot. `variables` turns the account's environment variables into the worker's."""
        session = self.session
        with ExitStack() as held, os_errors():
            if session is None:
                token = await asyncio.to_thread(self._log_on)
                profile = await asyncio.to_thread(win32.load_profile, token, self._account)
                held.callback(win32.unload_profile, token, profile)
            else:
                token = win32.session_token(session)
            own = variables(win32profile.CreateEnvironmentBlock(token, False))
            # Given no name, Windows makes a desktop that nobody sees.
            desktop = "" if session is None else "winsta0\\default"
            process = RobotProcess(protocol, job, held.pop_all(), pipes_variable)
            await process.start(token, self._sid, desktop, command, folder, own)

    def _log_on(self) -> object:
        try:
            return win32.log_on(self._account, win32.read_secret(self._secret))
        except OSError as error:
            raise OSError(
                f"The robot account {self._account} cannot log on: {error.strerror}. If its password has changed, "
                "uninstall the agent and install it again."
            ) from None
