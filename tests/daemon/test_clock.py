import pytest
from hypothesis import given
from hypothesis import strategies as st

from motifd.daemon.settings import Settings
from motifd.daemon.streams.corpus import Corpus

SECOND = 10**6
OLD = 1_600_000_000
NOW = 1_800_000_000
YEAR = 365 * 86400


def kept(times, window="60s", *, at_once=1000, live_for=None):
    """The times of the records left in the window."""
    corpus = Corpus(Settings().changed({"time": "t", "window": window}))
    for start in range(0, len(times), at_once):
        batch = [{"text": "a", "t": moment} for moment in times[start : start + at_once]]
        assert not corpus.add(batch, NOW * SECOND).rejections
        corpus.expire(None if live_for is None else NOW * SECOND)
    if live_for is not None:
        corpus.expire((NOW + live_for) * SECOND)
    return times[corpus.span.first :]


def steady(start, count=100):
    return list(range(start, start + count))


def test_an_old_file_goes_by_its_own_times():
    assert kept(steady(OLD)) == kept(steady(OLD), live_for=0) == steady(OLD)[-60:]


def test_a_live_window_moves_on_in_silence():
    assert kept(steady(OLD), live_for=45) == steady(OLD)[-15:]
    assert kept(steady(OLD), live_for=60) == []


def test_a_late_record_stays_until_those_before_it_leave():
    times = [*steady(OLD), OLD - YEAR]
    assert kept(times) == times[-61:]


@pytest.mark.parametrize("start", [OLD, NOW - 100])
@pytest.mark.parametrize("absurd", [NOW + 3600, NOW + 70 * YEAR])
@pytest.mark.parametrize("place", [0, 1, 2, 70, 100])
@pytest.mark.parametrize("at_once", [1, 1000])
def test_one_absurd_time_neither_empties_nor_stops_the_window(start, absurd, place, at_once):
    times = steady(start)
    times.insert(place, absurd)
    assert [t for t in kept(times, at_once=at_once) if t != absurd] == steady(start)[-60:]


def test_a_time_minutes_ahead_does_not_empty_a_short_window():
    times = [*steady(NOW - 99), NOW + 240]
    assert kept(times, "3s", live_for=0) == times[-4:]


def test_a_leap_that_the_next_record_denies_is_undone():
    times = [*steady(OLD), OLD + 3 * 86400, *steady(OLD + 100, 10)]
    assert kept(times) == times[-61:]
    later = times + steady(OLD + 110)
    assert kept(later, at_once=1) == later[-60:]


def test_the_far_future_is_never_believed():
    times = steady(OLD) + [NOW + 70 * YEAR] * 5
    assert kept(times) == times[-65:]


def test_an_ordinary_gap_counts_at_once():
    for gap in (7200, 19 * 86400):
        times = [*steady(OLD), OLD + gap]
        assert kept(times) == kept(times, live_for=59) == [OLD + gap]


@pytest.mark.parametrize("at_once", [1, 1000])
def test_a_long_gap_counts_once_the_next_record_agrees(at_once):
    assert kept(steady(OLD) + steady(OLD + YEAR, 2), at_once=at_once) == steady(OLD + YEAR, 2)


@given(st.lists(st.integers(-25, 60), min_size=1, max_size=30), st.integers(1, 7))
def test_the_window_starts_at_the_first_record_that_is_new_enough(steps, at_once):
    times = [OLD + sum(steps[: place + 1]) for place in range(len(steps))]
    first = next(place for place, moment in enumerate(times) if moment > max(times) - 60)
    assert kept(times, at_once=at_once) == times[first:]
