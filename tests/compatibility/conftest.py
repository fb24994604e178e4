from contextlib import closing

import pytest

from tests.compatibility.last_release import CannotBuild, last_release
from tests.compatibility.programs import Released
from tests.harness.fleet import Fleet


@pytest.fixture(scope="session")
def released(own_settings):
    try:
        return Released(last_release())
    except CannotBuild as error:
        pytest.fail(str(error), pytrace=False)


@pytest.fixture(scope="session")
def old_coordinator(released, tmp_path_factory):
    with released.coordinator(tmp_path_factory.mktemp("old-coordinator")) as api:
        yield api


@pytest.fixture(scope="session")
def new_coordinator(own_settings, tmp_path_factory):
    with closing(Fleet(tmp_path_factory.mktemp("new-coordinator"))) as fleet:
        yield fleet
