from contextlib import closing

import pytest

from tests.harness.bench import Bench


@pytest.fixture
def bench(tmp_path, database):
    with closing(Bench(tmp_path, database and database())) as bench:
        yield bench
