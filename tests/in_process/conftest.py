"""Here `fleet` is a coordinator in the test's process, with stand-ins for agents and a clock that the test moves.

The tests of a file share one for each database.
"""

import pytest

from tests.harness.clock import Clock
from tests.harness.fixtures import AGENTS
from tests.harness.in_process import in_process


@pytest.fixture(scope="module")
def database(request):
    """The address of a new database; or None, for SQLite in the data folder."""
    if getattr(request, "param", "sqlite") == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture(scope="module")
def settings():
    """A file overrides this to give its coordinator settings."""
    return {}


@pytest.fixture(scope="module")
def clock(database):
    """A new one for each database, since a coordinator must start before its clock is moved."""
    with Clock().installed() as clock:
        yield clock


@pytest.fixture(scope="module")
def files_fleet(tmp_path_factory, database, settings, clock, kit):
    with in_process(clock.loop, AGENTS, data=tmp_path_factory.mktemp("data"), database=database, **settings) as fleet:
        fleet.release(kit)
        yield fleet


@pytest.fixture
def fleet(files_fleet):
    """It has the kit, and the idle agents `one` and `two`."""
    yield files_fleet
    files_fleet.tidy()
