"""What the text of a bias means, and what is said when it is wrong."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar import limits, misfit, parse_bias, preset_source
from tests.kernels.grammar.samples import mined, supports


def matches(body, texts, rest=""):
    """Those of the texts that a body matches whole."""
    source = f"S -> Mark {body}\nselect Mark -> x for x in any\n{rest}"
    found = mined(source, [[f"#{text}", *text] for text in texts], 1)
    return sorted(each.pattern[0][1:] for each in found)


@pytest.mark.parametrize(
    ("source", "place", "words"),
    [
        ("", "1, column 1", "no production"),
        ("S -> a", "1, column 6", 'write "a" for a token'),
        ('S "a"', "1, column 3", "write '->'"),
        ('S -> "a', "1, column 6", "never closed"),
        ('S -> "a" |', "1, column 11", "unexpected end of line; write () for an empty body"),
        ('S ::= "a"', "1, column 3", "write '->'"),
        ('\n// note\nS -> "a"', "2, column 1", "a comment with #"),
        ("support: positions", "1, column 8", "leave it out"),
        ("support", "1, column 8", "entire, substring or positions"),
        ("suport positions", "1, column 8", "or start the line with select"),
        ('S -> span\n\n  # next\nspan -> "a"', "4, column 6", "another name"),
        ('set A = "a", "b"', "1, column 12", "with spaces"),
        ("set A = /a/i", "1, column 12", "flags inside"),
        ('My-Rule -> "a"', "1, column 3", "only letters"),
        ('S -> ("a" | "b")', "1, column 7", "do not group"),
        ("S -> x for x in /a/", "1, column 17", "`set Name = ...`"),
        ("S -> x y for x, y in any", "1, column 15", "y in Set`"),
        ('S -> "a";', "1, column 9", "ends with its line"),
        ('# one\nS -> "a"\n  | $', "3, column 5", "double quotes"),
        ('S -> "\\q"', "1, column 6", "bad escape"),
        ("S -> x for x in Nope", "1, column 17", "add `set Nope"),
        ('S -> "a" for x in any', "1, column 14", "no body uses x"),
        ("S -> x for x in any, x in any", "1, column 22", "rename the variable"),
        ("S -> x* for x in any", "1, column 6", "write it out"),
        ('select S -> "a"\nS -> "b"', "2, column 1", "all of them or none"),
        ('S -> @A\ndelete A -> "a"', "1, column 6", "needs fixed productions"),
        ("S -> @any", "1, column 7", "no production to copy"),
        ('S -> A & "a"\nselect A -> "a"', "1, column 6", "move it after the &"),
        ('S -> x (A & x) for x in any\nA -> "a"', "1, column 1", "both sides"),
        ('span 3\nS -> "a"', "1, column 6", "add `support substring`"),
        ('support positions\nspan 0\nS -> "a"', "2, column 6", "1 or more"),
        ('support all\nS -> "a"', "1, column 9", "entire, substring, positions"),
        ('sorted\nsorted\nS -> "a"', "2, column 1", "given twice"),
        ("set A = /(/\nS -> A", "1, column 9", "correct the regular expression"),
        ("set A = /((a{999}){999}){999}/\nS -> A", "1, column 9", "too large"),
        ('set S = "a"\nS -> "a"', "2, column 1", "is a set"),
        ('set any = "a"\nS -> any', "1, column 5", "already a set"),
        ("S -> any{3,2}", "1, column 10", "swap them"),
        ("S -> any{n}", "1, column 10", "add `parameter n`"),
        ("S -> any{99999999999999}", "1, column 10", "too large"),
        ("S -> " + "(S & " * 2000 + "any" + ")" * 2000, "1, column 47", "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_gives_the_place_and_the_cure(source, place, words):
    with pytest.raises(MotifdError) as error:
        parse_bias(source, name="mine")
    assert str(error.value).startswith(f"bias mine, line {place}: ")
    assert words in str(error.value)
    assert "\n" not in str(error.value)


PIECES = ["S", "A", "x", "->", "|", '"a"', "(", ")", "&", "@", "^", "*", "{", "}", ",", "2", "\n"]
PIECES += ["\nS ->", "for", "in", "any", "set", "=", "/a/", "select", "delete", "span", "not"]


@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_any_text_is_a_bias_or_a_clear_error(pieces):
    try:
        mined(" ".join(["S ->", *pieces]), ["a", "aa"], 1)
    except MotifdError as error:
        message = str(error)
    else:
        return
    assert message.startswith("bias test")


def test_an_oversized_bias_and_an_unknown_preset_are_refused():
    with pytest.raises(MotifdError, match="longer than 65,536"):
        parse_bias("#" * 70_000, name="long")
    with pytest.raises(MotifdError, match="one of disjunctions, "):
        preset_source("../syntax")


def test_a_slow_regular_expression_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.02)
    with pytest.raises(MotifdError, match="avoid nested repeats"):
        mined("set A = /(a|aa)+(a|aa)+b/\nselect S -> x for x in A", [["a" * 500 + "cb"]], 1)


@pytest.mark.parametrize(
    ("body", "lengths"),
    [
        ('"a"*', range(9)),
        ('"a"+', range(1, 9)),
        ('"a"?', [0, 1]),
        ('"a"{5}', [5]),
        ('"a"{2,7}', range(2, 8)),
        ('"a"{3,}', range(3, 9)),
        ('"a"{0,1000000}', range(9)),
    ],
)
def test_repetition(body, lengths):
    assert matches(body, ["a" * n for n in range(9)]) == ["a" * n for n in lengths]


@pytest.mark.parametrize(
    ("rules", "wanted"),
    [
        ('A -> A "a" | "b"', ["b", "ba"]),
        ('A -> B | "a"\nB -> A | ()', ["", "a"]),
        ('A -> A A | "a" | ()', ["", "a", "aa"]),
        ("A -> x any* x for x in any", ["aa", "aba"]),
        ('A -> B & any* "a"\nB -> any any', ["aa", "ba"]),
        ('set A = not "a"', ["b"]),
        ("set A = /[ab]/  # the whole token", ["a", "b"]),
        ('A -> "a"\n\t| "b" "a"', ["a", "ba"]),
        ('A -> "a"\r\n\n  # not | "b"\n  | "b" "a"', ["a", "ba"]),
        ("A -> x x\n  for x in any", ["aa"]),
    ],
)
def test_recursion_cycles_ambiguity_variables_and_sets(rules, wanted):
    assert matches("A", ["", "a", "b", "aa", "ab", "ba", "aba"], rules) == wanted


@pytest.mark.parametrize("rules", ['A -> A "a" | ()', 'A -> "a" A | ()', 'A -> "a" A "a" | "a"?'])
def test_recursion_deeper_than_the_call_stack_is_allowed_to_go(rules):
    assert matches("A", ["a" * 700, "a" * 350 + "b" + "a" * 350], rules) == ["a" * 700]


def test_parameters():
    source = "parameter most = 2\nparameter width\nsupport substring\nspan width\nS -> any{1,most}"
    bias = parse_bias(source, name="test", parameters={"other": 1})
    assert (bias.parameters, bias.span) == (("most", "width"), None)
    assert "any{1,2}" in bias.repeats
    bias = parse_bias(source, name="test", parameters={"most": 5, "width": 7})
    assert bias.span == 7
    assert "any{1,5}" in bias.repeats
    with pytest.raises(MotifdError, match="most is -1"):
        parse_bias(source, name="test", parameters={"most": -1})


def test_quoted_tokens_are_kept_as_written():
    source = r'select S -> "#" "\"" "for" "é\\"'
    assert supports(mined(source, [["#", '"', "for", "é\\"]], 1)) == {("#", '"', "for", "é\\"): 1}


def test_a_pattern_has_its_tokens_in_the_order_they_match():
    source = 'select S -> "(" B A ")" | A B\nselect A -> "a"\nselect B -> "b"'
    assert supports(mined(source, ["(ba)", "ab"], 1, report="maximal")) == {
        tuple("(ba)"): 1,
        tuple("ab"): 1,
    }


def test_no_choice_is_out_of_reach_whichever_is_written_first():
    rules = ['select A -> "a" | "b"', 'select B -> "a" | "c"', "select C -> A | B"]
    for order in (rules, rules[::-1]):
        found = mined("\n".join(["S -> C", *order]), ["a"], 1, report="maximal")
        assert sorted(each.text for each in found) == [
            "A = a, B = a",
            "A = a, B = c",
            "A = b, B = a",
            "C = A, A = a",
            "C = B, B = a",
        ]


def test_without_default_the_end_of_a_pattern_is_a_choice():
    source = "S -> @Rest\nRest -> x ^Rest for x in any\n{} Rest -> ()"
    assert len(mined(source.format("default"), ["ab"], 1)) == 2
    assert [each.text for each in mined(source.format(""), ["ab"], 1, report="maximal")] == [
        "Rest = a Rest, Rest = b Rest, Rest = ()"
    ]


@pytest.mark.parametrize(
    ("source", "sequences", "texts"),
    [
        (
            "S -> @A @A\nA -> x for x in any",
            ["aa"],
            {"A_1 = a", "A_2 = a", "A_1 = a, A_2 = a"},
        ),
        (
            "S -> @T\nT -> x ^T ^T for x in any\ndefault T -> ()",
            ["ab"],
            {"T_1 = a", "T_1 = a, T_2 = b", "T_1 = a, T_3 = b"},
        ),
        (
            'S -> @T\nT -> "a" ^T ^T | "b"',
            ["abb"],
            {"T_1 = a T_2 T_3" + rest for rest in ("", ", T_2 = b", ", T_3 = b")}
            | {"T_1 = a T_2 T_3, T_2 = b, T_3 = b"},
        ),
        (
            'set C = "p" "q"\nS -> c @A for c in C\nA -> "a"',
            ["pa", "qa"],
            {"A_1[p] = a", "A_1[q] = a", "A_1[p] = a, A_1[q] = a"},
        ),
    ],
    ids=range(4),
)
def test_a_text_tells_copies_apart(source, sequences, texts):
    assert sorted(each.text for each in mined(source, sequences, 1)) == sorted(texts)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('A -> "a"\nS -> A B\nselect B -> "b"', "no choice that its first head, A, leads to"),
        ("S -> ^A\nA -> x ^A for x in any", "no choice"),
        (preset_source("subtrees"), 'expects "("'),
        ("set A = /A/\nselect S -> x for x in A", "set A of bias test holds no token"),
    ],
    ids=range(4),
)
def test_why_a_bias_finds_nothing(source, words):
    assert words in misfit(parse_bias(source, name="test"), ["a", "b"])


def test_a_bias_that_suits_the_data_is_no_misfit():
    bias = parse_bias('set Unused = "z"\nselect S -> "a" x for x in any', name="test")
    assert misfit(bias, ["a", "b"]) is None


def test_fifty_thousand_tokens_are_not_fifty_thousand_productions():
    sequences = [[f"t{n}", "and", f"t{n}"] for n in range(50_000)] + [["t7", "or", "t7"]]
    assert supports(mined("select S -> x any x for x in any", sequences, 2)) == {("t7", "t7"): 2}
