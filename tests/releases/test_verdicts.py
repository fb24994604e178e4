"""The coordinator's verdict on each pair of versions."""

from contextlib import closing
from itertools import count

import pytest

from spider_coordinator.services.catalogue.gate import tightenings
from tests.harness.fleet import Fleet
from tests.releases.modules import describe, wheel
from tests.releases.pairs import BREAKING, COMPATIBLE, UNCLEAR, takes


@pytest.fixture(scope="module")
def publish_pair(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("verdicts"), count()

    def publish(old, new, **query):
        """The answer to the second, and the versions that the module then has."""
        name = f"m{next(numbers)}"
        fleet.release(wheel(folder, name, "1.0", old))
        answer = fleet.request("POST", "/api/v1/releases", data=wheel(folder, name, "1.1", new).read_bytes(), **query)
        return answer, [release["version"] for release in fleet.get(f"modules/{name}")["releases"]]

    with closing(Fleet(folder)) as fleet:
        yield publish


@pytest.mark.parametrize("case", COMPATIBLE)
def test_compatible_release_is_published(publish_pair, case):
    answer, versions = publish_pair(*COMPATIBLE[case])
    assert versions == ["1.0", "1.1"], answer.json["detail"]
    assert answer.json["warnings"] == []


@pytest.mark.parametrize("case", BREAKING)
def test_breaking_release_is_refused_whoever_vouches_for_it(publish_pair, case):
    old, new, finding = BREAKING[case]
    answer, versions = publish_pair(old, new, override="I am sure")
    assert (answer.status, versions) == (409, ["1.0"])
    assert finding in answer.json["detail"]
    assert "cannot tell" not in answer.json["detail"]


@pytest.mark.parametrize("case", UNCLEAR)
def test_unclear_release_is_refused_unless_overridden(publish_pair, case):
    old, new, finding = UNCLEAR[case]
    answer, versions = publish_pair(old, new)
    assert (answer.status, versions) == (409, ["1.0"])
    assert all(part in answer.json["detail"] for part in (finding, "cannot tell", "--override REASON"))
    assert publish_pair(old, new, override="Tried")[1] == ["1.0", "1.1"]


@pytest.mark.parametrize(
    ("old", "new", "tighter"),
    [
        ({}, {"a": None}, True),
        ({"a": None}, {}, False),
        ({"a": None}, {"a": "x"}, True),
        ({"a": "x"}, {"a": None}, False),
        ({"a": "x"}, {"a": "y"}, True),
        ({"a": "x"}, {"a": {"one_of": ["x", "y"]}}, False),
        ({"a": {"one_of": ["x", "y"]}}, {"a": "x"}, True),
        ({}, {"a": {"not": "x"}}, True),
        ({"a": {"not": "x"}}, {"a": None}, True),
        ({"a": {"at_least": 8}}, {"a": {"at_least": 16}}, True),
        ({"a": {"at_least": 8}}, {"a": {"at_least": 4}}, False),
        ({"a": {"version": ">=1.0,<2"}}, {"a": {"version": ">=1.0,<3"}}, False),
        ({"a": {"version": ">=1.0,<2"}}, {"a": {"version": ">=1.1,<2"}}, True),
        ({"a": {"version": ">1.0"}}, {"a": {"version": ">=1.0.1"}}, True),
        ({"a": {"version": ">=1.4"}}, {"a": {"version": "~=1.4"}}, True),
        ({"a": {"version": "==1.*"}}, {"a": {"version": ">=0.9,<2"}}, False),
    ],
)
def test_only_a_tighter_demand_is_warned_of(old, new, tighter):
    before, after = (describe(takes(""), module=f"Module(demands={demands})") for demands in (old, new))
    assert len(tightenings(before, after, {})) == tighter
