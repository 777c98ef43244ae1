"""The seven derivation rules, on the examples of the paper's section 3."""

import pytest

from motifd.kernels.grammar import parse_bias
from motifd.kernels.grammar.derivation import Grammar
from tests.kernels.grammar.samples import mined, preset

A = 'A -> "a" A | "b" A | "a" | "b"'
A_COPIED = """A' -> "a" A | "b" A | "a" | "b\""""


def grammar(*lines):
    return Grammar("S", parse_bias("\n".join(lines), name="paper").productions)


def written(grammar):
    return sorted(map(str, grammar.productions))


EXAMPLE = grammar("S -> A A", A)
START, A_THEN_MORE, B_THEN_MORE, JUST_A, _ = EXAMPLE.productions


@pytest.mark.parametrize(
    ("derived", "lines"),
    [
        (EXAMPLE.delete(A_THEN_MORE).delete(B_THEN_MORE), ["S -> A A", 'A -> "a" | "b"']),
        (
            EXAMPLE.copy("A", "A'"),
            [
                "S -> A A | A' A | A A' | A' A'",
                """A -> "a" A | "a" A' | "b" A | "b" A' | "a" | "b\"""",
                """A' -> "a" A | "a" A' | "b" A | "b" A' | "a" | "b\"""",
            ],
        ),
        (EXAMPLE.select(JUST_A), ["S -> A A", 'A -> "a"']),
        (EXAMPLE.rewrite(START, 0, A_THEN_MORE), ['S -> A A | "a" A A', A]),
        (EXAMPLE.substituting_rewrite(START, 0, A_THEN_MORE), ['S -> "a" A A', A]),
        (EXAMPLE.local_copy(START, 0, "A'"), ["S -> A A | A' A", A_COPIED, A]),
        (EXAMPLE.substituting_local_copy(START, 0, "A'"), ["S -> A' A", A_COPIED, A]),
    ],
    ids=["D", "C", "S", "R", "SR", "LC", "SLC"],
)
def test_the_papers_example(derived, lines):
    assert written(derived) == written(grammar(*lines))


def test_rules_on_productions_with_variables():
    start = grammar("S -> x S for x in any")
    (rule,) = start.productions
    assert written(start.select(rule, ("a",))) == ['S -> "a" S']
    assert written(start.delete(rule, ("a",))) == ['S -> x S  for x in any except "a"']
    assert written(start.substituting_rewrite(rule, 0, rule)) == [
        "S -> x x' S  for x in any, x' in any"
    ]


def test_a_rewrite_needs_a_production_of_that_nonterminal():
    with pytest.raises(ValueError, match="does not rewrite"):
        EXAMPLE.rewrite(START, 0, START)


def test_a_result_prints_as_the_grammar_that_its_choices_derive():
    (result,) = mined(preset("substrings"), ["ab"], 1, report="maximal", productions=True)
    assert set(result.productions) == {
        "S -> Rest_1",
        'Rest_1 -> "a" Rest_2',
        'Rest_2 -> "b" Rest_3',
        "select Rest_3 -> x @Rest  for x in any",
        "default Rest_3 -> ()",
        "Rest -> x ^Rest  for x in any",
        "default Rest -> ()",
    }
