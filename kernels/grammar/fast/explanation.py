"""Says in words what a bias matches, which engine counts it, and why."""

from typing import NamedTuple

from motifd.kernels.grammar.bias import Bias, spell
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.fast.analysis import Analysis, analyse
from motifd.kernels.grammar.fast.chain_plan import ChainPlan

SUPPORTS = {
    "entire": "the sequences that it matches whole",
    "substring": "the sequences in which it matches a substring",
    "positions": "the positions at which it matches a substring",
}
PATTERNS = {
    "eclat": "Sets of tokens.",
    "subsequences": "Pieces in order, with any tokens between them.",
    "chains": "Pieces in order, with set gaps between them, or none.",
    "induced-trees": "Ordered subtrees in which a child matches a child.",
    "embedded-trees": "Ordered subtrees in which a child matches any descendant.",
}
REASONS = {
    "eclat": "Sequences are sorted, and each choice adds one later token, so a pattern is a set. "
    "Its support is counted by intersecting bitsets of sequences.",
    "subsequences": "Each choice adds a piece after a gap that can be anything. Only the earliest "
    "match in a sequence matters, and one pass from there counts every next choice.",
    "chains": "Every match uses each choice once, and what lies between choices is regular. "
    "The positions where a pattern ends are grown from those of its parent.",
    "induced-trees": "Each choice adds one bracketed node after whole trees. Brackets are matched "
    "once, and patterns grow on the nodes.",
    "embedded-trees": "Each choice adds one node that a guard keeps a whole tree, after any "
    "tokens. Brackets are matched once, and patterns grow on the nodes.",
    "formulas": "The grammar is regular and makes no copies. One pass over a sequence finds the "
    "productions that it needs, and the search never parses it again.",
    "cyk": "Only the general parser fits. Its time grows with the cube of a sequence's length, "
    "or with the square of `span` for each token.",
}
OBSTACLES = {"trees": "a tree pattern", "chains": "a chain", "formulas": "regular without copies"}


class Explanation(NamedTuple):
    matches: tuple[str, ...]
    """Sentences on what the results are and what their support counts."""
    engine: str
    why: tuple[str, ...]

    def __str__(self) -> str:
        parts = {"Matches": self.matches, "Engine": (self.engine,), "Why": self.why}
        return "\n".join(
            f"{'' if at else title:<9}{line}"
            for title, lines in parts.items()
            for at, line in enumerate(lines)
        )


def explain(bias: Bias) -> Explanation:
    analysis = analyse(bias)
    kind = [PATTERNS[analysis.engine]] if analysis.engine in PATTERNS else []
    return Explanation((*kind, *_choices(bias), _support(bias)), analysis.engine, _why(analysis))


def _choices(bias: Bias) -> list[str]:
    family = Family(bias)
    indexes = {index for site in family.sites for index in site.productions}
    indexes.update(index for name in family.templates for index in family.offers(name))
    lines = []
    for production in (bias.productions[index] for index in sorted(indexes)):
        verb = "delete" if production.kind == "delete" else "choose"
        ranges = " and ".join(f"{name} in {values}" for name, values in production.variables)
        ranges = ranges and f", for each {ranges}"
        lines.append(f"A result may {verb} {production.head} -> {spell(production.body)}{ranges}.")
    return lines or ["Nothing: no production can be chosen or deleted, so there are no results."]


def _support(bias: Bias) -> str:
    span = f" of at most {bias.span:,} tokens" if bias.span else ""
    order = ", once tokens are sorted and made distinct" if bias.sorted else ""
    return f"Its support counts {SUPPORTS[bias.support]}{span}{order}."


def _why(analysis: Analysis) -> tuple[str, ...]:
    lines = [REASONS[analysis.engine]]
    if isinstance(analysis.plan, ChainPlan) and analysis.plan.backwards:
        lines.append("Patterns grow to the left, so sequences are read from their ends.")
    if analysis.plan is None:
        lines += [f"Not {OBSTACLES[name]}: {why}." for name, why in analysis.obstacles.items()]
    return tuple(lines)
