"""Grammars as values, and the seven derivation rules of Nijssen and De Raedt's "Grammar Mining".

Each rule returns a new grammar, whose language is the same or smaller. An `occurrence` counts
the nonterminals of a body from 0. `values` picks one of the productions that a `for` stands for.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from motifd.kernels.grammar.bias import (
    Body,
    Both,
    Nonterminal,
    Production,
    Symbol,
    Token,
    Variable,
)


@dataclass(frozen=True)
class Grammar:
    start: str
    productions: tuple[Production, ...]

    def rules(self, name: str) -> list[Production]:
        return [production for production in self.productions if production.head == name]

    def delete(self, production: Production, values: tuple[str, ...] = ()) -> "Grammar":
        """Remove one production."""
        if not values:
            return self._replacing(production)
        rest = replace(production, excluded=production.excluded | {values})
        return self._replacing(production, rest)

    def select(self, production: Production, values: tuple[str, ...] = ()) -> "Grammar":
        """Fix one production, and remove the others of its head."""
        chosen = replace(instance(production, values), kind="fixed")
        kept = [each for each in self.productions if each.head != chosen.head or each == production]
        return Grammar(self.start, tuple(kept))._replacing(production, chosen)

    def copy(self, name: str, new: str) -> "Grammar":
        """Put `new` in the place of `name` in every possible way, keeping the originals."""
        copies = []
        for production in self.productions:
            variants = [production, *([replace(production, head=new)] * (production.head == name))]
            for occurrence, symbol in enumerate(production.nonterminals):
                if symbol.name == name:
                    renamed = (replace(symbol, name=new),)
                    variants += [_with(each, occurrence, renamed) for each in variants]
            copies += variants
        return Grammar(self.start, tuple(copies))

    def rewrite(self, production: Production, occurrence: int, using: Production) -> "Grammar":
        """Add `production` with one nonterminal replaced by the body of `using`."""
        if using.head != production.nonterminals[occurrence].name or using not in self.productions:
            raise ValueError(f"{using} does not rewrite that nonterminal")
        if production.excluded or using.excluded:
            raise ValueError("a production with deleted values cannot be rewritten")
        taken = {name for name, _ in production.variables + using.variables}
        primes = "'" * max(map(len, taken), default=0)  # makes names longer than any in use
        body = _mapped(
            using.body,
            lambda each: (Variable(each.name + primes) if isinstance(each, Variable) else each,),
        )
        variables = tuple((name + primes, values) for name, values in using.variables)
        rewritten = _with(production, occurrence, body)
        rewritten = replace(rewritten, variables=production.variables + variables)
        return self._replacing(production, production, rewritten)

    def substituting_rewrite(
        self, production: Production, occurrence: int, using: Production
    ) -> "Grammar":
        """Rewrite, and remove the production that was rewritten."""
        return self.rewrite(production, occurrence, using).delete(production)

    def local_copy(
        self,
        production: Production,
        occurrence: int,
        new: str,
        rules: Iterable[Production] | None = None,
    ) -> "Grammar":
        """Add `production` with one nonterminal replaced by `new`, a copy of it or of `rules`."""
        if rules is None:
            rules = self.rules(production.nonterminals[occurrence].name)
        copies = tuple(replace(rule, head=new) for rule in rules)
        changed = _with(production, occurrence, (Nonterminal(new),))
        grammar = self._replacing(production, production, changed)
        return Grammar(self.start, grammar.productions + copies)

    def substituting_local_copy(
        self,
        production: Production,
        occurrence: int,
        new: str,
        rules: Iterable[Production] | None = None,
    ) -> "Grammar":
        """Copy locally, and remove the production that held the nonterminal."""
        return self.local_copy(production, occurrence, new, rules).delete(production)

    def _replacing(self, old: Production, *new: Production) -> "Grammar":
        at = self.productions.index(old)
        return Grammar(self.start, self.productions[:at] + new + self.productions[at + 1 :])


def instance(production: Production, values: tuple[str, ...]) -> Production:
    """The one production that has these tokens for its variables."""
    if not values:
        return production
    tokens: dict[Symbol, Symbol] = {
        Variable(name): Token(value)
        for (name, _), value in zip(production.variables, values, strict=True)
    }
    body = _mapped(production.body, lambda each: (tokens.get(each, each),))
    return replace(production, body=body, variables=(), values=values)


def as_copied(production: Production) -> Production:
    """A production as a marked copy has it: selectable unless a default, with ^ turned to @."""
    body = _mapped(
        production.body,
        lambda each: (
            replace(each, mark="@") if isinstance(each, Nonterminal) and each.mark else each,
        ),
    )
    kind = production.kind
    return replace(production, body=body, kind="select" if kind == "fixed" else kind)


def _with(production: Production, occurrence: int, symbols: Body) -> Production:
    seen = itertools.count()
    body = _mapped(
        production.body,
        lambda each: (
            symbols if isinstance(each, Nonterminal) and next(seen) == occurrence else (each,)
        ),
    )
    return replace(production, body=body)


def _mapped(body: Body, change: Callable[[Symbol], Body]) -> Body:
    symbols: list[Symbol] = []
    for symbol in body:
        if isinstance(symbol, Both):
            symbols.append(Both(symbol.guard, _mapped(symbol.body, change)))
        else:
            symbols += change(symbol)
    return tuple(symbols)
