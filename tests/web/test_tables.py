import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import motifd
from motifd.daemon.settings import Settings
from motifd.daemon.web.tables import Table
from tests.rig import supports, wait_until

WORDS = ["disk", "Disks", "is", "full", "é"]
ORDERS = {
    "support": lambda p: -p.support,
    "length": lambda p: -len(p.pattern),
    "pattern": lambda p: [token.casefold() for token in p.pattern],
}


@given(
    st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5).map(" ".join), max_size=20),
    st.sampled_from(["", "IS", "ful dis", "é", "nothing", "?"]),
    st.sampled_from(list(ORDERS)),
    st.booleans(),
)
def test_search_and_order_are_as_defined(documents, search, order, reverse):
    patterns = motifd.mine(documents, min_support=1, tokens="split")
    wanted = [p for p in patterns if all(w in str(p).casefold() for w in search.lower().split())]
    wanted.sort(key=ORDERS[order])
    rows = Table(patterns, 0, Settings(tokens="split"), None).rows(search, order, reverse=reverse)
    ids = [f"{each:016x}" for each in patterns.ids[rows]]
    assert ids == [p.id for p in wanted][:: -1 if reverse else 1]


def listed(site, **query):
    """Every row, page after page."""
    rows = []
    while len(rows) < (page := site.api("patterns", offset=len(rows), **query))["matching"]:
        rows += page["rows"]
        if len(rows) >= page["matching"]:
            break
    return supports(rows)


def documents(count, seed):
    chance = random.Random(seed)
    return [" ".join(chance.choices("abcdefgh", k=4)) for _ in range(count)]


@pytest.mark.parametrize("bias", [None, "subsequences"])
def test_the_table_follows_the_stream(site, bias):
    stream, flags = f"moving-{bias}", ("--bias", bias) if bias else ()

    def agrees():
        expected = supports(site.json("patterns", stream, *flags))
        wait_until(lambda: listed(site, stream=stream, bias=bias) == expected)
        return len(expected)

    site.feed(stream, documents(300, 1), "--min-support", 3, "--window", 400, *flags)
    assert agrees() > 50
    site.feed(stream, documents(300, 2))
    agrees()
    site.cli("drop", stream)
    site.feed(stream, ["x y", "x y"], *flags)
    assert agrees() == (3 if bias else 1)


def test_the_table_outlasts_a_checkpoint_that_cuts_the_journal(site):
    site.feed("cut", ["a b", "a b"], "--min-support", 2, "--window", 30_000)
    assert listed(site, stream="cut") == {("a", "b"): 2}
    site.feed("cut", [f"{n} {'filler ' * 10}" for n in range(60_000)] + ["p q"] * 30_000)
    wait_until(lambda: listed(site, stream="cut") == {("p", "q"): 30_000})


@pytest.mark.parametrize(
    ("bias", "report"), [(None, "all"), *(("itemsets", r) for r in ("all", "closed", "maximal"))]
)
def test_a_preview_is_exact_and_changes_nothing(site, bias, report):
    stream, lines = f"preview-{bias}-{report}", documents(60, 3)
    flags = ("--bias", bias, "--report", report) if bias else ()
    site.feed(stream, lines, "--min-support", 5, *flags)
    before = site.json("patterns", stream, *flags[:2])
    for support in (2, 9):
        expected = motifd.mine(lines, min_support=support, bias=bias, report=report)
        assert listed(site, stream=stream, bias=bias, min_support=support) == supports(expected)
    assert site.json("patterns", stream, *flags[:2]) == before


@pytest.mark.parametrize("settings", [("--tokens", "template"), ("--key", r"user (\w+)")])
def test_a_preview_at_the_streams_own_threshold_is_its_result(site, settings):
    stream = settings[0].strip("-")
    lines = [f"Invalid user {name} from 10.0.0.1" for name in ("ann", "bob", "cy", "dee")] * 5
    site.feed(stream, lines, "--min-support", 2, "--window", 15, *settings)
    own, previewed = (site.api("patterns", stream=stream, min_support=n) for n in (None, 2))
    assert own["rows"] == previewed["rows"] != []


def test_search_finds_a_pasted_line_and_words_without_spaces(site):
    site.feed("pasted", ["Disk full!", "三国演义", "other"] * 2)
    assert listed(site, stream="pasted", search="DISK, full!") == {("disk", "full"): 2}
    assert listed(site, stream="pasted", search="演义") == {tuple("三国演义"): 2}


def test_a_pattern_as_long_as_a_book_is_cut(site):
    site.feed("book", [" ".join(map(str, range(50_000)))] * 2)
    reply = site.get("/api/patterns?stream=book")
    assert len(reply.text) < 10_000
    (row,) = site.api("patterns", stream="book")["rows"]
    assert row["length"] == 50_000
    assert len(site.get(f"/api/pattern?stream=book&id={row['id']}").text) < 10_000


def test_a_bad_question_gets_a_reason(site):
    site.feed("asked", ["a", "a"])
    questions = {
        "patterns?stream=absent": (404, "no stream"),
        "patterns": (400, "stream"),
        "patterns?stream=asked&bias=absent": (400, "no bias"),
        "patterns?stream=asked&min_support=0": (400, "min_support"),
        "patterns?stream=asked&offset=-1": (400, "offset"),
        "patterns?stream=asked&order=colour": (400, "order"),
        "pattern?stream=asked&id=zz": (400, "id"),
        "pattern?stream=asked&id=ffffffffffffffff": (400, "left the result"),
    }
    for question, (status, reason) in questions.items():
        reply = site.get(f"/api/{question}")
        assert (reply.status, reason in reply.text) == (status, True), reply
    assert site.api("patterns", stream="asked", offset=10**9)["offset"] == 0
