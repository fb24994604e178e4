import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file in the test's folder. One that is not a test file gets the name of its process from its own."""

    def write(name, text):
        text, path = textwrap.dedent(text).lstrip("\n"), tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text if text.startswith("process:") else f"process: {name.partition('.')[0]}\n{text}", "utf-8")
        return path

    return write
