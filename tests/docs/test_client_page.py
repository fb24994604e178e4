"""The client's page is one program, and each `print` in it gives what its comment says."""

import re
import sys

import pytest

from tests.docs.pages import blocks
from tests.harness.api import Api


@pytest.mark.full
def test_examples_print_what_they_say_and_nothing_else(fleet, tmp_path):
    fleet.post("/api/v1/orgs", {"name": "client-page"})
    api = Api(fleet.url, fleet.token, "client-page")
    for block in blocks("docs/client.md", "yaml"):
        assert api.post("processes", {"source": block.text})["problems"] == []
    for name in ("invoice.pdf", "receipt.pdf"):
        (tmp_path / name).write_text(name)
    code = "\n".join(block.text for block in blocks("docs/client.md", "python"))
    command = [sys.executable, "-W", "error"]
    finished = fleet.spider("-c", code, command=command, cwd=tmp_path, env={"SPIDER_ORG": api.organization})
    assert finished.output.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)
    assert (tmp_path / "archive/receipt.pdf").read_text() == "receipt.pdf"
