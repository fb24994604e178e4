"""The pytest plugin: logs in reports, files in pytest's folder, its debugger, and the coordinator's check."""

from collections.abc import Iterator
from typing import Any

import pytest

from spider_sdk import ModuleError
from spider_sdk.testing.session import Session, current


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("spider").addoption(
        "--spider-step", action="store_true", help="Enter the debugger at the start of each activity and trigger."
    )


@pytest.fixture(scope="session", autouse=True)
def _spider_session(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    session = Session(
        folder=tmp_path_factory.mktemp("spider"),
        echoes=True,
        input_problems=_input_problems,
        debugger=pytest.set_trace if pytestconfig.getoption("spider_step") else None,
        own_errors=(pytest.exit.Exception, pytest.fail.Exception, pytest.skip.Exception),
    )
    previous = current.get()
    current.set(session)
    yield
    current.set(previous)


@pytest.hookimpl(optionalhook=True)
def pytest_enter_pdb(pdb: Any) -> None:
    if session := current.get():
        session.recapture()
        preloop = pdb.preloop

        def at_each_stop() -> None:
            session.recapture()
            preloop()

        pdb.preloop = at_each_stop  # pytest has no hook for the stops after a `continue`


@pytest.hookimpl(optionalhook=True)
def pytest_leave_pdb() -> None:
    if session := current.get():
        session.recapture()


def _input_problems(schema: dict[str, Any], inputs: dict[str, Any]) -> list[str]:
    """The coordinator refuses some values that a worker would convert, such as "3" for an `int`."""
    # This is imported late, since pytest loads the plugin for every project in the environment.
    from spider_coordinator.model.schemas import PATH_FOR_FILE, Fields

    try:
        fields = Fields(schema)
    except ValueError as error:
        raise ModuleError(f"A coordinator would refuse the activity's inputs: {error}.") from None
    lines = fields.problems(inputs, "input")
    return [f"{line}. Give it as File(path)" if PATH_FOR_FILE in line else line for line in lines]
