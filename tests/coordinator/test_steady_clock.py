import pytest

from spider_coordinator.model.times import shown_duration
from spider_coordinator.store.steady_clock import drift, unsettled


def test_reading_that_was_slow_to_arrive_is_no_jump():
    assert [drift(reading, 100, 160) for reading in (40, 100, 130, 160, 220)] == [-60, 0, 0, 0, 60]


@pytest.mark.parametrize(
    ("jump", "since_mark", "expected"),
    [
        pytest.param(-3600, -3596, -3600, id="set back"),
        pytest.param(3600, 3604, 3600, id="set forward"),
        pytest.param(-3600, 0.5, 0, id="another coordinator was first"),
        pytest.param(3600, 4, 0, id="paused while another worked on"),
        pytest.param(3600, 3900, 3600, id="set forward while the database was away"),
        pytest.param(-3600, 100, 0, id="set back by less than the database was away"),
    ],
)
def test_deadlines_follow_a_jump_once(jump, since_mark, expected):
    assert unsettled(jump, since_mark) == expected


def test_jump_is_shown_as_a_person_would_say_it():
    seconds = (12.2, 90, 3599.99, 3600.01, 5400, 365 * 86400 - 3, 90000)
    assert list(map(shown_duration, seconds)) == ["12s", "1m 30s", "1h", "1h", "1h 30m", "365d", "1d 1h"]
