"""A whole coordinator in the test's process, with stand-ins for its agents."""

import asyncio
import logging
import threading
from contextlib import AsyncExitStack, ExitStack, contextmanager

from spider_coordinator.model.settings import CoordinatorSettings
from spider_coordinator.server import serve
from tests.harness.fleet import Admin
from tests.harness.stand_ins import StandIn


@contextmanager
def in_process(loop, agents, **settings):
    """Yields its `Admin`. `agents` maps each one's name to its capabilities. It takes over the loop, and closes it."""
    settings, parts = CoordinatorSettings(port=0, **settings), AsyncExitStack()

    def wait(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    with _no_tracebacks(), _running(loop), ExitStack() as stack:
        stack.callback(lambda: wait(parts.aclose()))
        admin = Admin(wait(parts.enter_async_context(serve(settings))), settings.data, settings.database)
        for name, capabilities in agents.items():
            wait(parts.enter_async_context(StandIn(name, capabilities).connected(admin.url, admin.agent_token)))
        yield admin


@contextmanager
def _running(loop):
    ended = asyncio.Event()

    def run():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(ended.wait())

    thread = threading.Thread(target=run, name="coordinator", daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(ended.set)
        thread.join()


@contextmanager
def _no_tracebacks():
    handler, logged = logging.Handler(), []
    handler.emit = lambda record: logged.append(handler.format(record))
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
    assert not [entry for entry in logged if "Traceback" in entry], "\n".join(logged)
