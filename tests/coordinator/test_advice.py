"""Advice that names a command or a flag has other words for the page."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest

import spider_coordinator
import spider_sdk.contracts
from spider_coordinator.model import advice
from spider_coordinator.model.advice import Advice, for_page

COMMAND_OR_FLAG = re.compile(r"(?<![\w-])--[a-z]|(?<![\w./])spider [a-z]")
# No control could take the place of these commands.
WITHOUT_CONTROL = {
    "another agent with this identity is connected; a copy needs an empty --data folder",  # only the agent prints it
    "The wheel that spider module pack has made.",
    "spider agent run --url ",
    " --token ",
}


def texts_naming_commands(source):
    """It leaves out docstrings, and why a coordinator cannot start, since no page shows either."""
    nodes = list(ast.walk(ast.parse(source)))
    unseen = [
        node
        for node in nodes
        if (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "CannotStart")
    ]
    texts = {node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    texts -= {inner for node in unseen for inner in ast.walk(node)}
    return {node.value for node in texts if COMMAND_OR_FLAG.search(node.value)}


def test_every_message_that_names_a_command_takes_it_from_the_table_of_advice():
    packages = (spider_coordinator, spider_sdk.contracts)
    files = {path for each in packages for path in Path(each.__file__).parent.rglob("*.py")} - {Path(advice.__file__)}
    found = {text for path in files for text in texts_naming_commands(path.read_text(encoding="utf-8"))}
    assert found == WITHOUT_CONTROL, "Put the advice into model/advice.py, with its words for the page."


def test_search_finds_commands_and_flags_in_messages():
    source = '"""See --help."""\nraise Conflict(f"{a} is paused. Run: spider triggers resume {a}", "Add --force.")'
    assert texts_naming_commands(source) == {" is paused. Run: spider triggers resume ", "Add --force."}


@pytest.mark.parametrize("each", Advice)
def test_advice_is_reworded_within_a_message(each):
    words = {name: "1.0rc1" for _, name, _, _ in Formatter().parse(each.value.for_command) if name}
    message = f"It went {{wrong}}. {each(**words)} That is all."
    shown = for_page(message)
    assert COMMAND_OR_FLAG.search(message) and not COMMAND_OR_FLAG.search(shown)
    assert shown.startswith("It went {wrong}. ") and shown.endswith(
        f"{each.value.for_page.format(**words)} That is all."
    )


def test_name_with_a_space_is_quoted_for_the_shell_and_is_reworded_whole():
    message = Advice.GIVE_VERSION(process="ship", version="2", environment="User Acceptance")
    assert message.endswith('promote ship 2 --environment "User Acceptance"')
    assert for_page(message) == "Promote version 2 there first, on the page of ship."


def test_failure_that_an_earlier_release_stored_is_reworded():
    stored = "Module 'shop' is not activated for this organization. Run: spider module activate shop."
    assert for_page(stored).endswith("for this organization. Activate it under Integration modules.")
