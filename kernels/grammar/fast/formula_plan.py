"""Plans the mining of a regular bias that has deletions and selections, but no copies."""

from typing import NamedTuple

from motifd.kernels.grammar.bias import Nonterminal, Support
from motifd.kernels.grammar.family import Family, Site
from motifd.kernels.grammar.fast.automata import Automaton, Language
from motifd.kernels.grammar.fast.lengths import Shape


class FormulaPlan(NamedTuple):
    automaton: Automaton
    """Mirrored if matches can start anywhere and be of any length: one pass then finds them all."""
    sites: tuple[Site, ...]
    support: Support
    span: int | None


def plan_formulas(family: Family, language: Language) -> FormulaPlan:
    """Raises Shape if the bias makes copies or is not regular."""
    bias = family.bias
    if family.templates:
        raise Shape("it makes copies")
    if bias.support != "entire" and bias.span is None:
        language = language.mirror
    automaton = language.automaton((Nonterminal(bias.start),), reports=True)
    return FormulaPlan(automaton, family.sites, bias.support, bias.span)
