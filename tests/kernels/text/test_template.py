"""The `template` tokenizer."""

import csv
import random
import re
import string
from collections import Counter
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.suites.tokenizers import grouping_accuracy
from motifd.kernels.text import Tokenizer, learner
from tests.kernels.text.spelling import restarted, spelt, tokens_of


def templates(*lines, **settings):
    return [row[0] for row in tokens_of("template", lines, **settings)]


def made_up_words(count, seed=0):
    generator = random.Random(seed)
    return ["".join(generator.choices(string.ascii_lowercase, k=6)) + "x" for _ in range(count)]


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(learner, "BUDGET_BYTES", 20_000)


@pytest.mark.parametrize(
    ("first", "second", "template"),
    [
        ("user alice logged in", "user test logged in", "user <*> logged in"),
        ("disk sda is full", "disk sdb is full", "disk <*> is full"),
        ("peer=cache owner= up", "peer=disk owner=bob up", "peer=<*> owner=<*> up"),
        ('no table "orders"', 'no table "users"', 'no table "<*>"'),
        ('lock tag="View Lock"', 'lock tag="x"', 'lock tag="<*>"'),
        ("from 10.0.0.1 () ok", "from 10.0.0.2 (a.example.org) ok", "from <ip> (<*>) ok"),
        (
            "delete blk_1",
            "delete blk_1 blk_2 blk_3 blk_4",
            "delete blk_<num> blk_<num> blk_<num> …",
        ),
        ("[main] INFO done", "[pool-1] INFO done", "[<*>] INFO done"),
        ("Oct 1 22:14:15 mail su: ok", "Oct 2 10:00:00 gateway su: ok", "<*> su: ok"),
        ("GET / HTTP/1.1", "GET /a/b?c=d HTTP/2.0", "GET <path> HTTP/<num>"),
        ("用户12登录", "用户345登录", "用户<num>登录"),
    ],
)
def test_lines_that_differ_in_values_share_a_template(first, second, template):
    assert templates(first, second) == [template, template]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("session opened for user bob", "session closed for user bob"),
        ("user login", "user logout"),
        ("backup ran, success=true", "backup ran, success=false"),
        ('level=info msg="cache hit"', 'level=info msg="cache miss"'),
        ('{"event":"login"}', '{"event":"logout"}'),
        ("the app called onPause now", "the app called onResume now"),
        ("Verbindung zu Knoten 5 getrennt", "Verbindung zu Knoten 5 hergestellt"),
        ("用户12登录成功", "用户12登录失败"),
    ],
)
def test_different_events_stay_apart_behind_a_long_header(first, second):
    header = "2024-01-02 15:04:05 INFO [main] org.example.shop.Server: "
    assert len(set(templates(header + first, header + second))) == 2


def test_a_template_keeps_its_id_and_hash_as_it_widens():
    tokenizer = Tokenizer("template")
    first, _ = tokenizer.encode(["user alice logged in"])
    born_with = tokenizer.vocabulary.hashes(first).tolist()
    assert tokenizer.take_respelled().tolist() == []
    second, _ = tokenizer.encode(["user bob logged in"])
    assert second.tolist() == first.tolist() == tokenizer.take_respelled().tolist()
    assert tokenizer.take_respelled().tolist() == []
    assert tokenizer.vocabulary.hashes(second).tolist() == born_with
    assert tokenizer.vocabulary.spell(first)[0] == ["user <*> logged in"]


def test_lookup_takes_raw_lines_and_templates_and_learns_nothing():
    tokenizer = Tokenizer("template")
    tokens, _ = tokenizer.encode(["user al logged in", "user bo logged in", "disk sda is full"])
    before = tokenizer.save()
    assert tokenizer.lookup("user <*> logged in").tolist() == [tokens[0]]
    phrase = "12:00:01 user zed logged in\ndisk sda is full"
    assert tokenizer.lookup(phrase).tolist() == tokens[1:].tolist()
    assert tokenizer.lookup("disk sdb is full") is None
    assert all(np.array_equal(array, before[name]) for name, array in tokenizer.save().items())


