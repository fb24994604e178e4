import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from spider_sdk.contracts.versions import ActivityReference, resolve

RELEASES = [
    Version(each) for each in ("0.9", "1.2", "1.9", "1.10", "1.10.post1", "1.11rc1", "1.12.dev0", "2", "2.1", "3a1")
]
VERSIONS = st.from_regex(r"[0-2](\.[0-9]{1,2}){0,2}(rc1|\.dev0|\.post1)?", fullmatch=True).map(Version)


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("0", "0.9"),
        ("1", "1.10.post1"),
        ("1.*", "1.10.post1"),
        ("3", None),
        ("2.0", "2"),
        ("1.11rc1", "1.11rc1"),
        ("1.3", None),
    ],
)
def test_reference_resolves(wanted, found):
    assert resolve(ActivityReference.parse(f"m/a@{wanted}"), RELEASES) == (found and Version(found))


@given(st.lists(VERSIONS), VERSIONS)
def test_only_a_higher_final_release_of_its_major_moves_a_node(releases, new):
    reference = ActivityReference.parse("m/a@1")
    before, after = resolve(reference, releases), resolve(reference, [*releases, new])
    moves = new.major == 1 and not new.is_prerelease and (before is None or new > before)
    assert after == (new if moves else before)


@given(VERSIONS)
def test_pin_survives_being_written_out(version):
    reference = ActivityReference("m", "a", version.major, version)
    assert ActivityReference.parse(str(reference)) == reference
