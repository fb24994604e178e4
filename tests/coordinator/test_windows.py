from datetime import datetime, timedelta
from typing import get_args
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spider_coordinator.model.maintenance_windows import Day, Window


def at(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


@pytest.mark.parametrize(
    ("window", "start", "end"),
    [
        ("Friday 23:00 01:30 Europe/Amsterdam", "2027-01-01T22:00", "2027-01-02T00:30"),
        ("Sunday 23:00 01:00 Pacific/Auckland", "2027-01-03T10:00", "2027-01-03T12:00"),
        ("Monday 00:00 00:00 UTC", "2027-01-04T00:00", "2027-01-05T00:00"),
        # Amsterdam skips 02:00 to 03:00 on 28 March 2027, at 01:00 UTC.
        ("Saturday 23:00 04:00 Europe/Amsterdam", "2027-03-27T22:00", "2027-03-28T02:00"),
        ("Sunday 02:30 04:00 Europe/Amsterdam", "2027-03-28T01:00", "2027-03-28T02:00"),
        ("Sunday 01:00 02:30 Europe/Amsterdam", "2027-03-28T00:00", "2027-03-28T01:00"),
        # It has 02:00 to 03:00 twice on 31 October, from 00:00 to 02:00 UTC.
        ("Saturday 23:00 04:00 Europe/Amsterdam", "2027-10-30T21:00", "2027-10-31T03:00"),
        ("Sunday 02:30 04:00 Europe/Amsterdam", "2027-10-31T00:30", "2027-10-31T03:00"),
        ("Sunday 02:15 02:45 Europe/Amsterdam", "2027-10-31T00:15", "2027-10-31T01:45"),
        ("Sunday 01:30 03:00 America/New_York", "2027-11-07T05:30", "2027-11-07T08:00"),
        # Lord Howe moves by half an hour.
        ("Sunday 02:10 03:00 Australia/Lord_Howe", "2027-10-02T15:30", "2027-10-02T16:00"),
    ],
)
def test_window_opens_and_closes(window, start, end):
    window, start, end = Window(**dict(zip(Window.model_fields, window.split(), strict=True))), at(start), at(end)
    for now in (start - 86400, start - 1, start, (start + end) / 2, end - 1):
        assert window.current_or_next(now) == (start, end)
    assert 6.9 * 86400 < window.current_or_next(end)[0] - start < 7.1 * 86400


def test_window_that_the_clocks_skip_altogether_comes_the_week_after():
    window = Window(day="Sunday", start="02:15", end="02:45", zone="Europe/Amsterdam")
    assert window.current_or_next(at("2027-03-27T00:00"))[0] == at("2027-04-04T00:15")


CLOCKS = st.builds("{:02}:{:02}".format, st.integers(0, 23), st.sampled_from([0, 30]))


@given(
    st.sampled_from(get_args(Day)[-2:]),
    CLOCKS,
    CLOCKS,
    st.sampled_from(["Europe/Amsterdam", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]),
    st.sampled_from(["2027-03-12", "2027-03-26", "2027-04-02", "2027-09-03", "2027-10-01", "2027-10-29", "2027-11-05"]),
)
def test_window_is_open_when_the_wall_clock_says_so(day, start, end, zone, friday):
    window = Window(day=day, start=start, end=end, zone=zone)
    for now in range(int(at(f"{friday}T00:00")), int(at(f"{friday}T00:00")) + 4 * 86400, 1800):
        local = datetime.fromtimestamp(now, ZoneInfo(zone))
        today, yesterday, clock = f"{local:%A}" == day, f"{local - timedelta(1):%A}" == day, f"{local:%H:%M}"
        by_the_wall = (
            today and start <= clock < end if start < end else (today and start <= clock) or (yesterday and clock < end)
        )
        repeated = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
        is_open = window.current_or_next(now)[0] <= now
        assert is_open == by_the_wall or (repeated and is_open)
