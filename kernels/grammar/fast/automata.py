"""Turns the regular parts of a grammar into automata whose every state reads one token.

A nonterminal is regular if it recurs only at the right end of bodies, or only at the left.
Variables are kept on a stack from their first occurrence to their last, so `for x in any` costs
one state. An automaton can also report which `select` and `delete` productions a path uses.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from motifd.kernels.grammar.bias import (
    ANY,
    Bias,
    Body,
    Both,
    Member,
    Nonterminal,
    Symbol,
    Token,
    Variable,
)
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.fast.lengths import STAR, Lengths, Shape, loosened, reach, uses

MOST_WORK = 400_000  # steps to build all the automata of one plan: a few tenths of a second
DEEPEST = 100
ACCEPT = -1


class State(NamedTuple):
    """Reads one token. Of `token`, `mask` and `same_as`, one says which."""

    token: int | None = None
    mask: int = 0
    same_as: int | None = None
    """How far down the stack the variable's value is."""
    binds: bool = False
    production: int | None = None
    """The production to report, now that all its variables have values."""
    depths: tuple[int, ...] = ()
    """Where those are on the stack. They are dropped after this token."""


class Edge(NamedTuple):
    target: int
    productions: frozenset[int]
    """Those without variables that it passes through."""


class Automaton(NamedTuple):
    states: list[State]
    edges: list[list[Edge]]
    """From each state and, last, from the start."""


def mirrored(bias: Bias) -> Bias:
    """The bias that matches the same sequences, read backwards."""
    productions = tuple(replace(each, body=backwards(each.body)) for each in bias.productions)
    return replace(bias, productions=productions)


def backwards(body: Body) -> Body:
    return tuple(
        Both(each.guard, backwards(each.body)) if isinstance(each, Both) else each
        for each in reversed(body)
    )


