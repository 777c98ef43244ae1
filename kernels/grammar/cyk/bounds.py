"""What can be said of a nonterminal's matches without parsing. Refining never undoes it."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from motifd.kernels.grammar.bias import Bias, Nonterminal, Production, Token, flatten

ENDLESS = 1 << 30
T = TypeVar("T")


def lengths(bias: Bias) -> dict[str, tuple[int, int]]:
    """The fewest and the most tokens that each nonterminal can match."""

    def total(production: Production, known: dict[str, int]) -> int:
        symbols = flatten(production.body)
        parts = (known[each.name] if isinstance(each, Nonterminal) else 1 for each in symbols)
        return min(sum(parts), ENDLESS)

    # From above, so that a cycle leaves its greatest length endless.
    least, most = (_fixed_point(bias, ENDLESS, total, best) for best in (min, max))
    return {name: (least[name], most[name]) for name in bias.rules}


def openings(bias: Bias, lengths: dict[str, tuple[int, int]]) -> dict[str, str]:
    """The nonterminals whose matches, if not empty, all start with one token, and that token."""

    def first(production: Production, known: dict[str, set[str | None]]) -> set[str | None]:
        tokens: set[str | None] = set()
        for symbol in flatten(production.body):
            if not isinstance(symbol, Nonterminal):
                return tokens | {symbol.text if isinstance(symbol, Token) else None}
            tokens |= known[symbol.name]
            if lengths[symbol.name][0]:
                break
        return tokens

    def union(sets: Iterable[set[str | None]]) -> set[str | None]:
        tokens = set[str | None]().union(*sets)
        return tokens if len(tokens) <= 1 else {None}  # None is more than one

    found = _fixed_point(bias, set[str | None](), first, union)
    return {name: token for name, tokens in found.items() for token in tokens if token is not None}


def _fixed_point(
    bias: Bias,
    start: T,
    of_production: Callable[[Production, dict[str, T]], T],
    join: Callable[[Iterable[T]], T],
) -> dict[str, T]:
    known, previous = dict.fromkeys(bias.rules, start), None
    while known != previous:
        previous = dict(known)
        for name, productions in bias.rules.items():
            known[name] = join(of_production(each, known) for each in productions)
    return known
