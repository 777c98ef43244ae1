"""Proves that part of a grammar matches just a run of one thing, however it is spelt.

`any*`, `Skip -> Skip any | ()` and `Skip -> Skip Skip | any | ()` are all the same run. The
thing, or *atom*, is a token of some set, a record of several, or a whole tree. Only the number
of atoms matters, so a language is a few intervals. Marks are ignored: this is about the grammar
as written.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cached_property
from typing import NamedTuple, TypeAlias

from motifd.kernels.grammar.bias import (
    Bias,
    Body,
    Member,
    Nonterminal,
    Production,
    Symbol,
    Variable,
    flatten,
)

ROUNDS = 24
MOST_INTERVALS = 8


class Leaf(Enum):
    ATOM = 1
    OTHER = 2


class Run(NamedTuple):
    least: int
    most: float


STAR = Run(0, math.inf)
ONE = Run(1, 1)
NOTHING = Run(0, 0)

Item: TypeAlias = str | Leaf
Items: TypeAlias = tuple[Item, ...]
Graph: TypeAlias = Mapping[str, Iterable[str]]


class Shape(Exception):
    """A bias has not the form that an engine needs. The message says what is in the way."""


def reach(graph: Graph, names: Iterable[str]) -> set[str]:
    """`names`, and all that they lead to."""
    found = set(names)
    waiting = list(found)
    while waiting:
        new = set(graph[waiting.pop()]) - found
        found |= new
        waiting += new
    return found


def uses(bias: Bias) -> dict[str, set[str]]:
    """The nonterminals in each nonterminal's bodies."""
    return {
        name: {symbol.name for production in rules for symbol in production.nonterminals}
        for name, rules in bias.rules.items()
    }


def loosened(production: Production) -> Body:
    """The body, with its set in place of each variable that occurs only once."""
    symbols = list(flatten(production.body))
    sets: dict[Symbol, Symbol] = {
        Variable(name): Member(values)
        for name, values in production.variables
        if symbols.count(Variable(name)) == 1
    }
    return tuple(sets.get(symbol, symbol) for symbol in production.body)


def item_of(symbol: Symbol) -> Item:
    """For a symbol that starts no atom."""
    return symbol.name if isinstance(symbol, Nonterminal) else Leaf.OTHER


class Lengths:
    """How many atoms each nonterminal can match. `read` finds the atoms in a body."""

    def __init__(self, bias: Bias, read: Callable[[Body], Items]) -> None:
        self.read = read
        self.bodies = {name: list(map(loosened, rules)) for name, rules in bias.rules.items()}
        self.rules = {name: list(map(read, bodies)) for name, bodies in self.bodies.items()}
        self.graph = {
            name: {item for body in bodies for item in body if isinstance(item, str)}
            for name, bodies in self.rules.items()
        }
        self.runs: dict[Item, list[Run]] = {name: [] for name in self.rules}
        self.runs |= {Leaf.ATOM: [ONE], Leaf.OTHER: []}
        self.doubtful = {
            name for name, bodies in self.rules.items() if any(Leaf.OTHER in b for b in bodies)
        }
        """Those that may match more than `runs` says."""
        self._settle()

    @classmethod
    def of_tokens(cls, bias: Bias, *atom: Symbol) -> "Lengths":
        """Where the atom is these tokens or sets, side by side."""

        def read(body: Body) -> Items:
            items: list[Item] = []
            while body:
                is_atom = body[: len(atom)] == atom
                items.append(Leaf.ATOM if is_atom else item_of(body[0]))
                body = body[len(atom) if is_atom else 1 :]
            return tuple(items)

        return cls(bias, read)

    def at_least(self, body: Body) -> list[Run]:
        """Runs that `body` is sure to match."""
        return self._sum(self.read(body)) or []

    def exactly(self, body: Body) -> Run | None:
        """The run that `body` matches, if it is proved to match that and nothing else."""
        items = self.read(body)
        runs = self._sum(items) or []
        if len(runs) != 1 or Leaf.OTHER in items or self.within(body) & self.doubtful:
            return None
        return runs[0]

    def within(self, body: Body) -> set[str]:
        return reach(self.graph, (item for item in self.read(body) if isinstance(item, str)))

    def _settle(self) -> None:
        """Grow each language from nothing. One that can always take another atom has no end."""
        changed = set(self.rules)
        for _ in range(ROUNDS):
            changed = {name for name in self._inner_first if self._grow(name)}
            for name in self._endless():
                if self.runs[name] and self.runs[name][0].most != math.inf:
                    self.runs[name] = [Run(self.runs[name][0].least, math.inf)]
                    changed.add(name)
            if not changed:
                break
        self.doubtful |= changed

    @cached_property
    def _inner_first(self) -> list[str]:
        return sorted(self.rules, key=lambda name: len(reach(self.graph, [name])))

    def _grow(self, name: str) -> bool:
        before = self.runs[name]
        sums = list(map(self._sum, self.rules[name]))
        runs = _merged(before + [run for each in sums for run in each or ()])
        if None in sums or len(runs) > MOST_INTERVALS:
            self.doubtful.add(name)
        self.runs[name] = runs[:MOST_INTERVALS]
        return self.runs[name] != before

    def _sum(self, items: Items) -> list[Run] | None:
        """None if it is too scattered to follow."""
        total = [NOTHING]
        for item in items:
            sums = [Run(a.least + b.least, a.most + b.most) for a in total for b in self.runs[item]]
            total = _merged(sums)
            if len(total) > MOST_INTERVALS:
                return None
        return total

    def _endless(self) -> set[str]:
        """The nonterminals that derive themselves with exactly one atom beside."""
        alone: dict[str, set[str]] = {name: set() for name in self.rules}
        with_one: set[tuple[str, str]] = set()
        for name, bodies in self.rules.items():
            for body in bodies:
                solid = [at for at, item in enumerate(body) if not self._holds(item, 0)]
                singles = {at for at, item in enumerate(body) if self._holds(item, 1)}
                for at, item in enumerate(body if len(solid) <= 2 else ()):
                    others = [other for other in solid if other != at]
                    if not isinstance(item, str) or len(others) > 1:
                        continue
                    if not others:
                        alone[name].add(item)
                    if singles.intersection(others) if others else singles - {at}:
                        with_one.add((name, item))
        same = {name: reach(alone, [name]) for name in self.rules}
        return {name for head, item in with_one for name in same[item] if head in same[name]}

    def _holds(self, item: Item, count: int) -> bool:
        return any(run.least <= count <= run.most for run in self.runs[item])


def _merged(runs: list[Run]) -> list[Run]:
    merged: list[Run] = []
    for run in sorted(runs):
        if merged and run.least <= merged[-1].most + 1:
            merged[-1] = Run(merged[-1].least, max(merged[-1].most, run.most))
        else:
            merged.append(run)
    return merged
