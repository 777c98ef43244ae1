"""The engine follows from a bias's structure, not from its name or spelling."""

import pytest

from motifd.kernels.grammar import GrammarMiner, parse_bias, preset_names
from motifd.kernels.grammar.fast import choose_engine, explain
from tests.kernels.grammar.samples import Feed, mined, preset, supports

ENGINES = {
    "disjunctions": "formulas",
    "embedded-subtrees": "embedded-trees",
    "itemsets": "eclat",
    "subsequences": "subsequences",
    "substrings": "chains",
    "subtrees": "induced-trees",
    "supersets": "formulas",
}
WORDS = ["abcab", "cabb", "bca", "abcab", "aa", "b"]
TREES = ["(a(b)(c(b)))", "(a(c(b)(a))(b))", "(c(b)(a(b)))"]

RESPELT = [
    ("subsequences", "S -> @R\nR -> G x ^R  for x in any\ndefault R -> G\nG -> any G | ()"),
    ("subsequences", "A -> @C\nB -> () | B any\ndefault C -> B\nC -> B t ^C  for t in any"),
    ("subsequences", "S -> @R\nR -> ^R x G  for x in any\ndefault R -> G\nG -> G G | any | ()"),
    (
        "subsequences",
        "support substring\nS -> T\nT -> @R\nR -> G x ^R  for x in any\ndefault R -> ()\n"
        "G -> y G | ()  for y in any",
    ),
    ("itemsets", "sorted\nS -> @R\ndefault R -> G\nR -> G x ^R  for x in any\nG -> G any | ()"),
    ("itemsets", "sorted\nS -> @R\nR -> ^R x any*  for x in any\ndefault R -> any*"),
    ("substrings", "S -> N @N\nN -> x ^N  for x in any\ndefault N -> any*"),
    ("substrings", "support substring\nS -> @N\nN -> ^N x  for x in any\ndefault N -> ()"),
    (
        "subtrees",
        'support substring\nselect S -> "(" i @L ")"  for i in any\n'
        'L -> L "(" i ^L ")" ^L  for i in any\ndefault L -> ()',
    ),
    (
        "subtrees",
        'Top -> any* @Node any*\nF -> F T | ()\nT -> "(" any F ")"\ndefault K -> F\n'
        'K -> F "(" x ^K ")" ^K  for x in any\nNode -> "(" x ^K ")"  for x in any',
    ),
    (
        "embedded-subtrees",
        'support substring\nset L = /\\w+/\nselect S -> T & "(" x @I ")"  for x in L\n'
        'G -> G any | ()\ndefault I -> G\nI -> G (T & "(" x ^I ")") ^I  for x in L\n'
        'T -> "(" L T* ")"',
    ),
    ("supersets", 'show remaining "" " " ""\nS -> ()\ndelete S -> S x  for x in any'),
    (
        "disjunctions",
        'show remaining "" " " ""\ndelete S -> G x G  for x in any\nG -> G G | () | any',
    ),
]

# Each is one slip away from a shape that a fast engine takes.
NEAR_MISSES = [
    'S -> @A | "a"\nA -> any* x ^A  for x in any\ndefault A -> any*',
    "S -> @P\nP -> x ^P x  for x in any\ndefault P -> any*",
    'delete S -> "(" S ")" S | x  for x in any\nS -> ()',
    'support substring\nselect S -> "(" x @K ")"  for x in any\ndefault K -> F\n'
    'K -> F "(" x ^K ")" ^K  for x in any\nF -> "(" any ")" F | ()',
    'support substring\nselect S -> "(" x @K ")"  for x in any\ndefault K -> any*\n'
    'K -> any* "(" x ^K ")" ^K  for x in any',
]


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_has_a_fast_engine(name):
    assert explain(preset(name)).engine == ENGINES[name]


@pytest.mark.parametrize(("name", "source"), RESPELT)
def test_another_spelling_gets_the_same_engine_and_patterns(name, source):
    bias = parse_bias(source, name="mine")
    assert explain(bias).engine == ENGINES[name]
    data = TREES if "subtrees" in name else WORDS
    expected = supports(mined(preset(name), data, 2))
    assert expected
    assert supports(mined(bias, data, 2, engines=choose_engine)) == expected


@pytest.mark.parametrize("source", NEAR_MISSES)
def test_other_shapes_are_left_to_the_general_engine(source):
    bias = parse_bias(source, name="mine")
    assert choose_engine(bias) is None
    assert explain(bias).engine == "cyk"


def test_an_explanation_says_what_stands_in_the_way():
    text = str(explain(parse_bias(NEAR_MISSES[2], name="nested")))
    assert "may delete S -> x, for each x in any" in text
    assert "Not regular without copies: S is neither left nor right recursive." in text


def test_subsequences_of_records_are_subsequences():
    source = """
        set Key = "a" "b"
        S -> @Rest
        Rest -> Record* k v ^Rest  for k in Key, v in any
        default Rest -> Record*
        Record -> Key any
    """
    assert explain(parse_bias(source, name="records")).engine == "subsequences"
    found = mined(source, ["abbcaa", "bcabaa", "abaab", "abcaaa"], 2, engines=choose_engine)
    assert supports(found) == {tuple(each): 2 for each in ("ab", "bc", "aa", "abaa", "bcaa")}


def test_analysis_gives_up_on_rows_that_grow_without_end():
    source = """
        support positions
        span 3
        Top -> S @S
        S -> ^S any* | any any*
        default S -> ^S x  for x in any
    """
    assert explain(parse_bias(source, name="growing")).engine == "cyk"


def test_find_reads_a_pattern_that_grew_leftwards():
    source = "S -> @R\nR -> ^R x any*  for x in any\ndefault R -> any*"
    miner = GrammarMiner(parse_bias(source, name="leftwards"))
    miner.update(*Feed().move([(None, word) for word in WORDS]), 3)
    assert miner.find(list("abcab"))[0] == 2


def test_a_huge_gap_costs_nothing():
    bias = preset("subsequences", max_gap=10**9)
    assert explain(bias).engine == "chains"
    expected = supports(mined(preset("subsequences"), WORDS, 2))
    assert supports(mined(bias, WORDS, 2, engines=choose_engine)) == expected
