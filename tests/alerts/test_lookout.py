"""What is worth an alert and what is not, on made-up streams and a clock of our own."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motifd.daemon.alerts.lookout import Lookout
from tests.alerts import stories
from tests.alerts.support import SECOND, START, Watched

USUAL = {
    "request served in {n} ms": 50,
    "user {name} logged in": 25,
    "cache miss for key {n}": 20,
    "retrying the upstream call": 3,
    "slow query on table orders": 2,
}
NAMES = ("alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi")
BEAT = "watchdog heartbeat ok"
NEW = "disk quota exceeded for {name}"
EVERY_KIND = pytest.mark.parametrize("tokens", ["words", "log", "template"])


def traffic(count, changes=None, beat=BEAT, seed=0):
    chance, weights = random.Random(f"{seed}{changes}{beat}{count}"), USUAL | (changes or {})
    texts = chance.choices(list(weights), list(weights.values()), k=count)
    lines = [text.format(n=chance.randrange(10**5), name=chance.choice(NAMES)) for text in texts]
    return [beat if beat and number % 50 == 0 else line for number, line in enumerate(lines)]


def watched(**settings):
    stream = Watched(**settings)
    assert stream.feed(traffic(5000)) == []
    return stream


def told(alerts):
    return [(alert["kind"], alert["text"]) for alert in alerts]


@EVERY_KIND
def test_a_new_message_is_one_alert_whatever_its_variants(tokens):
    stream = watched(tokens=tokens)
    (alert,) = stream.feed(traffic(3000, {NEW: 10}) + traffic(6000))
    assert (alert["kind"], alert["rate_before"]) == ("new", 0)
    assert alert["text"].startswith("disk quota exceeded for")
    assert alert["example"].startswith("disk quota exceeded for")
    assert alert["record"] < 5200


@EVERY_KIND
@pytest.mark.parametrize("message", ["retrying the upstream call", "request served in {n} ms"])
def test_a_tenfold_surge_is_one_alert_and_its_end_is_none(tokens, message):
    stream = watched(tokens=tokens)
    (alert,) = stream.feed(traffic(3000, {message: 10 * USUAL[message]}) + traffic(6000))
    assert alert["kind"] == "surging"
    assert alert["text"].startswith(message[:14])
    assert alert["rate_before"] == pytest.approx(10 * USUAL[message], rel=0.2)


@EVERY_KIND
@pytest.mark.parametrize("window", [None, 20])
def test_a_stopped_heartbeat_is_named_though_it_has_left_the_window(tokens, window):
    stream = Watched(tokens=tokens, window=window)
    alerts = stream.feed(traffic(5000) + traffic(4000, beat=None) + traffic(2000), turn=100)
    assert told(alerts) == [("silent", BEAT)]
    assert (alerts[0]["example"], alerts[0]["rate_before"]) == (BEAT, pytest.approx(20, 0.05))


@pytest.mark.parametrize("tokens", ["words", "log"])
@pytest.mark.parametrize(
    "grown",
    ["user {name} logged in via sso", "the user {name} logged in", "user {name} has logged in"],
)
def test_a_message_that_grows_is_new_and_not_silent(tokens, grown):
    alerts = watched(tokens=tokens).feed(traffic(15_000, {"user {name} logged in": 0, grown: 25}))
    assert [each["kind"] for each in alerts] == ["new"]


def test_a_shortened_message_is_new_once_whatever_its_variants():
    alerts = watched().feed(traffic(5000, {"user {name} logged in": 0, "user {name} logged": 25}))
    assert sorted(each["kind"] for each in alerts) == ["new", "silent"]


def test_a_message_is_silent_though_others_hold_each_of_its_pairs():
    others = {"nightly backup failed": 5, "hourly backup done": 5}
    stream = Watched()
    stream.feed(traffic(5000, others | {"nightly backup done": 5}) + traffic(3000, others))
    assert told(stream.alerts) == [("silent", "nightly backup done")]


def test_when_the_commonest_message_stops_the_rest_do_not_surge():
    stream = Watched(tokens="log")
    stream.feed(traffic(5000, {"request served in {n} ms": 300}))
    stream.feed(traffic(20_000, {"request served in {n} ms": 0}))
    assert told(stream.alerts) == [("silent", "request served in <num> ms")]


def test_a_flood_makes_nothing_else_silent_and_in_time_is_the_usual():
    stream = watched(tokens="log")
    flood = [line for usual in traffic(1500) for line in [usual, *["queue is full"] * 20]]
    assert told(stream.feed(flood)) == [("new", "queue is full")]
    assert told(stream.feed(traffic(3000))) == [("silent", "queue is full")]


def test_separate_incidents_are_each_told_even_at_once_or_again():
    stream = watched(tokens="log")
    changes = {"fan has stalled": 5, "slow query on table orders": 20}
    stream.feed(traffic(2000, changes, beat=None) + traffic(7000))
    stream.feed(traffic(2000, {"slow query on table orders": 20}, beat=None))
    assert sorted(told(stream.alerts)) == [
        ("new", "fan has stalled"),
        *[("silent", BEAT)] * 2,
        *[("surging", "slow query on table orders")] * 2,
    ]


def test_a_second_new_message_is_told_though_it_shares_words_with_the_first():
    stream = watched(tokens="log")
    first, second = "fatal error in disk controller", "fatal error in payment gateway"
    stream.feed(traffic(500, {first: 10}) + traffic(500, {first: 10, second: 10}))
    assert told(stream.alerts) == [("new", first), ("new", second)]


def test_a_report_of_several_lines_is_one_incident():
    stream = watched(tokens="template")
    report = ["worker crashed badly", "dumping the core now", "restart has been scheduled"]
    stream.feed([line for seed in range(30) for line in report + traffic(50, seed=seed)])
    assert told(stream.alerts) == [("new", report[0])]


def test_known_words_in_a_new_order_are_new():
    stream = watched()
    stream.feed(traffic(500, {"upstream cache served slow": 10}))
    assert told(stream.alerts) == [("new", "upstream cache served slow")]


def test_known_events_in_a_new_order_are_new_within_a_key():
    def visits(steps, cases):
        return [{"case": f"{steps}{case}", "step": step} for case in cases for step in steps]

    stream = Watched(symbols="step", key="case")
    stream.feed(visits("ABCD", range(500)))
    for case in range(1000, 1400, 4):
        stream.feed(visits("ABCD", range(case, case + 4)) + visits("ABD", [case]))
    assert [(each["kind"], each["pattern"]) for each in stream.alerts] == [("new", ("B", "D"))]


def test_the_passing_of_dates_and_ids_is_no_news():
    lines = [
        f"{'Jan' if n < 9000 else 'Feb'} {n // 3000} 10:{n // 200:02} req a{n // 9:04x}0 {line}"
        for n, line in enumerate(traffic(12_000))
    ]
    assert Watched().feed(lines) == []


def test_a_stream_in_constant_upheaval_raises_few_alerts():
    chance = random.Random(1)
    phases = ["".join(chance.choices("abcdefgh", k=9)) for _ in range(300)]
    assert len(Watched().feed([line for line in phases for _ in range(30)])) <= 10


def test_memory_levels_off_and_news_is_still_heard_among_endless_words():
    chance, stream = random.Random(1), Watched(window=100)

    def babble(count):
        words = ["".join(chance.choices("abcdefghijklmnop", k=7)) for _ in range(10 * count)]
        return [" ".join(words[start::count]) for start in range(count)]

    stream.feed(babble(4000))
    size = stream.lookout.nbytes
    stream.feed([line for _ in range(800) for line in babble(10)])
    stream.feed([line for _ in range(20) for line in [*babble(20), "fan has stalled"]])
    assert stream.lookout.nbytes == size < 8 << 20
    assert told(stream.alerts) == [("new", "fan has stalled")]


@given(st.lists(st.tuples(st.integers(1, 3000), st.booleans()), max_size=5))
def test_findings_do_not_depend_on_turns_or_on_restarts(turns):
    stream, rest = Watched(key=r"user (\w+)"), STORY
    for size, restart in turns:
        stream.feed(rest[:size])
        rest = rest[size:]
        if restart:
            stream.lookout = Lookout({name: a.copy() for name, a in stream.lookout.save().items()})
    stream.feed(rest)
    assert stream.alerts == Watched(key=r"user (\w+)").feed(STORY)
    assert len(stream.alerts) == 3


STORY = traffic(2000) + traffic(1000, {NEW: 9, "retrying the upstream call": 30}, beat=None)


def tick(stream, seconds, others, beat=True):
    """Live traffic in tenths of a second, with a heartbeat every two seconds."""
    for tenth in range(10 * seconds):
        lines = traffic(others, beat=None, seed=stream.now) + [BEAT] * (beat and tenth % 20 == 0)
        stream.feed(lines, pause=0.1)


def test_a_heartbeat_on_a_timer_is_judged_by_time():
    stream = Watched(tokens="log")
    tick(stream, 60, 10)
    tick(stream, 2, 500)
    tick(stream, 120, 1)
    assert [each["whole_stream"] for each in stream.alerts] in ([], [True])
    stream.alerts.clear()
    tick(stream, 15, 1, beat=False)
    assert told(stream.alerts) == [("silent", BEAT)]
    assert (stream.alerts[0]["rate_before"], stream.alerts[0]["rate_unit"]) == (30, "per minute")


def test_the_whole_stream_can_surge():
    stream = Watched(tokens="log")
    tick(stream, 30, 10)
    tick(stream, 30, 100)
    (alert,) = stream.alerts
    assert (alert["kind"], alert["whole_stream"]) == ("surging", True)
    assert alert["rate_now"] == pytest.approx(10 * alert["rate_before"], rel=0.1)


def test_a_live_stream_can_go_quiet_but_a_replay_just_ends():
    live, replay = Watched(), Watched()
    tick(live, 30, 1)
    replay.feed(traffic(50_000), turn=1000, pause=0.2)
    assert live.lookout.quiet(live.now + 9 * SECOND, "normal") is None
    assert live.lookout.quiet(live.now + 11 * SECOND, "normal").whole_stream
    assert replay.lookout.quiet(replay.now + 3600 * SECOND, "normal") is None
    live.now += 600 * SECOND
    tick(live, 30, 1)
    assert live.alerts == [], "the pause is no fault of any one message"


@pytest.mark.parametrize("backlog", [0, 6000])
def test_an_outage_is_no_surge_and_leaves_the_usual_rate_alone(backlog):
    stream = Watched()
    stream.feed(traffic(1500), turn=5, pause=0.1)
    stream.now += 120 * SECOND
    stream.feed(traffic(backlog), turn=100, pause=0.1)
    stream.feed(traffic(500), turn=5, pause=0.1)
    assert stream.alerts == []
    alert = stream.lookout.quiet(stream.now + 60 * SECOND, "normal")
    assert alert.rate_before == pytest.approx(3000, rel=0.05)


def test_a_gap_in_replayed_times_is_one_alert():
    times = [START // SECOND - 10**6 + n + 3600 * (n > 3000) for n in range(5000)]
    records = [{"at": at, "text": line} for at, line in zip(times, traffic(5000), strict=True)]
    (alert,) = Watched(time="at").feed(records)
    assert (alert["kind"], alert["whole_stream"], alert["rate_before"]) == ("silent", True, 60)


@pytest.mark.parametrize(("name", "tokens"), [("OpenSSH", "log"), ("HDFS", "template")])
def test_planted_incidents_in_real_logs(data, name, tokens):
    story = stories.story(stories.log_source(data, name, tokens), seed=1, rounds=2)
    assert stories.judge(story, Watched(tokens=tokens).feed(story.records)) == ([], [])
