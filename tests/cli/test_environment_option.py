"""A command that changes one environment refuses to be given two."""

import pytest
from click.testing import CliRunner

from spider_cli.commands.apply import apply
from spider_cli.commands.process import process


@pytest.mark.parametrize(
    ("command", "words"),
    [(apply, "."), (process, "publish --draft ship"), (process, "promote ship 1"), (process, "demands ship")],
)
def test_second_environment_is_refused_and_not_dropped(command, words):
    arguments = [*words.split(), "-e", "Test", "-e", "Production", "--url", "no address"]
    result = CliRunner().invoke(command, arguments)
    assert result.exit_code == 2 and "takes one environment. Run it once for each." in result.output
