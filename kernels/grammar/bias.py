"""A bias as plain values: what the parser makes and everything else reads."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from motifd.kernels.patterns import Style

ANY = "any"

Kind: TypeAlias = Literal["fixed", "default", "select", "delete"]
Support: TypeAlias = Literal["entire", "substring", "positions"]
Containment: TypeAlias = Literal[
    "refinements", "substrings", "subsequences", "subtrees", "embedded-subtrees"
]


@dataclass(frozen=True)
class Token:
    text: str

    def __str__(self) -> str:
        return json.dumps(self.text, ensure_ascii=False)


@dataclass(frozen=True)
class Member:
    """Any one token of a set."""

    set: str

    def __str__(self) -> str:
        return self.set


@dataclass(frozen=True)
class Variable:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Nonterminal:
    name: str
    mark: Literal["", "@", "^"] = ""

    def __str__(self) -> str:
        return self.mark + self.name


@dataclass(frozen=True)
class Both:
    """Tokens that `body` and `guard` both match. No choice ever changes the guard."""

    guard: str
    body: "Body"

    def __str__(self) -> str:
        return f"({self.guard} & {spell(self.body)})"


Symbol: TypeAlias = Token | Member | Variable | Nonterminal | Both
Body: TypeAlias = tuple[Symbol, ...]


def spell(body: Body) -> str:
    return " ".join(map(str, body)) or "()"


def flatten(body: Body) -> Iterator[Symbol]:
    """The symbols from left to right, with conjunctions opened and their guards left out."""
    for symbol in body:
        if isinstance(symbol, Both):
            yield from flatten(symbol.body)
        else:
            yield symbol


@dataclass(frozen=True)
class Production:
    """One production or, if it has variables, one for each of their values."""

    head: str
    body: Body
    kind: Kind = "fixed"
    variables: tuple[tuple[str, str], ...] = ()
    """Each variable that the body uses, with the name of its set."""
    number: int = 0
    """Where in its bias it was written. With `values`, it is what a grammar's id hashes."""
    values: tuple[str, ...] = ()
    """The tokens that have replaced its variables."""
    excluded: frozenset[tuple[str, ...]] = frozenset()
    """Values of the variables whose productions were deleted."""

    @property
    def fixed(self) -> bool:
        return self.kind in ("fixed", "default")

    @cached_property
    def nonterminals(self) -> tuple[Nonterminal, ...]:
        return tuple(symbol for symbol in flatten(self.body) if isinstance(symbol, Nonterminal))

    def __str__(self) -> str:
        line = f"{self.head} -> {spell(self.body)}"
        if self.kind != "fixed":
            line = f"{self.kind} {line}"
        if self.variables:
            line += "  for " + ", ".join(f"{name} in {values}" for name, values in self.variables)
        if self.excluded:
            gone = (spell(tuple(map(Token, values))) for values in sorted(self.excluded))
            line += " except " + ", ".join(gone)
        return line


@dataclass(frozen=True)
class TokenSet:
    """The listed tokens or those that match `regex`; if `negated`, all the others."""

    name: str
    tokens: frozenset[str] = frozenset()
    regex: str | None = None
    negated: bool = False


@dataclass(frozen=True)
class Repeat:
    """`symbol`, from `least` to `most` times. None is no limit."""

    symbol: Symbol
    least: int
    most: int | None


@dataclass(frozen=True, eq=False)
class Bias:
    """A starting grammar, how it may be narrowed, and how its results are counted and shown."""

    name: str
    productions: tuple[Production, ...]
    """As written, then those that spell out `repeats`. The first head is the start symbol."""
    sets: tuple[TokenSet, ...]
    """The first is `any`."""
    repeats: Mapping[str, Repeat]
    """The nonterminals that stand for a repetition, such as `any{0,3}`."""
    support: Support = "entire"
    span: int | None = None
    sorted: bool = False
    parameters: tuple[str, ...] = ()
    style: Style | None = None
    shows_remaining: bool = False
    """Whether a pattern is the tokens whose productions are not deleted."""
    containment: Containment = "refinements"
    written: "Bias | None" = None
    """The original, if some of its productions were written out for the tokens of one window."""

    @property
    def start(self) -> str:
        return self.productions[0].head

    @cached_property
    def rules(self) -> Mapping[str, tuple[Production, ...]]:
        """The productions of each nonterminal."""
        rules: dict[str, list[Production]] = {}
        for production in self.productions:
            rules.setdefault(production.head, []).append(production)
        return {head: tuple(productions) for head, productions in rules.items()}

    @cached_property
    def literals(self) -> tuple[str, ...]:
        """The tokens that bodies quote. Engines know each by its index here."""
        symbols = (symbol for each in self.productions for symbol in flatten(each.body))
        return tuple(dict.fromkeys(each.text for each in symbols if isinstance(each, Token)))

    @cached_property
    def set_bits(self) -> Mapping[str, int]:
        """Each set's bit in a token's membership mask."""
        return {each.name: 1 << index for index, each in enumerate(self.sets)}
