"""The mistakes that a plugin's author makes are named, and harm nobody else."""

import threading
from concurrent.futures import wait

import pytest

from spider_sdk import Module
from spider_sdk.contracts.plugins import Plugins, answer_after
from spider_sdk.hooks import AgentHooks, hookimpl
from spider_sdk.testing import ActivityFailed, run_activity

HEADER = "import contextlib\nfrom spider_sdk import *\nfrom spider_sdk.hooks import hookimpl\n"
GOOD = "@hookimpl\ndef spider_activities(): return [Activity(lambda: 'added', name='extra')]"


@pytest.fixture
def module():
    module = Module()
    module.activity(lambda: "own", name="act")
    module.activity(lambda: 1 / 0, name="fails")
    return module


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("def spider_activities(): ...", "it has no hook of this group. Mark one with @hookimpl"),
        ("@hookimpl\ndef spider_capabilities(): ...", "it has no hook of this group"),
        ("@hookimpl\ndef spider_activitys(): ...", "Did you mean 'spider_activities'?"),
        ("@hookimpl\ndef spider_activity_failed(context): ...", "{'context'}"),
        ("@hookimpl\nasync def spider_activity_failed(): ...", "cannot be async"),
        ("@hookimpl(wrapper=True)\ndef spider_around_activity(): yield", "cannot wrap the other plugins"),
        ("@hookimpl\ndef spider_around_activity(): yield", "Put @contextmanager below @hookimpl"),
        ("@hookimpl\ndef spider_activities(): return [print]", "must be wrapped in Activity"),
        ("@hookimpl\ndef spider_triggers(): return [Trigger(print, name='act')]", "already an activity 'act'"),
    ],
)
def test_plugin_that_cannot_be_used_is_named(site, module, caplog, code, cause):
    site(HEADER + code, {"spider.worker": {"bad": "bad_plugin"}}, "bad_plugin")
    site(HEADER + GOOD, {"spider.worker": {"good": "good_plugin"}}, "good_plugin")
    assert run_activity(module, "extra").outputs == {"result": "added"}
    (message,) = caplog.messages
    assert message.startswith("Plugin 'bad' failed") and cause in message
    assert run_activity(module, "act").outputs == {"result": "own"}


WRAPPERS = """
class Wrapper:
    name = "plain"
    @hookimpl
    @contextlib.contextmanager
    def spider_around_activity(self, ctx):
        ctx.log.info(self.name)
        yield

class First:
    @hookimpl(tryfirst=True)
    def spider_around_activity(self): return self
    def __enter__(self): print("first")
    def __exit__(self, kind, error, frames):
        if error: raise error

class Replaces:
    @hookimpl
    @contextlib.contextmanager
    def spider_around_activity(self):
        try: yield
        finally: raise GeneratorExit
"""


def test_wrappers_go_in_order_and_change_no_outcome(site, module):
    site(HEADER + WRAPPERS, {"spider.worker": {"a": "plugged:Wrapper", "b": "plugged:Replaces", "c": "plugged:First"}})
    assert run_activity(module, "act").outputs == {"result": "own"}
    with pytest.raises(ActivityFailed, match="ZeroDivisionError") as failure:
        run_activity(module, "fails")
    first, plain, warning, trace = (line.text for line in failure.value.result.logs)
    assert (first, plain) == ("first", "plain") and warning.startswith("Plugin 'b' failed after the activity")
    assert trace.count('File "') == 1 and __file__ in trace


def test_plugin_that_hangs_is_not_called_again_until_it_has_returned():
    release, calls = threading.Event(), []

    class Slow:
        @hookimpl
        def spider_capabilities(self):
            calls.append(release.wait())
            return {"slow": "yes"}

    plugins = Plugins(AgentHooks)
    plugins.register("slow", Slow())
    first, second = (plugins.start("spider_capabilities")["slow"] for _ in range(2))
    assert str(answer_after(first, 10).error) == "it has not returned after 10 s"
    assert "still not returned" in str(second.result().error)
    release.set()
    wait([first])
    assert (plugins.start("spider_capabilities")["slow"].result().value, len(calls)) == ({"slow": "yes"}, 2)
