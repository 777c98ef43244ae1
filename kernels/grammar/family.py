"""The family of grammars that a bias describes: where choices are, and what they add up to.

The search names a grammar by its choices alone. This module says what such a list means.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar import limits
from motifd.kernels.grammar.bias import (
    Bias,
    Body,
    Both,
    Nonterminal,
    Production,
    Token,
    Variable,
    flatten,
)
from motifd.kernels.grammar.derivation import Grammar, as_copied, instance

Members: TypeAlias = Mapping[str, Sequence[str]]
"""The tokens of each set that are now in the window."""


class Site(NamedTuple):
    """A place in the starting grammar where a choice can be made."""

    name: str
    """The `select` nonterminal, the one copied, or the head of the `delete` production."""
    productions: tuple[int, ...]
    """Those on offer, as indexes into `Bias.productions`."""
    deletes: bool = False
    copied_in: tuple[int, int] | None = None
    """For a copy, the fixed production that holds it, and which of its nonterminals it is."""


class Choice(NamedTuple):
    site: int
    """Counts the starting sites, then the copies made by each earlier choice."""
    production: int
    values: tuple[str, ...]


class Family:
    def __init__(self, bias: Bias) -> None:
        self.bias = bias
        self._copied_under = cache(self._gather_copied)
        self.indexes: dict[str, list[int]] = {name: [] for name in bias.rules}
        for index, production in enumerate(bias.productions):
            self.indexes[production.head].append(index)
        met = list(self._walk(Nonterminal(bias.start)))
        self.sites = tuple(each for each in met if isinstance(each, Site))
        self.originals = frozenset(each for each in met if isinstance(each, str))
        """The nonterminals that the starting grammar uses themselves, not as copies."""

    def offers(self, name: str) -> tuple[int, ...]:
        """The productions that can be selected for `name`, or for a copy of it."""
        productions = self.bias.productions
        return tuple(index for index in self.indexes[name] if productions[index].kind != "default")

    def copies(self, index: int) -> list[int]:
        """Which of a production's nonterminals are copied once it is selected."""
        production = self.bias.productions[index]
        marks = {"select": ("@",), "fixed": ("@", "^")}.get(production.kind, ())
        return [at for at, symbol in enumerate(production.nonterminals) if symbol.mark in marks]

    def sites_within(self, symbol: Nonterminal) -> list[Site]:
        return [each for each in self._walk(symbol) if isinstance(each, Site)]

    @cached_property
    def templates(self) -> frozenset[str]:
        """The nonterminals that can come to be copied."""
        return frozenset().union(*map(self._copied_from, self.sites))

    @cached_property
    def has_twins(self) -> bool:
        """Whether two copies of one nonterminal can be open at once."""
        if self.to_ground:
            return True
        offered = [index for site in self.sites for index in site.productions]
        offered += [index for name in self.templates for index in self.offers(name)]
        groups = [list(map(self._copied_from, self.sites))]
        for index in offered:
            names = [
                self.bias.productions[index].nonterminals[at].name for at in self.copies(index)
            ]
            groups += [[self._copied_under(name, self.offers(name)) for name in names]]
        return any(sum(map(len, group)) > len(set().union(*group)) for group in groups)

    def _copied_from(self, site: Site) -> frozenset[str]:
        return self._copied_under(site.name if site.copied_in else None, site.productions)

    def _gather_copied(self, copy: str | None, offers: tuple[int, ...]) -> frozenset[str]:
        """`copy`, and all the nonterminals that choosing among `offers` can come to copy."""
        names, waiting = {copy} if copy else set(), list(offers)
        while waiting:
            index = waiting.pop()
            for at in self.copies(index):
                name = self.bias.productions[index].nonterminals[at].name
                if name not in names:
                    names.add(name)
                    waiting += self.offers(name)
        return frozenset(names)

    @cached_property
    def most_choices(self) -> float:
        """A bound on the choices in one grammar."""
        deletions = (
            self.bias.productions[site.productions[0]] for site in self.sites if site.deletes
        )
        endless = self.templates or any(each.variables for each in deletions)
        return math.inf if endless else len(self.sites)

    @cached_property
    def is_fragile(self) -> bool:
        """Whether a grammar that matches anything might have a starting site out of reach."""
        rules = self.bias.rules
        essential, safe = {self.bias.start}, {self.bias.start}
        while True:
            known = len(essential) + len(safe)
            for name in list(essential):
                essential |= set.intersection(*map(_plain_names, rules[name]))
            for name in list(safe):
                sure = [each for each in rules[name] if each.fixed and not each.variables]
                safe = safe.union(essential, *map(_plain_names, sure))
            if len(essential) + len(safe) == known:
                return not {self._owner(site) for site in self.sites} <= safe

    def grammar(self, choices: Sequence[Choice]) -> Grammar:
        return self._derive(choices)[0]

    def lines(self, choices: Sequence[Choice], members: Members) -> list[str]:
        """The whole grammar, less what is out of reach."""
        grammar = self.grammar(choices)
        reached = {name for name, _ in self._reach(grammar, members)} - self.bias.repeats.keys()
        kept = (each for each in grammar.productions if each.head in reached)
        return [str(production) for production in kept if _exists(production, members)]

    def has_unreachable(self, choices: Sequence[Choice], members: Members) -> bool:
        """Whether the grammar that the choices make has no use for the site of one of them."""
        grammar, heads = self._derive(choices)
        reached = self._reach(grammar, members)
        return any((heads[choice.site], False) not in reached for choice in choices)

    def _owner(self, site: Site) -> str:
        return self.bias.productions[site.copied_in[0]].head if site.copied_in else site.name

    def _walk(self, symbol: Nonterminal) -> Iterator[str | Site]:
        """The originals and sites that `symbol` leads to, each once, from left to right."""
        seen: set[Nonterminal] = set()
        stack: list[Nonterminal | Site] = [symbol]
        while stack:
            item = stack.pop()
            if isinstance(item, Site):
                yield item
                continue
            original = item.mark != "@"
            item = Nonterminal(item.name, "" if original else "@")
            if item not in seen:
                seen.add(item)
                if original:
                    yield item.name
                stack += reversed(list(self._parts(item.name, original)))

    def _parts(self, name: str, original: bool) -> Iterator[Nonterminal | Site]:
        if self.bias.rules[name][0].kind == "select":
            yield Site(name, self.offers(name))
        for index in self.indexes[name]:
            production = self.bias.productions[index]
            if production.kind == "delete":
                yield Site(name, (index,), deletes=True)
            for at, symbol in enumerate(production.nonterminals):
                if original and production.fixed and symbol.mark == "@":
                    yield Site(symbol.name, self.offers(symbol.name), copied_in=(index, at))
                yield symbol if original or not symbol.mark else Nonterminal(symbol.name, "@")

    def _derive(self, choices: Sequence[Choice]) -> tuple[Grammar, list[str]]:
        """Apply the derivation rules. Also returns the nonterminal of each site."""
        grammar = Grammar(self.bias.start, self.bias.productions)
        heads: list[str] = []
        suffixes = itertools.count(1)

        def current(head: str, index: int) -> Production:
            rules = grammar.rules(head)
            written = self.bias.productions[index]
            return next(
                each
                for each in rules
                if each.number == written.number and written.values in ((), each.values)
            )

        def copy(head: str, index: int, at: int) -> Grammar:
            name = self.bias.productions[index].nonterminals[at].name
            names = (f"{name}_{suffix}" for suffix in suffixes)
            heads.append(next(each for each in names if each not in self.bias.rules))
            rules = map(as_copied, self.bias.rules[name])
            return grammar.substituting_local_copy(current(head, index), at, heads[-1], rules)

        for site in self.sites:
            if site.copied_in:
                grammar = copy(self._owner(site), *site.copied_in)
            else:
                heads.append(site.name)
        for site_index, index, values in choices:
            head = heads[site_index]
            deletes = self.bias.productions[index].kind == "delete"
            grammar = (grammar.delete if deletes else grammar.select)(current(head, index), values)
            for at in self.copies(index):
                grammar = copy(head, index, at)
        return grammar, heads

    def _reach(self, grammar: Grammar, members: Members) -> set[tuple[str, bool]]:
        """Each nonterminal in use, and whether that is as the bias wrote it, under an @."""
        reached, waiting = set(), [(grammar.start, False)]
        while waiting:
            name, as_written = item = waiting.pop()
            if item in reached:
                continue
            reached.add(item)
            for production in self.bias.rules[name] if as_written else grammar.rules(name):
                if _exists(production, members):
                    marks = ("@", "^") if as_written else ("@",)
                    waiting += [(each.name, each.mark in marks) for each in production.nonterminals]
                    waiting += [(guard, False) for guard in _guards(production.body)]
        return reached

    @cached_property
    def to_ground(self) -> frozenset[int]:
        """The fixed productions in which each value of the variables has a copy of its own."""
        holders = {site.copied_in[0] for site in self.sites if site.copied_in}
        return frozenset(index for index in holders if self.bias.productions[index].variables)

    def grounded(self, members: Members) -> Bias:
        """The bias with one production for each value of those in `to_ground`."""
        productions: list[Production] = []
        for index, production in enumerate(self.bias.productions):
            instances = []
            if index in self.to_ground:
                values = itertools.islice(assignments(production, members), limits.PRODUCTIONS + 1)
                instances = [instance(production, each) for each in values]
                production = _unmarked(production)  # stays only if it has no value at all
            productions += instances or [production]
            if len(productions) > 2 * limits.PRODUCTIONS or len(instances) > limits.PRODUCTIONS:
                raise MotifdError(
                    f"bias {self.bias.name}: {production.head} makes a copy for each of more than "
                    f"{limits.PRODUCTIONS:,} values; mark it `select`, or write ^ for its @"
                )
        return replace(self.bias, productions=tuple(productions), written=self.bias)


def assignments(production: Production, members: Members) -> Iterator[tuple[str, ...]]:
    return itertools.product(*(members[values] for _, values in production.variables))


def tokens_of(production: Production, values: tuple[str, ...]) -> list[str]:
    body = instance(production, values).body
    return [symbol.text for symbol in flatten(body) if isinstance(symbol, Token)]


def _exists(production: Production, members: Members) -> bool:
    """Whether any value of its variables is left."""
    size = math.prod(len(members[values]) for _, values in production.variables)
    return size > len(production.excluded)


def _unmarked(production: Production) -> Production:
    """Only for a production without values, so nothing but its variables matters."""
    return replace(production, body=tuple(Variable(name) for name, _ in production.variables))


def _plain_names(production: Production) -> set[str]:
    return {symbol.name for symbol in production.nonterminals if symbol.mark != "@"}


def _guards(body: Body) -> Iterator[str]:
    for symbol in body:
        if isinstance(symbol, Both):
            yield symbol.guard
            yield from _guards(symbol.body)
