import json
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motifd.daemon.settings import Settings
from motifd.daemon.web import excerpts, matching
from motifd.kernels import grammar
from motifd.kernels.text import Tokenizer
from tests.reference.grammar_presets import as_tokens, is_subtree
from tests.rig import wait_until

SAME_CONTACT = """
support positions
span 6
set Contact = /who=.*/
set Event = /did=.*/
S -> c First Other c Then  for c in Contact
Other -> Contact Event | ()
select First -> e  for e in Event
select Then -> e  for e in Event
"""
CALLS = [
    {"user": user, "who": who, "did": did}
    for who, did in [("a", "miss"), ("b", "miss"), ("a", "call"), ("c", "miss"), ("d", "call")]
    for user in "uv"
]

# Settings, records, the pattern to open, and its newest passage with the match in «».
CASES = {
    "words": ([], ["x DISK, is Full!", "İ disk is full"], "disk is full", "İ «disk is full»"),
    "stop-words": (
        ["--stop-words", "into"],
        ["in out", "into in into out"],
        "in out",
        "into «in into out»",
    ),
    "chinese": ([], ["甲三国乙", "丙三国丁"], "三 国", "丙«三国»丁"),
    "chars": (["--tokens", "chars"], ["xa by", "pa bq"], "a   b", "p«a b»q"),
    "log": (
        ["--tokens", "log"],
        ["7 sent to 10.0.0.1 ok", "2024-03-01 10:00:00 35 sent to 192.0.2.9 late"],
        "<num> sent to <ip>",
        "2024-03-01 10:00:00 «35 sent to 192.0.2.9» late",
    ),
    "template": (
        ["--tokens", "template"],
        ["job 1 took 5ms", "2024-03-01 10:00:00 job 22 took 7ms"],
        "job <num> took <num>ms",
        "2024-03-01 10:00:00 «job» 22 «took» 7«ms»",
    ),
    "keyed": (
        ["--symbols", "did", "--key", "user"],
        [{"user": u, "did": d} for d in ("log in", "pay", None) for u in "uv"],
        "log in pay",
        "«log in» / «pay»",
    ),
    "subsequences": (["--bias", "subsequences"], ["a b", "a y a x b z"], "a b", "a y «a» x «b» z"),
    "itemsets": (["--bias", "itemsets"], ["a b", "b x a"], "a b", "«b» x «a»"),
    "far-apart": (
        ["--bias", "subsequences", "--symbols", "did", "--key", "user"],
        [{"user": u, "did": d} for u in "uv" for d in ["start", *[u] * 20, "stop"]],
        "start stop",
        "«start» / «stop»",
    ),
    "subtrees": (
        ["--tokens", "brackets", "--bias", "subtrees"],
        ["(a(b))", "(r(a(x(b)))(a(y)(b)))"],
        "( a ( b ) )",
        "(r(a(x(b)))(«a»(y)(«b»)))",
    ),
    "same-contact": (
        ["--symbols", "who,did", "--key", "user", "--bias", "same.bias"],
        CALLS,
        "did=miss did=call",
        "who=a «did=miss» / who=b did=miss / who=a «did=call»",
    ),
}


def marked(record):
    return "".join(f"«{p}»" if at % 2 else p for at, p in enumerate(record["pieces"]))


@pytest.mark.parametrize("name", CASES)
def test_the_match_is_marked(site, tmp_path, name):
    settings, records, pattern, expected = CASES[name]
    (tmp_path / "same.bias").write_text(SAME_CONTACT)
    lines = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in records)
    site.cli("feed", name, "--min-support", 2, *settings, stdin=lines, cwd=tmp_path)
    bias = settings[settings.index("--bias") + 1].split(".")[0] if "--bias" in settings else None

    def rows():
        page = site.api("patterns", stream=name, bias=bias)
        return [row for row in page["rows"] if " ".join(row["pattern"]) == pattern]

    found = site.api("pattern", stream=name, bias=bias, id=wait_until(rows)[0]["id"])
    assert len(found["passages"]) == 2, found
    assert " / ".join(map(marked, found["passages"][0])) == expected
    assert ("productions" in found) == bool(bias)


def test_an_open_pattern_outlives_its_place_in_the_result(site):
    site.feed("fading", ['{"message": "a b", "host": "h1"}'] * 2, "--min-support", 2)
    opening = {"stream": "fading", "id": site.api("patterns", stream="fading")["rows"][0]["id"]}
    assert site.api("pattern", **opening)["passages"][0][0]["fields"] == [["host", "h1"]]
    site.feed("fading", ["a b c"] * 2)
    wait_until(
        lambda: (found := site.api("pattern", **opening))["support"] == 4 and not found["listed"]
    )


@given(
    st.text(),
    st.sampled_from(["words", "split", "chars", "brackets", "log", "template"]),
    st.data(),
)
def test_marking_never_changes_the_text(text, kind, data):
    text = text[:100]
    tokenizer = Tokenizer(kind)
    names, places = tokenizer.vocabulary.spell(tokenizer.encode([text])[0])
    tokens = [names[place] for place in places]
    marks = [at for at in range(len(tokens)) if data.draw(st.booleans())]
    pieces = excerpts.shown(text, tokens, marks, Settings(tokens=kind))["pieces"]
    assert len(pieces) % 2 == 1
    assert normalize("NFC", "".join(pieces)) == normalize("NFC", text)


trees = st.recursive(
    st.tuples(st.sampled_from("ab"), st.just(())),
    lambda below: st.tuples(st.sampled_from("ab"), st.lists(below, max_size=3).map(tuple)),
    max_leaves=6,
)


@pytest.mark.parametrize("name", ["subtrees", "embedded-subtrees"])
@given(small=trees, large=trees)
def test_a_subtree_is_marked_exactly_when_it_is_there(name, small, large):
    bias = grammar.parse_bias(grammar.preset_source(name), name=name)
    pattern, tokens = as_tokens(small), as_tokens(large)
    labels = [tokens[place] for place in matching.in_grammar(pattern, [tokens], bias)]
    is_there = is_subtree(small, large, embedded=name != "subtrees")
    assert labels == [token for token in pattern if token not in "()" and is_there]
