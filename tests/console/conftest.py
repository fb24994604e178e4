import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from spider_agent.browsers import find_browsers

SWITCHES = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    "--component-updater=url-source=data:",
    '--gaia-config-contents={"urls": {"list_accounts_url": {"url": "data:,"}}}',
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
]


# Not for the session: while Playwright is open its event loop runs, and other tests could not start theirs.
@pytest.fixture(scope="module")
def chromium():
    # The headless shell is the same engine without the browser's own windows, which are costly to open for each test.
    program = shutil.which("chromium-headless-shell") or find_browsers().get("chromium")
    assert program, "These tests need Chromium."
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=SWITCHES) as browser:
        yield browser


@pytest.fixture
def browse(chromium):
    """Opens a path below /console/ as an Api's user. A script's error, or a breach of the policy, fails the test."""
    contexts, faults = [], []

    def open_page(api, path="", **options):
        options = {"viewport": {"width": 1280, "height": 800}, "timezone_id": "UTC"} | options
        contexts.append(context := chromium.new_context(base_url=f"{api.url}/console/", **options))
        context.set_default_timeout(60_000)
        if api.token:
            context.add_cookies([{"name": "spider_session", "value": api.token, "url": api.url, "httpOnly": True}])
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(path or "./")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
