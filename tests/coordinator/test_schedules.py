"""When schedules fire, above all when the clocks change."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spider_coordinator.language.schedules import Schedule
from spider_coordinator.services.triggers.fired_times import next_firing, with_firing

AMSTERDAM, NEW_YORK, LORD_HOWE = "Europe/Amsterdam", "America/New_York", "Australia/Lord_Howe"
CHANGES = [
    *((AMSTERDAM, day) for day in ("2027-03-28", "2027-10-31")),
    *((NEW_YORK, day) for day in ("2027-03-14", "2027-11-07")),
    *((LORD_HOWE, day) for day in ("2027-10-03", "2027-04-04")),
]


def midnight(zone, day):
    return datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).timestamp()


def firings(schedule, start, end):
    while (start := schedule.after(start)) <= end:
        yield start


@pytest.mark.parametrize(
    ("change", "cron", "expected"),
    [
        (0, "30 2 * * *", ["03:00+02:00"]),
        (0, "0,30 2,3 * * *", ["03:00+02:00", "03:30+02:00"]),
        (0, "30 * * * *", ["00:30+01:00", "01:30+01:00", "03:30+02:00", "04:30+02:00"]),
        (1, "30 2 * * *", ["02:30+02:00"]),
        (1, "30 * * * *", ["00:30+02:00", "01:30+02:00", "02:30+02:00", "02:30+01:00"]),
        (2, "15 2 * * *", ["03:00-04:00"]),
        (3, "15 1 * * *", ["01:15-04:00"]),
        (3, "*/30 1 * * *", ["01:00-04:00", "01:30-04:00", "01:00-05:00", "01:30-05:00"]),
        (4, "15 2 * * *", ["02:30+11:00"]),
        (4, "45 2 * * *", ["02:45+11:00"]),
        (4, "0 * * * *", ["01:00+10:30", "03:00+11:00", "04:00+11:00"]),
        (5, "45 1 * * *", ["01:45+11:00"]),
        (5, "45 * * * *", ["00:45+11:00", "01:45+11:00", "01:45+10:30", "02:45+10:30"]),
    ],
)
def test_first_four_hours_of_a_day_on_which_the_clocks_change(change, cron, expected):
    zone, start = CHANGES[change][0], midnight(*CHANGES[change])
    found = firings(Schedule.parse(cron, zone), start, start + 4 * 3600)
    assert [
        datetime.fromtimestamp(each, ZoneInfo(zone)).isoformat(timespec="minutes")[11:] for each in found
    ] == expected


@given(st.sampled_from(CHANGES), st.integers(0, 59), st.integers(0, 4) | st.just("*"), st.floats(0, 5 * 3600))
def test_restart_at_any_moment_finds_the_same_next_firing(change, minute, hour, seconds):
    schedule, start = Schedule.parse(f"{minute} {hour} * * *", change[0]), midnight(*change) - 1
    unbroken = list(firings(schedule, start, start + 48 * 3600))
    assert schedule.after(start + seconds) == next(each for each in unbroken if each > start + seconds)
    local = [datetime.fromtimestamp(each, ZoneInfo(change[0])) for each in unbroken]
    if hour == "*":
        minutes = range(int(start) + 1, int(start) + 6 * 3600, 60)
        shown = [each for each in minutes if datetime.fromtimestamp(each, ZoneInfo(change[0])).minute == minute]
        assert unbroken[: len(shown)] == shown
    else:
        assert [each.date().isoformat() for each in local].count(change[1]) == 1


@pytest.mark.parametrize("text", ["", "daily", "61 * * * *", "* * * *", "0 0 30 2 *", "0 0 * * fri-mon"])
def test_what_is_no_schedule_is_refused(text):
    with pytest.raises(ValueError, match="is not a schedule"):
        Schedule.parse(text, "UTC")


@given(st.lists(st.integers(-600, 600), max_size=60))
def test_each_time_fires_once_and_none_is_passed_over_however_the_clock_is_set(readings):
    schedule, spans, fired = Schedule("* * * * *", "UTC"), [], set()
    for now in (1_800_000_000 + each for each in readings):
        at = next_firing(spans, schedule, now)
        assert at == next(each for each in firings(schedule, now, now + 86400) if each not in fired)
        fired.add(at)
        spans = with_firing(spans, schedule, at)


def test_firings_without_a_gap_are_one_span():
    schedule, spans = Schedule("30 7 * * mon-fri", "UTC"), []
    times = list(firings(schedule, 1_800_000_000, 1_810_000_000))
    for at in times:
        spans = with_firing(spans, schedule, at)
    assert spans == [(times[0], times[-1])]