class Language:
    """What is known of one bias's nonterminals. `literals` numbers the quoted tokens."""

    def __init__(self, bias: Bias, literals: tuple[str, ...]) -> None:
        self.bias = bias
        self.literals = literals
        graph = uses(bias)
        self.below = {name: reach(graph, names) for name, names in graph.items()}
        self.cycles = {
            name: [each for each in graph if each in below and name in self.below[each]]
            for name, below in self.below.items()
        }
        """The nonterminals that each is mutually recursive with."""
        self.indexes = Family(bias).indexes
        self.work = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK:
            raise Shape("its automata would be too large")

    @cached_property
    def anything(self) -> Lengths:
        return Lengths.of_tokens(self.bias, Member(ANY))

    @cached_property
    def mirror(self) -> "Language":
        return Language(mirrored(self.bias), self.literals)

    def matches_all(self, body: Body) -> bool:
        return self.anything.at_least(body) == [STAR]

    def can_be_empty(self, body: Body) -> bool:
        return all(isinstance(each, Nonterminal) and each.name in self._nullable for each in body)

    @cached_property
    def _nullable(self) -> set[str]:
        names: set[str] = set()
        while True:
            found = {
                production.head
                for production in self.bias.productions
                if all(isinstance(s, Nonterminal) and s.name in names for s in production.body)
            }
            if found == names:
                return names
            names = found

    def automaton(self, body: Body, *, reports: bool = False, anywhere: bool = False) -> Automaton:
        """Raises Shape if `body` is not plainly regular. `anywhere` lets any tokens come first."""
        self.spend(len(self.bias.productions) // 4)
        builder = _Builder(self, reports)
        start, end = builder.junction(), builder.junction()
        if anywhere:
            builder.sequence(start, [builder.part(Member(ANY))], start, 0)
        builder.sequence(start, [builder.part(symbol) for symbol in body], end, 0)
        edges = [builder.edges(junction, end) for junction in (*builder.exits, start)]
        return Automaton(builder.states, edges)

    def test(self, symbol: Token | Member) -> State:
        if isinstance(symbol, Token):
            return State(token=self.literals.index(symbol.text))
        return State(mask=self.bias.set_bits[symbol.set])


Part = State | str | int  # a token, a nonterminal, or a production to report


class _Builder:
    """Joins states by junctions, then walks the junctions to find the edges."""

    def __init__(self, language: Language, reports: bool) -> None:
        self.language = language
        self.bias = language.bias
        productions = self.bias.productions
        self.reported = {at for at, each in enumerate(productions) if reports and not each.fixed}
        self.changing = {productions[at].head for at in self.reported}
        self.indexes = language.indexes
        self.states: list[State] = []
        self.exits: list[int] = []  # the junction after each state
        self.entries: list[list[int]] = []  # the states after each junction
        self.links: list[list[tuple[int, frozenset[int]]]] = []

    def junction(self) -> int:
        self.language.spend(4)
        self.entries.append([])
        self.links.append([])
        return len(self.links) - 1

    def link(self, source: int, target: int, *productions: int) -> None:
        self.links[source].append((target, frozenset(productions)))

    def part(self, symbol: Symbol) -> Part:
        if isinstance(symbol, Token | Member):
            return self.language.test(symbol)
        if isinstance(symbol, Nonterminal):
            return symbol.name
        raise Shape("it uses &")

    def parts(self, index: int) -> list[Part]:
        production = self.bias.productions[index]
        body = production.body if index in self.reported else loosened(production)
        sets = dict(production.variables)
        last = max((at for at, each in enumerate(body) if isinstance(each, Variable)), default=-1)
        bound: list[str] = []  # the latest first
        parts: list[Part] = []
        for at, symbol in enumerate(body):
            if not isinstance(symbol, Variable):
                parts.append(self.part(symbol))
                continue
            if symbol.name in bound:
                state = State(same_as=bound.index(symbol.name))
            else:
                state = State(mask=self.bias.set_bits[sets[symbol.name]], binds=True)
                bound.insert(0, symbol.name)
            if at == last:
                depths = tuple(bound.index(name) for name in sets if name in bound)
                reported = index if index in self.reported else None
                state = state._replace(production=reported, depths=depths)
            parts.append(state)
        return parts

    def sequence(self, source: int, parts: list[Part], target: int, depth: int) -> None:
        for part in parts:
            after = self.junction()
            if isinstance(part, State):
                self.entries[source].append(len(self.states))
                self.states.append(part)
                self.exits.append(after)
            elif isinstance(part, str):
                self.nonterminal(source, part, after, depth + 1)
            else:
                self.link(source, after, part)
            source = after
        self.link(source, target)

    def nonterminal(self, source: int, name: str, target: int, depth: int) -> None:
        if depth > DEEPEST:
            raise Shape("its nonterminals nest too deeply")
        constant = name not in self.changing and self.changing.isdisjoint(self.language.below[name])
        cycle = self.language.cycles[name]
        if constant and self.language.matches_all((Nonterminal(name),)):
            self.repeat(source, self.part(Member(ANY)), *STAR, target, depth)
        elif name in self.bias.repeats:
            repeat = self.bias.repeats[name]
            most = math.inf if repeat.most is None else repeat.most
            self.repeat(source, self.part(repeat.symbol), repeat.least, most, target, depth)
        elif self.recurs_only_at(-1, cycle):
            self.right_recursion(source, name, cycle, target, depth)
        elif self.recurs_only_at(0, cycle):
            self.left_recursion(source, name, cycle, target, depth)
        else:
            self.language.spend(50 * len(self.bias.productions))
            for atom in self.atoms(name) if constant else ():
                if run := Lengths.of_tokens(self.bias, atom).exactly((Nonterminal(name),)):
                    return self.repeat(source, self.part(atom), *run, target, depth)
            raise Shape(f"{name} is neither left nor right recursive")

    def atoms(self, name: str) -> list[Symbol]:
        """The one token or set that `name` is made of, if there is just one."""
        rules = (each for below in self.language.below[name] for each in self.bias.rules[below])
        symbols = {symbol for each in rules for symbol in loosened(each)}
        atoms: list[Symbol] = [each for each in symbols if isinstance(each, Token | Member)]
        return atoms if len(atoms) == 1 else []

    def repeat(
        self, source: int, part: Part, least: int, most: float, target: int, depth: int
    ) -> None:
        for count in range(least if most == math.inf else int(most)):
            if count >= least:
                self.link(source, target)
            source, before = self.junction(), source
            self.sequence(before, [part], source, depth)
        if most == math.inf:
            source, before = self.junction(), source
            self.link(before, source)
            self.sequence(source, [part], source, depth)
        self.link(source, target)

    def alternatives(self, names: list[str]) -> Iterator[tuple[str, list[Part], list[Part]]]:
        """Each production's head, its parts, and its report if no variable's state makes that."""
        for index in (index for name in names for index in self.indexes[name]):
            production = self.bias.productions[index]
            self.language.spend(4 + 4 * len(production.body))
            reports = index in self.reported and not production.variables
            yield production.head, self.parts(index), [index] if reports else []

    def recurs_only_at(self, end: int, cycle: list[str]) -> bool:
        inner = slice(None, -1) if end else slice(1, None)
        return not any(
            part in cycle for _, parts, _ in self.alternatives(cycle) for part in parts[inner]
        )

    def right_recursion(
        self, source: int, name: str, cycle: list[str], target: int, depth: int
    ) -> None:
        before: dict[Part, int] = {each: self.junction() for each in cycle or [name]}
        self.link(source, before[name])
        for head, parts, report in self.alternatives(cycle or [name]):
            end = before[parts.pop()] if parts and parts[-1] in cycle else target
            self.sequence(before[head], report + parts, end, depth)

    def left_recursion(
        self, source: int, name: str, cycle: list[str], target: int, depth: int
    ) -> None:
        after: dict[Part, int] = {each: self.junction() for each in cycle}
        self.link(after[name], target)
        for head, parts, report in self.alternatives(cycle):
            start = after[parts.pop(0)] if parts and parts[0] in cycle else source
            self.sequence(start, report + parts, after[head], depth)

    def edges(self, junction: int, end: int) -> list[Edge]:
        """Every state that can come next, with each least set of productions on the way there."""
        ways: dict[int, list[frozenset[int]]] = {}
        waiting: list[tuple[int, frozenset[int]]] = [(junction, frozenset())]
        while waiting:
            junction, used = waiting.pop()
            known = ways.setdefault(junction, [])
            self.language.spend(1 + len(known) + len(used) // 8 + len(self.entries[junction]))
            if not any(way <= used for way in known):
                known[:] = [way for way in known if not used <= way] + [used]
                waiting += [(target, used | more) for target, more in self.links[junction]]
        return [
            Edge(target, used)
            for junction, known in ways.items()
            for target in self.entries[junction] + [ACCEPT] * (junction == end)
            for used in known
        ]
