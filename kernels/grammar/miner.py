"""Mining a bias: once, or kept up to date as a window moves."""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

import numpy as np

from motifd.kernels.arrays import Delta, Int64s, Snapshot, UInt64s
from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar.bias import Bias
from motifd.kernels.grammar.crew import usable_cores
from motifd.kernels.grammar.engine import Corpus, Runaway, Watch
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.live import Update
from motifd.kernels.grammar.pacing import Pacer
from motifd.kernels.grammar.restrictions import TooManyValues
from motifd.kernels.grammar.results import Report, Results
from motifd.kernels.grammar.search import Search
from motifd.kernels.grammar.tree import Border, BorderFull, Tree
from motifd.kernels.grammar.workspace import EngineChooser, Names, Workspace, best_engine
from motifd.kernels.patterns import Changes, Patterns

_EVERY_SET = 2**64 - 1
_FEW_CHOICES = 8
_SPARE = 4096  # dead nodes or tokens that are never worth a fresh start


def mine(
    bias: Bias,
    delta: Delta,
    names: Sequence[str],
    min_support: int,
    *,
    report: Report = "all",
    min_length: int = 1,
    productions: bool = False,
    engines: EngineChooser = best_engine,
) -> Patterns:
    """The frequent grammars of some records. `names[token]` is a token's text."""
    miner = GrammarMiner(bias, report=report, min_length=min_length, engines=engines)
    return miner._mine_once(delta, names, min_support).patterns(productions=productions)


