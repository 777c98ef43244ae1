"""A window of records together with a bias compiled for it: all that a search runs on."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np

from motifd.kernels.arrays import Delta, Int64s
from motifd.kernels.grammar.bias import Bias
from motifd.kernels.grammar.cyk.trie import TooLarge, TrieTooLarge
from motifd.kernels.grammar.engine import Corpus, Engine, Runaway, Space, Watch
from motifd.kernels.grammar.family import Choice, Family
from motifd.kernels.grammar.fast import choose_engine, chosen_tokens, may_omit_choices
from motifd.kernels.grammar.live import Update
from motifd.kernels.grammar.search import Cursor, Search
from motifd.kernels.grammar.sets import membership
from motifd.kernels.grammar.sieve import Sieve
from motifd.kernels.grammar.tree import Border, Tree
from motifd.kernels.grammar.vocabulary import Members, Vocabulary
from motifd.kernels.grammar.window import Ledger, Window
from motifd.kernels.grammar.wording import Wording

Names: TypeAlias = Mapping[int, str] | Sequence[str]
EngineFactory: TypeAlias = Callable[[Corpus, Watch], Engine]
EngineChooser: TypeAlias = Callable[[Bias], EngineFactory]
AnySearch = TypeVar("AnySearch", bound=Search)

_MOST_TO_SIEVE = 10_000  # with more branches, most of the window would pass anyway


def general_engine(bias: Bias) -> EngineFactory:
    """The trie CYK engine, which is right for every bias."""
    from motifd.kernels.grammar.cyk.counter import CykEngine
    from motifd.kernels.grammar.cyk.program import Program

    return functools.partial(CykEngine, Program(Family(bias)))


def best_engine(bias: Bias) -> EngineFactory:
    return choose_engine(bias) or general_engine(bias)


class Workspace:
    def __init__(self, bias: Bias, engines: EngineChooser, watch: Watch) -> None:
        self.bias = bias
        self.family = Family(bias)
        self.wording = Wording(self.family)
        self.space = Space(self.family)
        self.vocabulary = Vocabulary(bias)
        self.members = Members(self.vocabulary)
        self.window = Window(bias)
        self.watch = watch
        self._engines = engines

    def rebuilt(
        self, written: Family, contents: Delta, names: Sequence[str], *, keep_numbers: bool
    ) -> "Workspace":
        """A workspace for these records, with any copies that the bias makes for each token."""
        bias = written.bias
        if written.to_ground:
            vocabulary = Vocabulary(bias)
            vocabulary.admit(contents.tokens, names)
            bias = written.grounded(Members(vocabulary))
        workspace = Workspace(bias, self._engines, self.watch)
        if keep_numbers:
            workspace.vocabulary.learn(names)
        workspace.move(contents, names, book=False)
        return workspace

    def move(self, delta: Delta, names: Names, *, book: bool) -> Ledger | None:
        """Move the window. With `book`, also return the sequences that left and came."""
        tokens = self.vocabulary.admit(delta.tokens, names)
        ledger = Ledger(self.vocabulary) if book else None
        self.vocabulary.release(self.window.expire(delta.expired, ledger))
        self.window.append(delta.links, delta.lengths, tokens, ledger)
        self.members = Members(self.vocabulary)
        return ledger

    def whole(self) -> tuple[Corpus, Int64s]:
        """The window as a corpus, and each record's sequence in it, or -1."""
        ledger = Ledger(self.vocabulary)
        sequences = self.window.book_all(ledger)
        return ledger.corpus(1), sequences

    def around(self, update: Update) -> Corpus:
        """A part of the window with all that may support an unknown branch."""
        chosen = chosen_tokens(self.bias)
        if chosen == "unknown" or update.turns_to_branches > _MOST_TO_SIEVE:
            return self.whole()[0]
        ledger = Ledger(self.vocabulary)
        sieve = Sieve(*update.branches(), self.vocabulary.counts, chosen == "adjacent")
        self.window.book_some(ledger, sieve)
        return ledger.corpus(1)

    def engine(self, corpus: Corpus) -> Engine:
        return self._factory(corpus, self.watch)

    def search(
        self, kind: type[AnySearch], tree: Tree, border: Border | None, min_support: int
    ) -> AnySearch:
        if len(self.vocabulary.names) > self.most_tokens:
            raise Runaway(
                f"bias {self.bias.name} has so many variables in one choice that it takes at most "
                f"{self.most_tokens:,} distinct tokens; split that production in two"
            )
        return kind(
            self.space,
            tree,
            border,
            hashes=self.vocabulary.hashes,
            masks=self.members.masks,
            min_support=min_support,
            watch=self.watch,
            templates=len(self.family.templates),
            omissible=may_omit_choices(self.bias),
            unreachable=self._unreachable if self.family.is_fragile else None,
        )

    @contextlib.contextmanager
    def within_limits(self) -> Iterator[None]:
        try:
            yield
        except TooLarge as limit:
            # The trie is built before anything is counted, so no threshold makes it smaller.
            cure = "set a `window`" if isinstance(limit, TrieTooLarge) else "raise min_support"
            raise Runaway(
                f"bias {self.bias.name} needs more than {limit} to parse this data; "
                f"parse shorter pieces with `support substring` and `span`, or {cure}"
            ) from None

    @cached_property
    def most_tokens(self) -> int:
        """The values of a choice's variables share 64 bits."""
        indexes = [index for site in self.family.sites for index in site.productions]
        counts = [
            len(self.bias.productions[at].variables) for at in indexes + self.wording.selectable
        ]
        return 1 << 64 // max([2, *counts])

    def choice(self, site: int, production: int, packed: int) -> Choice:
        count = len(self.bias.productions[production].variables)
        bits, names = 64 // (count or 1), self.vocabulary.names
        values = [names[(packed >> bits * at) % (1 << bits)] for at in range(count)]
        return Choice(site, production, tuple(values))

    def packed(self, choice: Choice) -> int:
        bits, numbers = 64 // (len(choice.values) or 1), self.vocabulary.numbers
        return sum(numbers[value] << bits * at for at, value in enumerate(choice.values))

    def find(self, pattern: Sequence[str]) -> tuple[int, Int64s] | None:
        """The support and the supporting records, or None if no grammar has this pattern."""
        choices = self._choices_for(self._unstyled(pattern))
        if choices is None:
            return None
        if any(value not in self.vocabulary.numbers for each in choices for value in each.values):
            return 0, np.empty(0, np.int64)
        corpus, sequences = self.whole()
        if not corpus.count:
            return 0, np.empty(0, np.int64)
        cursor = Cursor(self.space, self.engine(corpus), self.vocabulary.hashes)
        for choice in choices:
            cursor.enter(choice.site, choice.production, self.packed(choice))
        supports = cursor.supports()
        records = np.flatnonzero(np.append(supports, 0)[sequences])
        return int(supports @ corpus.copies()), records

    def _unstyled(self, words: Sequence[str]) -> Sequence[str]:
        """The tokens of a result's text, such as `{a, b}`, that was split at its spaces."""
        style, text = self.wording.style, " ".join(words)
        if not (style and style.separator) or all(map(self.vocabulary.is_present, words)):
            return words
        if not (text.startswith(style.opening) and text.endswith(style.closing)):
            return words
        tokens = text.removeprefix(style.opening).removesuffix(style.closing).split(style.separator)
        return tokens if all(map(self.vocabulary.is_present, tokens)) else words

    def _choices_for(self, pattern: Sequence[str]) -> list[Choice] | None:
        if self.bias.shows_remaining:
            kept = set(pattern)
            deletable = self.wording.deletable(self.members)
            deletions = [choice for choice, tokens in deletable if not kept.issuperset(tokens)]
            return sorted(deletions, key=lambda choice: (choice.site, self.packed(choice)))
        if not pattern:
            return None
        masks = dict(zip(pattern, membership(self.bias, pattern).tolist(), strict=True))
        bits = self.bias.set_bits
        read = functools.partial(
            self.wording.read, holds=lambda name, token: bool(masks[token] & bits[name])
        )
        return (self.bias.sorted and read(sorted(set(pattern)))) or read(pattern)

    @cached_property
    def _factory(self) -> EngineFactory:
        return self._engines(self.bias)

    def _unreachable(self, choices: list[tuple[int, int, int]]) -> bool:
        return self.family.has_unreachable([self.choice(*each) for each in choices], self.members)
