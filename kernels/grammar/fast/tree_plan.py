"""Recognises a bias whose patterns are ordered trees, grown one node at a time.

The root is `open x HOLE close`. Each later choice is `skip NODE HOLE`, where the node has the
root's form. If `skip` is any number of trees, the subtrees are induced. If it is any tokens, and
a guard keeps each node a whole tree, they are embedded.
"""

from typing import Literal, NamedTuple

from motifd.kernels.grammar.bias import Body, Both, Member, Nonterminal, Symbol, Token, Variable
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.fast.automata import Language
from motifd.kernels.grammar.fast.lengths import (
    ONE,
    STAR,
    Item,
    Items,
    Leaf,
    Lengths,
    Run,
    Shape,
    item_of,
)
from motifd.kernels.grammar.fast.spine import Offer, Row, holes, is_hole, offers, starting_row
from motifd.kernels.grammar.sets import membership

NOT_A_TREE = "its choices do not each add one bracketed node"


class TreePlan(NamedTuple):
    opening: int
    closing: int
    labels: int
    """The mask of the set that labels come from."""
    root_production: int
    child_production: int
    embedded: bool
    roots: Literal["anywhere", "positions", "whole"]
    """Any node, counting sequences; any node, counting nodes; or the sequence as a whole."""
    span: int | None


class _Node(NamedTuple):
    opening: Token
    labels: Member
    hole: Nonterminal
    closing: Token
    guard: str | None


def plan_tree(family: Family, language: Language) -> TreePlan:
    """Raises Shape if the bias is not proved to describe trees."""
    bias = family.bias
    row = starting_row(family)
    if len(holes(row)) != 1:
        raise Shape(NOT_A_TREE)
    at = row.index(holes(row)[0])
    root = _only_offer(family, holes(row)[0])
    before, node, after = _split(family, root)
    child = _only_offer(family, node.hole)
    skip, child_node, rest = _split(family, child)
    if child_node[:4] != node[:4] or rest != (node.hole,) or holes(after):
        raise Shape(NOT_A_TREE)

    forest = _Forest(language, node)
    guards = [(Nonterminal(each.guard),) for each in (node, child_node) if each.guard]
    embedded = language.matches_all(skip) and language.matches_all((node.hole,))
    if embedded:
        brackets = membership(bias, [node.opening.text, node.closing.text])
        fits = len(guards) == 2 and not any(brackets & bias.set_bits[node.labels.set])
    else:
        fits = forest.matches(skip, STAR) and forest.matches((node.hole,), STAR)
    if not fits or not all(forest.matches(guard, ONE) for guard in guards):
        raise Shape("what it skips is neither whole trees nor, under a guard, any tokens")
    return TreePlan(
        bias.literals.index(node.opening.text),
        bias.literals.index(node.closing.text),
        bias.set_bits[node.labels.set],
        root.production,
        child.production,
        embedded,
        _roots(language, row[:at] + before, after + row[at + 1 :]),
        bias.span,
    )


def _only_offer(family: Family, hole: Nonterminal) -> Offer:
    found = offers(family, hole)
    if len(found) != 1:
        raise Shape(NOT_A_TREE)
    return found[0]


def _split(family: Family, offer: Offer) -> tuple[Row, _Node, Row]:
    """The node in a body, and what stands on either side of it."""
    variables = family.bias.productions[offer.production].variables
    body = offer.body
    for at, symbol in enumerate(body if len(variables) == 1 else ()):
        guard, inner = (symbol.guard, symbol.body) if isinstance(symbol, Both) else (None, None)
        sides = body[:at], body[at + (4 if inner is None else 1) :]
        if holes(sides[0]) or any(isinstance(s, Variable | Both) for s in sides[0] + sides[1]):
            continue
        match body[at : at + 4] if inner is None else inner:
            case (Token() as opening, Variable(), Nonterminal() as hole, Token() as closing):
                if is_hole(hole) and opening != closing:
                    node = _Node(opening, Member(variables[0][1]), hole, closing, guard)
                    return sides[0], node, sides[1]
    raise Shape(NOT_A_TREE)


def _roots(
    language: Language, before: Body, after: Body
) -> Literal["anywhere", "positions", "whole"]:
    support = language.bias.support
    if support == "entire" and not before and not after:
        return "whole"
    if support == "entire" and language.matches_all(before) and language.matches_all(after):
        return "anywhere"
    if support == "substring" and language.can_be_empty(before + after):
        return "anywhere"
    if support == "positions" and not before and language.can_be_empty(after):
        return "positions"
    raise Shape("it restricts what surrounds the tree")


class _Forest:
    """Counts whole trees, taking each `open label ... close` in a body for one.

    That is sound, by induction on size, if what stands inside each of them is any number of trees.
    """

    def __init__(self, language: Language, node: _Node) -> None:
        self.node = node
        self.insides: dict[Body, list[Body]] = {}
        self.lengths = Lengths(language.bias, self.read)
        self.bodies = self.lengths.bodies

    def read(self, body: Body) -> Items:
        items: list[Item] = []
        insides = self.insides[body] = []
        at = 0
        while at < len(body):
            symbol, end = body[at], self.closed_at(body, at)
            if end:
                insides.append(body[at + 2 : end])
                items.append(Leaf.ATOM)
            else:
                items.append(item_of(symbol))
            at = (end or at) + 1
        return tuple(items)

    def closed_at(self, body: Body, start: int) -> int | None:
        if body[start : start + 2] != (self.node.opening, self.node.labels):
            return None
        steps: dict[Symbol, int] = {self.node.opening: 1, self.node.closing: -1}
        depth = 0
        for at in range(start, len(body)):
            depth += steps.get(body[at], 0)
            if not depth:
                return at
        return None

    def matches(self, body: Body, run: Run) -> bool:
        waiting, seen = [(body, run)], {(body, run)}
        while waiting:
            body, run = waiting.pop()
            if self.lengths.exactly(body) != run:
                return False
            bodies = [body, *(b for name in self.lengths.within(body) for b in self.bodies[name])]
            new = {(inside, STAR) for each in bodies for inside in self.insides[each]} - seen
            seen |= new
            waiting += new
        return True
