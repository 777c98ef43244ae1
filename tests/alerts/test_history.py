"""What a result used to be: the stored marks, and `motifd diff`."""

import time

import numpy as np
import pytest

import motifd
from motifd.daemon import requests
from motifd.daemon.history import answers, marks
from motifd.daemon.history.marks import Index, Past
from motifd.daemon.protocol import timestamp
from motifd.kernels.patterns import Patterns
from motifd.store import Store, Writes
from tests import rig
from tests.alerts.support import SECOND, START


def result(supports):
    """Pattern n is the one token `tn`."""
    count = len(supports)
    return Patterns(
        [f"t{number}" for number in supports],
        np.arange(count, dtype=np.uint32),
        np.arange(1, count + 1),
        np.array(list(supports.values()), np.int64),
        np.array(list(supports), np.uint64),
    )


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        yield opened


def mark(store, second, supports):
    writes = Writes()
    with store.read() as view:
        Past(view, "s", "").extend(result(supports), Index(), START + second * SECOND, 0, writes)
    store.commit(writes)


def diff(store, second, since, supports):
    with store.read() as view:
        past = Past(view, "s", "")
        period = answers.Period.of(past, requests.Diff(since), START + second * SECOND)
        return answers.diff(*answers.recall(past, period), result(supports), period, None)


def test_a_pattern_is_last_seen_when_it_last_grew(store):
    for second, supports in [(0, {1: 5}), (10, {1: 7, 2: 3}), (20, {1: 7, 2: 4}), (30, {2: 4})]:
        mark(store, second, supports)
    with store.read() as view:
        ids = [f"{number:016x}" for number in (1, 3)]
        found = answers.history(Past(view, "s", ""), requests.History(ids))
    at = [timestamp(START + second * SECOND) for second in (0, 10, 20, 30)]
    assert found == {
        "times": at,
        "history": {
            ids[0]: {
                "first_seen": at[0],
                "last_seen": at[1],
                "gone": at[3],
                "supports": [5, 7, 7, 0],
            }
        },
    }


def test_marks_thin_out_with_age_but_keep_a_state_that_lasted(store):
    for second in [*range(100), *range(5000, 5300)]:
        mark(store, second, {1: second + 1})
    with store.read() as view:
        assert len(Past(view, "s", "").index.times) <= marks.MOST_MARKS
    assert diff(store, 5300, "1h", {1: 9999})["moved"][0]["before"] == 100
    for age in (3, 20, 100, 250):
        then = diff(store, 5300, f"{age}s", {1: 9999})["moved"][0]["before"] - 1
        assert age <= 5300 - then <= age * 1.2 + 1


def test_space_levels_off_though_patterns_never_stop_changing(store, monkeypatch):
    monkeypatch.setattr(marks, "MARK_BYTES", 200_000)
    sizes = []
    for second in range(80):
        mark(store, second, dict.fromkeys(range(500 * second, 500 * second + 2000), 5))
        sizes.append(store.nbytes)
    assert sizes[-1] <= sizes[30] * 1.1
    answer = diff(store, 80, "70s", {})
    assert answer["totals"] == {"came": 0, "went": 2000, "moved": 0}, "named or not"


def changes(rows):
    return {(row["change"], *row["pattern"], row["before"], row["support"]) for row in rows}


def test_diff_shows_what_came_went_and_moved_across_a_restart(daemon):
    bias = "--bias", "itemsets"
    daemon.cli("feed", "s", "--window", 6, "--min-support", 2, *bias, stdin="a\na\nb\nb\nc\nc")
    time.sleep(2)  # the marks are made within a second
    between = time.monotonic()
    daemon.kill()
    daemon.start()
    daemon.cli("feed", "s", stdin="c\nd\nd")

    def since():
        return "--since", f"{time.monotonic() - between:.2f}s"

    expected = {("went", "a", 2, 0), ("went", "b", 2, 0), ("came", "d", 0, 2), ("moved", "c", 2, 3)}
    assert changes(daemon.json("diff", "s", *since())) == expected
    assert "1 came, 2 went, 1 moved" in daemon.cli("diff", "s", *since(), *bias).stdout
    stored = rig.motifd("diff", "s", *since(), *bias, "--json", "--state", daemon.state).stdout
    assert changes(rig.json_lines(stored)) == expected
    assert changes(daemon.json("diff", "s")) == {("came", "c", 0, 3), ("came", "d", 0, 2)}


async def test_a_replay_with_times_is_compared_by_those_times(daemon):
    texts = ["disk is full"] * 5 + ["disk is slow"] * 7
    records = [{"at": 1_600_000_000 + 600 * n, "text": text} for n, text in enumerate(texts)]
    async with motifd.Client(daemon.url) as client:
        await client.feed("s", records, time="at", min_support=3)
        answer = await client.diff("s", "45m")
        assert [(p["text"], p["support"]) for p in answer["came"]] == [("disk is slow", 7)]
        assert answer["totals"] == {"came": 1, "went": 0, "moved": 0}
        assert answer["since"].startswith("2020-09-13T13:31")
        history = (await client.history("s", [answer["came"][0]["id"]]))["history"]
        assert [each["supports"][-1] for each in history.values()] == [7]
        with pytest.raises(motifd.MotifdError, match="since cannot be 'soon': give a duration"):
            await client.diff("s", "soon")