def test_stop_words_are_left_out_and_blank_lines_have_no_token():
    rows = tokens_of(
        "template", ["INFO disk full", " ", "WARN disk full"], stop_words=["info", "Warn"]
    )
    assert rows == [["disk full"], [], ["disk full"]]


@pytest.mark.parametrize("line", ["the handler saw on{}", "{} and {} or {} but {}"])
def test_a_crowd_of_near_templates_stops_growing(line):
    words = iter(made_up_words(2000))
    lines = [re.sub("{}", lambda _: next(words).title(), line) for _ in range(500)]
    assert len(set(templates(*lines))) <= 5 * learner.CROWD


def test_a_crowds_wildcard_survives_a_longer_list():
    lines = [f"the handler saw 1 on{word.title()}" for word in made_up_words(learner.CROWD + 1)]
    assert templates(*lines, "the handler saw 1 2 onX")[-1] == "the handler saw <num> <num> <*>"


def test_state_is_bounded_on_junk_and_busy_templates_survive(small_budget):
    tokenizer, sizes = Tokenizer("template"), []
    busy, _ = tokenizer.encode(["user al logged in", "user bo logged in"])
    for seed in range(1000):
        tokens, _ = tokenizer.encode([" ".join(made_up_words(5, seed)), "user bo logged in"])
        assert tokens[1] == busy[0]
        tokenizer.release(tokens)
        sizes.append(tokenizer.nbytes)
    assert max(sizes[500:]) <= max(sizes[:100])


def test_a_forgotten_template_and_its_successor_read_differently(small_budget):
    junk = [" ".join(made_up_words(5, seed)) for seed in range(100)]
    found = templates("job al ran", "job bo ran", *junk, "job cy ran", "job di ran")
    assert (found[0], found[-1]) == ("job <*> ran", "job <*> ran #2")


FIELDS = ["user", "for", "failed", "alice", "bob", "7", "a=", "b=c", '"x y"', "(z)", "é\0\ud800"]
LINES = st.lists(st.sampled_from(FIELDS), min_size=1, max_size=6).map(" ".join)


@given(st.lists(st.tuples(st.lists(LINES, max_size=12), st.booleans(), st.booleans()), max_size=12))
def test_batches_releases_and_restarts_do_not_change_the_assignment(small_budget, steps):
    whole = Tokenizer("template")
    tokens, lengths = whole.encode([line for lines, _, _ in steps for line in lines])
    spelt(whole, tokens, lengths)
    tokenizer, hashes = Tokenizer("template"), []
    for lines, release, restart in steps:
        batch, _ = tokenizer.encode(lines)
        hashes += tokenizer.vocabulary.hashes(batch).tolist()
        if release:
            tokenizer.release(batch)
        if restart:
            tokenizer = restarted(tokenizer, "template")
    assert hashes == whole.vocabulary.hashes(tokens).tolist()


def test_a_huge_line_gives_a_short_template():
    for line in ("word " * 100_000, "x" * 1_000_000, "1 " * 100_000, "!" * 1_000_000):
        assert len(templates(line)[0]) < 1000


@pytest.mark.parametrize("column", ["Content", "raw"])
def test_grouping_accuracy_on_real_logs(data, column):
    scores = []
    for path in data.glob("logs/*.log"):
        with path.with_suffix(".log_structured.csv").open() as file:
            rows = list(csv.DictReader(file))
        lines = [row[column] for row in rows] if column != "raw" else path.read_text().splitlines()
        scores.append(grouping_accuracy(templates(*lines), [row["EventId"] for row in rows]))
    assert mean(scores) >= (0.92 if column == "Content" else 0.85)


def test_raw_hdfs_lines_read_as_their_events(data):
    counts = Counter(templates(*(data / "logs/HDFS_2k.log").read_text().splitlines()))
    assert len(counts) == 14
    assert counts["<num> INFO dfs.FSDataset: Deleting block blk_<num> file <path>"] == 263