class GrammarMiner:
    """The frequent grammars of a moving window. Only `cancel` may be called from another thread.

    Once an update has failed, for whatever reason, the miner refuses all further use.
    """

    def __init__(
        self,
        bias: Bias,
        *,
        report: Report = "all",
        min_length: int = 1,
        engines: EngineChooser = best_engine,
        pacer: Pacer | None = None,
    ) -> None:
        if report not in get_args(Report):
            raise MotifdError(f"there is no report {report!r}; choose all, closed or maximal")
        self._written = Family(bias)
        self._is_shallow = self._written.most_choices <= _FEW_CHOICES
        # What may go wrong in keeping counts, but not in mining without them.
        self._setbacks = (BorderFull, Runaway if self._is_shallow else TooManyValues)
        self._report = report
        self._min_length = min_length
        self._pacer = pacer or Pacer()
        self._workspace = Workspace(bias, engines, Watch())
        self._tree = Tree()
        self._planted = 0  # the size of the tree when it was new
        self._border: Border | None = None
        self._min_support = 1
        self._enumerated = 0  # the sets on whose members the counts depend
        self._results: Results | None = self._select()

    def update(self, delta: Delta, names: Mapping[int, str], min_support: int) -> Changes:
        """Move the window, or with an empty delta just the threshold."""
        with self._changing(min_support) as old:
            before = self._workspace.members
            ledger = self._workspace.move(delta, names, book=len(self._workspace.window) > 0)
            moved = (ledger.corpus(-1), ledger.corpus(1)) if ledger else None
            changed_sets = self._workspace.members.changed_since(before)
            started = time.thread_time()
            if (
                moved
                and self._can_follow(moved, old)
                and self._follow(*moved, changed_sets, min_support)
            ):
                self._pacer.followed(moved, time.thread_time() - started)
            else:
                self._mine_afresh(min_support, self._pacer.should_keep_counts(moved))
        return self._current.since(old)

    def patterns(self) -> Patterns:
        return self._current.patterns().without_unused_names()

    def __len__(self) -> int:
        return len(self._current)

    def productions(self, ids: UInt64s) -> list[list[str]]:
        """The whole grammar of each of some current results, as lines."""
        return self._current.productions(ids)

    def find(self, pattern: list[str]) -> tuple[int, Int64s]:
        """The support of a pattern, frequent or not, and the records of the sequences with it."""
        workspace = self._current.workspace
        with workspace.within_limits():
            found = workspace.find(pattern)
        if found is None:
            raise MotifdError(
                f"no grammar of bias {workspace.bias.name} has the pattern {' '.join(pattern)!r}; "
                "give tokens as they appear in the `pattern` of its results"
            )
        return found

    def cancel(self) -> None:
        """Make the running update, or else the next, raise `Cancelled` soon."""
        self._workspace.watch.cancel()

    @property
    def nbytes(self) -> int:
        parts = (self._workspace.window, self._workspace.vocabulary, self._tree, self._border)
        return sum(part.nbytes for part in parts if part is not None) + 32 * len(self._tree)

    def save(self) -> Snapshot:
        workspace = self._current.workspace
        links, lengths, tokens = workspace.window.contents()
        numbers = [self._min_support, self._enumerated, self._pacer.window_size]
        snapshot: Snapshot = {
            "links": links,
            "lengths": lengths,
            "tokens": tokens,
            "names": np.frombuffer(json.dumps(workspace.vocabulary.names).encode(), np.uint8),
            "tree": self._tree.save(),
            "numbers": np.array(numbers, np.uint64),
        }
        return snapshot | ({} if self._border is None else {"border": self._border.save()})

    def restore(self, snapshot: Snapshot) -> None:
        """Carry on from what a miner of the same bias saved."""
        min_support, self._enumerated, self._pacer.window_size = snapshot["numbers"].tolist()
        with self._changing(min_support):
            contents = Delta(0, snapshot["links"], snapshot["lengths"], snapshot["tokens"])
            names = json.loads(snapshot["names"].tobytes())
            self._workspace = self._workspace.rebuilt(
                self._written, contents, names, keep_numbers=True
            )
            self._tree = Tree(snapshot["tree"])
            self._planted = len(self._tree)
            self._border = Border(snapshot["border"]) if "border" in snapshot else None

    def _mine_once(self, delta: Delta, names: Names, min_support: int) -> Results:
        with self._changing(min_support):
            self._workspace.move(delta, names, book=False)
            self._mine_afresh(min_support, keep_counts=False)
        return self._current

    @property
    def _current(self) -> Results:
        if self._results is None:
            raise MotifdError(f"mining bias {self._written.bias.name} failed; start it afresh")
        return self._results

    @contextlib.contextmanager
    def _changing(self, min_support: int) -> Iterator[Results]:
        """There are no results until the change is complete. Yields the old ones."""
        if min_support < 1:
            raise MotifdError(f"min_support is {min_support}; give 1 or more")
        old, self._results = self._current, None
        with self._workspace.within_limits():
            self._workspace.watch.raise_if_stopped()
            yield old
        self._min_support = min_support
        self._results = self._select()

    def _select(self) -> Results:
        return Results(
            self._workspace, self._tree, self._min_support, self._report, self._min_length
        )

    def _can_follow(self, moved: tuple[Corpus, Corpus], old: Results) -> bool:
        return (
            self._border is not None
            and self._pacer.should_follow(moved)
            and len(self._tree) <= 2 * max(old.frequent, self._planted) + _SPARE
            and not self._has_stale_tokens()
        )

    def _has_stale_tokens(self) -> bool:
        counts = self._workspace.vocabulary.counts
        present = int(np.count_nonzero(counts))
        room = min(2 * present + _SPARE, self._workspace.most_tokens)
        return len(counts) > max(room, present + len(self._workspace.bias.literals))

    def _follow(self, left: Corpus, came: Corpus, changed_sets: int, min_support: int) -> bool:
        """Bring the tree and its counts up to date. False if they must be thrown away."""
        if changed_sets & self._enumerated:
            return False
        workspace = self._workspace
        update = workspace.search(Update, self._tree, self._border, min_support)
        try:
            for corpus, sign in ((left, -1), (came, 1)):
                if corpus.count:
                    update.follow(workspace.engine(corpus), sign)
            if changed_sets & update.enumerated:
                return False
            if min_support < self._min_support:
                update.scan_border(min_support)
            if update.turns_to_branches and self._floor(min_support) < min_support:
                update.scan_border(self._floor(min_support))
            if update.turns_to_branches:
                update.explore(workspace.engine(workspace.around(update)))
        except self._setbacks:
            return False
        self._enumerated |= update.enumerated
        return True

    def _floor(self, min_support: int) -> int:
        """The support down to which a live tree is grown.

        A branch that becomes frequent must be mined over the window. Where there can be few
        branches, knowing some in advance makes that rare.
        """
        return (min_support + 1) // 2 if self._is_shallow else min_support

    def _mine_afresh(self, min_support: int, keep_counts: bool) -> None:
        self._border = None
        started = time.thread_time()
        workspace = self._workspace
        if self._written.to_ground or self._has_stale_tokens():
            contents, names = Delta(0, *workspace.window.contents()), workspace.vocabulary.names
            self._workspace = workspace.rebuilt(self._written, contents, names, keep_numbers=False)
        corpus = self._workspace.whole()[0]
        if keep_counts:
            try:
                self._search(corpus, Border(), self._floor(min_support))
            except self._setbacks:
                self._pacer.rest()
        if self._border is None:
            self._search(corpus, None, min_support)
        self._pacer.mined(corpus, time.thread_time() - started)

    def _search(self, corpus: Corpus, border: Border | None, min_support: int) -> None:
        self._tree = Tree()
        search = self._workspace.search(Search, self._tree, border, min_support)
        if corpus.count:
            search.mine(self._workspace.engine(corpus), usable_cores())
        self._border, self._planted = border, len(self._tree)
        follows_tokens = self._written.to_ground or self._written.is_fragile
        self._enumerated = _EVERY_SET if follows_tokens else search.enumerated
