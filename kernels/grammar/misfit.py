"""Why a bias finds nothing, where a lower threshold is not the cure."""

from collections.abc import Sequence

import numpy as np

from motifd.kernels.grammar.bias import Bias, Member, Token, flatten
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.sets import membership


def misfit(bias: Bias, tokens: Sequence[str]) -> str | None:
    """A likely mistake behind an empty result, given the distinct tokens of the data."""
    if not any(site.productions for site in Family(bias).sites):
        return (
            f"bias {bias.name} has no choice that its first head, {bias.start}, leads to; "
            "mark productions `select` or `delete`, or a nonterminal @"
        )
    if not tokens:
        return None
    cure = "see the tokens with `motifd tokens`, and correct the bias or --tokens"
    if absent := set(bias.literals).difference(tokens):
        return f"bias {bias.name} expects {Token(min(absent))}, which is no token here; {cure}"
    used = {name for each in bias.productions for _, name in each.variables}
    symbols = (symbol for each in bias.productions for symbol in flatten(each.body))
    used.update(symbol.set for symbol in symbols if isinstance(symbol, Member))
    held = int(np.bitwise_or.reduce(membership(bias, tokens)))
    if empty := sorted(name for name in used if not held & bias.set_bits[name]):
        return f"set {empty[0]} of bias {bias.name} holds no token here; {cure}"
    return None
