"""An event loop on a thread of its own, on which synchronous code has coroutines run."""

import asyncio
import concurrent.futures
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

from spider_client.errors import SpiderError

P = ParamSpec("P")
T = TypeVar("T")
_TIDY_SECONDS = 2
_SIGNAL_SECONDS = 0.5  # On Windows, Ctrl-C does not end a wait for a lock.
CleanUp = Callable[[], Awaitable[None]]


class LoopThread:
    """It starts with the first call. It ends when it is closed, when nothing refers to it, or with the program."""

    def __init__(self, clean_up: CleanUp) -> None:
        self._clean_up, self._lock = clean_up, threading.Lock()
        self._workers: dict[int, _Worker] = {}  # By process, since a forked one has none of its parent's threads.
        weakref.finalize(self, _stop_if_idle, self._workers)

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        ended = threading.Event()
        with self._lock:
            if os.getpid() not in self._workers:
                self._workers[os.getpid()] = _Worker(self._clean_up)
            future = self._workers[os.getpid()].submit(work, ended)
        try:
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(_SIGNAL_SECONDS)
            return future.result()
        except concurrent.futures.CancelledError:
            raise SpiderError("The client was closed during this call.") from None
        finally:
            if future.cancel():  # The caller is interrupted, and may exit before a download has removed its draft.
                ended.wait(_TIDY_SECONDS)
            del future  # Its exception's traceback has this frame.

    def close(self) -> None:
        with self._lock:
            worker = self._workers.pop(os.getpid(), None)
        if worker:
            worker.stop()


def _stop_if_idle(workers: dict[int, "_Worker"]) -> None:
    """At exit, a daemon thread may still be in a call. Ending that would only make it print a traceback."""
    if (worker := workers.get(os.getpid())) and not worker.calls:
        del workers[os.getpid()]
        worker.stop()


class _Worker:
    def __init__(self, clean_up: CleanUp) -> None:
        self.calls: set[asyncio.Task[Any] | None] = set()
        self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()
        self._loop.set_default_executor(_Executor())
        self._thread = threading.Thread(target=self._run, args=(clean_up,), name="spider-client", daemon=True)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, T], ended: threading.Event) -> Future[T]:
        async def tracked() -> T:
            self.calls.add(asyncio.current_task())
            try:
                return await work
            finally:
                self.calls.remove(asyncio.current_task())
                ended.set()

        return asyncio.run_coroutine_threadsafe(tracked(), self._loop)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        if threading.current_thread() is not self._thread:  # The garbage collector runs on any thread.
            self._thread.join(_TIDY_SECONDS)

    def _run(self, clean_up: CleanUp) -> None:
        async def serve() -> None:
            await self._stopping.wait()
            left = asyncio.all_tasks() - {asyncio.current_task()}
            for task in left:
                task.cancel()
            await asyncio.gather(*left, return_exceptions=True)
            await clean_up()

        # asyncio.run would end by starting a thread, which Python refuses at exit.
        self._loop.run_until_complete(serve())
        self._loop.close()


class _Executor(ThreadPoolExecutor):
    """Looks up names and reads files. Python's own refuses once the main thread has ended, though others go on."""

    def submit(self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> Future[T]:
        with suppress(RuntimeError):
            return super().submit(function, *arguments, **keywords)
        future: Future[T] = Future()
        try:
            future.set_result(function(*arguments, **keywords))
        except Exception as error:
            future.set_exception(error)
        return future
