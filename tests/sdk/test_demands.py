import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from spider_sdk.contracts import demands
from spider_sdk.contracts.demands import Demand, Demands, Source, declared_demands, merge, unmet

KEYS, VALUES = st.sampled_from("abc"), st.sampled_from(["1", "2", "yes"])
TESTS = st.builds(lambda value: demands.Test.parse({"not": value}), VALUES)
DEMANDS = st.dictionaries(KEYS, st.none() | VALUES | TESTS)


@pytest.mark.parametrize(
    ("wanted", "has", "met"),
    [
        (None, "", True),
        (None, None, False),
        ("yes", "yes", True),
        ("yes", "Yes", False),
        ("2.0", "2.0.0", False),
        ({"version": ">=1.9,<2"}, "1.10", True),
        ({"version": ">=1.9,<2"}, "2.0", False),
        ({"version": ">=3.11"}, "3.15.0rc1", True),
        ({"version": ">=1"}, "latest", False),
        ({"at_least": 8}, "16", True),
        ({"at_least": 8}, "7.9", False),
        ({"at_least": 0}, "nan", False),
        ({"at_least": 0}, None, False),
        ({"one_of": ["a", "b"]}, "b", True),
        ({"one_of": ["a", "b"]}, "B", False),
        ({"not": "x"}, "x", False),
        ({"not": "x"}, None, True),
        ({"at_least": 1, "not": "2"}, "2", False),
    ],
)
def test_demand_against_a_capability(wanted, has, met):
    demand = Demand("key", declared_demands({"KEY": wanted})["key"], Source.NODE)
    assert demand.met_by({} if has is None else {"key": has}) is met


@pytest.mark.parametrize(
    ("definition", "node", "module", "activity", "result"),
    [
        ("d", "n", "m", "a", ("a", "activity")),
        ("d", "n", "m", ..., ("m", "module")),
        ("d", "n", ..., ..., ("n", "node")),
        ("d", None, ..., ..., (None, "node")),
        ("d", "n", None, ..., ("n", "node")),
        ("d", ..., ..., None, ("d", "definition")),
        (..., ..., "m", None, ("m", "module")),
    ],
)
def test_who_wins_on_one_key(definition, node, module, activity, result):
    definition, node, module, activity = (
        {} if each is ... else {"k": each} for each in (definition, node, module, activity)
    )
    assert [(each.wanted, each.source) for each in merge(definition, [node], module, activity)] == [result]


@given(DEMANDS, DEMANDS, DEMANDS, st.dictionaries(KEYS, VALUES))
def test_no_process_takes_away_a_modules_demand_and_tests_add_up(definition, node, module, capabilities):
    merged = merge(definition, [node], module, {})
    if not unmet(merged, capabilities):
        assert all(Demand(key, wanted, Source.MODULE).met_by(capabilities) for key, wanted in module.items())
    tests = [
        wanted for layer in (definition, node, module) for wanted in layer.values() if isinstance(wanted, demands.Test)
    ]
    assert [each.wanted for each in merged if isinstance(each.wanted, demands.Test)] == tests


@given(DEMANDS)
def test_demands_survive_json(written):
    adapter = TypeAdapter(Demands)
    assert adapter.validate_json(adapter.dump_json(written)) == written


def test_near_miss_of_a_version_says_how_to_accept_it():
    (found,) = unmet([Demand("office", "2.0", Source.NODE)], {"office": "2.0.0"})
    assert "{version: '==2.0'}" in found.near_miss


@pytest.mark.parametrize(
    ("source", "has", "met"),
    [
        (Source.MODULE, "1.2.0", True),
        (Source.MODULE, "1.10.0", True),
        (Source.MODULE, "1.1.9", False),
        (Source.MODULE, "2.0.0", False),
        (Source.MODULE, "newest", False),
        (Source.NODE, "1.10.0", False),
        (Source.DEFINITION, "1.10.0", False),
    ],
)
def test_later_sdk_of_the_same_major_meets_only_the_demand_that_packing_made(source, has, met):
    assert Demand("sdk.version", "1.2.0", source).met_by({"sdk.version": has}) == met
