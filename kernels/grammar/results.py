"""The grammars to report at one moment, and how they are turned into `Patterns`."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, TypeAlias, TypeVar

import numpy as np

from motifd.kernels.arrays import Flags, Int64s, UInt32s, UInt64s
from motifd.kernels.grammar import limits
from motifd.kernels.grammar.containment import contained_by_refinement, positions_in
from motifd.kernels.grammar.engine import Runaway
from motifd.kernels.grammar.family import Choice
from motifd.kernels.grammar.inclusion import contained_by_pattern
from motifd.kernels.grammar.tree import Tree
from motifd.kernels.grammar.workspace import Workspace
from motifd.kernels.patterns import Changes, Patterns

Report: TypeAlias = Literal["all", "closed", "maximal"]
T = TypeVar("T")


class Results:
    """Stays true after the tree and the window move on: both only ever gain what it refers to."""

    def __init__(
        self, workspace: Workspace, tree: Tree, min_support: int, report: Report, min_length: int
    ) -> None:
        self.workspace = workspace
        self.members = workspace.members
        self.tree = tree
        self.nodes, self.supports, self.ids, lengths = tree.frequent(min_support)
        self.frequent = len(self.nodes)
        if report == "all" and min_length <= 1:
            return  # even a grammar whose pattern is empty, such as one of deletions alone
        if workspace.bias.shows_remaining:
            lengths = np.diff(self._spell(self.nodes)[1], prepend=0)
        wanted = lengths >= (min_length if min_length > 1 else 0)
        if report != "all":
            wanted &= ~self._contained(report == "closed")
        self.nodes, self.supports, self.ids = (
            self.nodes[wanted],
            self.supports[wanted],
            self.ids[wanted],
        )

    def __len__(self) -> int:
        return len(self.nodes)

    def patterns(
        self, rows: Int64s | slice = slice(None), *, productions: bool = False
    ) -> Patterns:
        return self._patterns(self.workspace.vocabulary.names.copy(), rows, productions)

    def _patterns(self, names: list[str], rows: Int64s | slice, productions: bool) -> Patterns:
        nodes, style = self.nodes[rows], self.workspace.wording.style
        return Patterns(
            names,
            *self._spell(nodes),
            self.supports[rows],
            self.ids[rows],
            style=style,
            texts=None if style else self._texts(nodes),
            productions=self._lines(nodes) if productions else None,
        )

    def productions(self, ids: UInt64s) -> list[list[str]]:
        rows = positions_in(self.ids, np.ascontiguousarray(ids))
        if (rows < 0).any():
            raise KeyError(f"{ids[rows < 0][0]:016x} is not among the results")
        return self._lines(self.nodes[rows])

    def since(self, old: "Results") -> Changes:
        if old.tree is self.tree:  # nodes keep their numbers, so nothing need be hashed
            rows = np.full(len(self.tree), -1)
            rows[old.nodes] = np.arange(len(old))
            were = rows[self.nodes]
        else:
            were = positions_in(old.ids, self.ids)
        kept = np.flatnonzero(were >= 0)
        moved = self.supports[kept] != old.supports[were[kept]]
        if self.workspace.bias.shows_remaining and len(kept):
            moved |= self._deletable != old._deletable
        gone = np.ones(len(old), np.bool_)
        gone[were[kept]] = False
        return Changes(
            added=self._some(np.flatnonzero(were < 0)),
            removed=old._some(np.flatnonzero(gone)),
            updated=self._some(kept[moved]),
        )

    def _some(self, rows: Int64s) -> Patterns:
        if not len(rows):
            return Patterns()
        some = self._patterns(self.workspace.vocabulary.names, rows, False).without_unused_names()
        return replace(some, names=some.names.copy())  # the vocabulary's own list will grow

    def _contained(self, closed: bool) -> Flags:
        workspace = self.workspace
        supports = self.supports if closed else None
        if workspace.bias.containment == "refinements":
            return contained_by_refinement(self.tree, self.nodes, self.ids, supports)
        brackets = [workspace.vocabulary.numbers.get(each, 2**32 - 1) for each in "()"]
        return contained_by_pattern(
            workspace.bias.containment,
            *self._spell(self.nodes),
            self.supports,
            closed=closed,
            brackets=(brackets[0], brackets[1]),
            watch=workspace.watch,
        )

    def _spell(self, nodes: Int64s) -> tuple[UInt32s, Int64s]:
        wording, numbers = self.workspace.wording, self.workspace.vocabulary.numbers
        if not (wording.bias.shows_remaining or wording.is_nested) or not len(nodes):
            return self.tree.spell(self.workspace.space, nodes)
        if wording.bias.shows_remaining:
            return self._spell_remaining(nodes)
        patterns = list(map(wording.pattern, self._choices(nodes)))
        tokens = [numbers[token] for pattern in patterns for token in pattern]
        return np.array(tokens, np.uint32), np.cumsum(list(map(len, patterns)), dtype=np.int64)

    def _spell_remaining(self, nodes: Int64s) -> tuple[UInt32s, Int64s]:
        """Each grammar is a bit for each token of each production that it has not deleted."""
        words = [token for tokens in self._deletable.values() for token in tokens]
        if len(words) * len(nodes) > limits.RESULT_TOKENS:
            raise Runaway(
                f"the patterns of bias {self.workspace.bias.name} have more than "
                f"{limits.RESULT_TOKENS:,} tokens in all; raise min_support, or use smaller sets"
            )
        ends = itertools.accumulate(map(len, self._deletable.values()))
        runs = {
            choice: (end - len(tokens), (1 << len(tokens)) - 1)
            for (choice, tokens), end in zip(self._deletable.items(), ends, strict=True)
        }

        def without(left: int, choice: Choice) -> int:
            start, bits = runs.get(choice, (0, 0))
            return left & ~(bits << start)

        width = len(words) // 8 + 1
        masks = self._fold(nodes, (1 << len(words)) - 1, without)
        packed = np.frombuffer(b"".join(mask.to_bytes(width, "little") for mask in masks), np.uint8)
        left = np.unpackbits(packed.reshape(-1, width), 1, len(words), "little").view(np.bool_)
        numbers = np.array([self.workspace.vocabulary.numbers[word] for word in words], np.uint32)
        return np.broadcast_to(numbers, left.shape)[left], np.cumsum(left.sum(1), dtype=np.int64)

    @cached_property
    def _deletable(self) -> dict[Choice, list[str]]:
        return dict(self.workspace.wording.deletable(self.members))

    def _texts(self, nodes: Int64s) -> list[str]:
        wording, family = self.workspace.wording, self.workspace.family

        @functools.cache
        def describe(choice: Choice, copies: int) -> tuple[str, int]:
            if not wording.numbers_copies:
                return wording.describe(choice.production, choice.values), 0
            made = len(family.copies(choice.production))
            return wording.describe_at(choice, copies), copies + made

        def extended(so_far: tuple[str, int], choice: Choice) -> tuple[str, int]:
            """A text, and how many copies its choices have made."""
            text, (part, copies) = so_far[0], describe(choice, so_far[1])
            return f"{text}, {part}" if text else part, copies

        def in_order(choices: tuple[Choice, ...]) -> Iterator[Choice]:
            # Deletions at a site were made by token number, which differs from miner to miner.
            for _, alike in itertools.groupby(choices, key=lambda choice: choice.site):
                yield from sorted(alike)

        if any(each.kind == "delete" and each.variables for each in family.bias.productions):
            ordered = map(in_order, self._choices(nodes))
            return [functools.reduce(extended, choices, ("", 0))[0] for choices in ordered]
        return [text for text, _ in self._fold(nodes, ("", 0), extended)]

    def _lines(self, nodes: Int64s) -> list[list[str]]:
        return [self.workspace.family.lines(each, self.members) for each in self._choices(nodes)]

    def _choices(self, nodes: Int64s) -> list[tuple[Choice, ...]]:
        none: tuple[Choice, ...] = ()
        return self._fold(nodes, none, lambda choices, choice: (*choices, choice))

    def _fold(self, nodes: Int64s, start: T, step: Callable[[T, Choice], T]) -> list[T]:
        """For each node, what `step` makes of its choices in turn. Ancestors are worked once."""
        choice = functools.cache(self.workspace.choice)
        values = {0: start}
        for node, parent, site, production, packed in self.tree.lineage(nodes):
            values[node] = step(values[parent], choice(site, production, packed))
        return [values[node] for node in nodes.tolist()]
