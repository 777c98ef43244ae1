"""Finds the *holes* of a bias: sites that every match passes through exactly once.

If all sites are holes, a narrowed grammar is a row of symbols with some holes left in it, and a
choice writes a body into one. So its matches can be grown from those of its parent.
"""

from collections import Counter
from typing import NamedTuple, TypeAlias

from motifd.kernels.grammar.bias import Body, Both, Nonterminal, Symbol, flatten
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.fast.lengths import Shape, reach, uses

HOLE = "@"

Row: TypeAlias = Body
"""Symbols in which exactly the holes are marked."""


class Offer(NamedTuple):
    production: int
    body: Row


def is_hole(symbol: Symbol) -> bool:
    return isinstance(symbol, Nonterminal) and symbol.mark == HOLE


def holes(row: Row) -> list[Nonterminal]:
    return [each for each in flatten(row) if isinstance(each, Nonterminal) and each.mark == HOLE]


def starting_row(family: Family) -> Row:
    """The start symbol, written out until every site shows. Raises Shape if one never does."""
    bias = family.bias
    if any(site.deletes for site in family.sites):
        raise Shape("it has `delete` productions")
    graph = uses(bias)
    mentions = Counter([bias.start])
    for name in reach(graph, [bias.start]):
        mentions.update(each.name for rule in bias.rules[name] for each in rule.nonterminals)

    row: list[Symbol] = []
    waiting: list[Symbol] = [Nonterminal(bias.start)]
    while waiting:
        symbol = waiting.pop()
        if isinstance(symbol, Both):
            raise Shape("it uses &")
        if not isinstance(symbol, Nonterminal) or is_hole(symbol):
            row.append(symbol)
            continue
        first, *others = bias.rules[symbol.name]
        once = mentions[symbol.name] == 1
        if once and first.kind == "select":
            row.append(Nonterminal(symbol.name, "@"))
        elif once and not others and not first.variables:
            waiting += reversed(first.body)
        else:
            row.append(Nonterminal(symbol.name))
    if [hole.name for hole in holes(tuple(row))] != [site.name for site in family.sites]:
        raise Shape("a match need not use each choice exactly once")
    return tuple(row)


def offers(family: Family, hole: Nonterminal) -> list[Offer]:
    """What can be written into a hole."""
    productions = family.bias.productions
    return [
        Offer(index, _marked(productions[index].body, productions[index].kind != "select"))
        for index in family.offers(hole.name)
    ]


def _marked(body: Body, in_copy: bool) -> Row:
    def mark(symbol: Symbol) -> Symbol:
        if isinstance(symbol, Both):
            return Both(symbol.guard, _marked(symbol.body, in_copy))
        if isinstance(symbol, Nonterminal) and symbol.mark == "^":
            return Nonterminal(symbol.name, "@" if in_copy else "")
        return symbol

    return tuple(map(mark, body))
