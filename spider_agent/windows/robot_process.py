"""A worker under another account, which asyncio cannot start.

No handle is inherited across sessions, so the worker opens its three pipes by name, in `keeper.py`.
"""

import asyncio
import secrets
import subprocess
from asyncio import windows_utils
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pywintypes
import win32con
import win32event
import win32file
import win32pipe
import win32process
import win32security

from spider_agent.windows.job_object import JobObject

_FIRST_INSTANCE, _NOT_REMOTE = 0x80000, 0x8
_CONNECTED_ALREADY = 535
_START_SECONDS = 120
_FLAGS = win32con.CREATE_SUSPENDED | win32con.CREATE_NO_WINDOW | win32con.CREATE_UNICODE_ENVIRONMENT


class _Output(asyncio.Protocol):
    def __init__(self, protocol: asyncio.SubprocessProtocol, number: int) -> None:
        self._protocol, self._number = protocol, number
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self._protocol.pipe_data_received(self._number, data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


class RobotProcess(asyncio.SubprocessTransport):
    def __init__(
        self, protocol: asyncio.SubprocessProtocol, job: JobObject, held: ExitStack, pipes_variable: str
    ) -> None:
        """`held` is closed when the process is gone. The variable `pipes_variable` tells it the name of its pipes."""
        super().__init__()
        self._protocol, self._job, self._held = protocol, job, held
        self._pipes_variable = pipes_variable
        self._pipes: list[asyncio.BaseTransport] = []
        self._status: int | None = None

    async def start(
        self, token: Any, sid: str, desktop: str, command: Sequence[str | Path], folder: Path, variables: dict[str, str]
    ) -> None:
        loop, name = asyncio.get_running_loop(), rf"\\.\pipe\spider-{secrets.token_hex(16)}-"
        outputs = [_Output(self._protocol, number) for number in (1, 2)]
        startup = win32process.STARTUPINFO()
        startup.lpDesktop = desktop
        try:
            pipes = [_make_pipe(f"{name}{number}", sid) for number in range(3)]
            process, _, pid, _ = win32process.CreateProcessAsUser(
                *(token, None, subprocess.list2cmdline(command), None, None, False, _FLAGS),
                *(variables | {self._pipes_variable: name}, str(folder), startup),
            )
            self._job.adopt(pid)
            await asyncio.to_thread(_await_opening, pipes, process)
            handles = [windows_utils.PipeHandle(pipe.Detach()) for pipe in pipes]  # type: ignore[attr-defined, unused-ignore]
            self._pipes.append((await loop.connect_write_pipe(asyncio.Protocol, handles[0]))[0])
            self._protocol.connection_made(self)
            for output, handle in zip(outputs, handles[1:], strict=True):
                self._pipes.append((await loop.connect_read_pipe(partial(_same, output), handle))[0])
        except BaseException:
            await self._job.end()
            self.close()
            self._held.close()
            raise
        self._watcher = loop.create_task(self._watch(process, outputs))

    def get_pipe_transport(self, fd: int) -> asyncio.BaseTransport:
        return self._pipes[fd]

    def get_returncode(self) -> int | None:
        return self._status

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()

    async def _watch(self, process: Any, outputs: list[_Output]) -> None:
        while win32event.WaitForSingleObject(process, 0) == win32event.WAIT_TIMEOUT:
            await asyncio.sleep(0.1)  # a thread that waited would be lost to the loop for the worker's whole life
        self._status = win32process.GetExitCodeProcess(process) & 0xFFFFFFFF
        self._protocol.process_exited()
        await self._job.end()
        with suppress(OSError):
            self._held.close()
        for output in outputs:
            await output.closed.wait()
        self._protocol.connection_lost(None)


def _same(output: _Output) -> _Output:
    return output


def _make_pipe(name: str, sid: str) -> Any:
    security = pywintypes.SECURITY_ATTRIBUTES()
    security.bInheritHandle = False
    security.SECURITY_DESCRIPTOR = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        f"D:(A;;GA;;;SY)(A;;GRGW;;;{sid})", 1
    )
    # The pipe is duplex, since asyncio reads from a pipe that it writes to, to learn when it is closed.
    mode = win32pipe.PIPE_ACCESS_DUPLEX | win32file.FILE_FLAG_OVERLAPPED | _FIRST_INSTANCE
    return win32pipe.CreateNamedPipe(name, mode, _NOT_REMOTE, 1, 1 << 16, 1 << 16, 0, security)


def _await_opening(pipes: list[Any], process: Any) -> None:
    for pipe in pipes:
        opening = pywintypes.OVERLAPPED()
        opening.hEvent = win32event.CreateEvent(None, True, False, None)
        if win32pipe.ConnectNamedPipe(pipe, opening) in (0, _CONNECTED_ALREADY):
            continue
        ended = win32event.WaitForMultipleObjects([opening.hEvent, process], False, _START_SECONDS * 1000)
        if ended != win32event.WAIT_OBJECT_0:
            win32file.CancelIo(pipe)
            win32event.WaitForSingleObject(opening.hEvent, win32event.INFINITE)  # until then Windows may write to it
            status = win32process.GetExitCodeProcess(process) & 0xFFFFFFFF
            how = f"took over {_START_SECONDS} s" if ended == win32event.WAIT_TIMEOUT else f"ended with {status:#x}"
            raise OSError(
                f"Python did not start under the robot account: it {how}. The account must be able to read Python's "
                "folder and Spider's."
            )
