"""A corpus with its miners."""

from typing import TYPE_CHECKING, Any

import numpy as np

from motifd.daemon.settings import READING, Settings
from motifd.daemon.streams.corpus import Corpus, nested, part
from motifd.daemon.streams.msps import MspMiner
from motifd.daemon.streams.phrases import Phrase
from motifd.kernels.arrays import Int64s, Snapshot
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Changes

if TYPE_CHECKING:
    from motifd.daemon.streams.grammars import BiasMiner


class Stream:
    """Add records to `corpus`, then `advance`. The biases catch up when their owner sees fit."""

    def __init__(self, settings: Settings, snapshot: Snapshot | None = None) -> None:
        """A miner that the snapshot lacks starts afresh."""
        self.corpus = Corpus(settings)
        if snapshot:
            self.corpus.restore(part("corpus", snapshot))
        self.msps = MspMiner(self.corpus, part("msps", snapshot or {}) or None)
        self.biases = self._miners_for(settings)
        for name, miner in self.biases.items():
            if saved := part(f"bias/{name}", snapshot or {}):
                miner.restore(saved)

    @property
    def settings(self) -> Settings:
        return self.corpus.settings

    def advance(self, wall_time: int | None) -> Changes:
        """Move the window, and return what that and the new records did to the MSPs."""
        self.corpus.expire(wall_time)
        changes = self.msps.catch_up()
        self.corpus.release()
        return changes

    def check_change(self, settings: Settings, wall_time: int | None, *, discard: bool) -> None:
        """Raise unless the stream can take these settings as it is."""
        if self.corpus.span.next:
            for name in _differing(self.settings, settings, READING):
                raise MotifdError(
                    f"the stream's records were read with {name} = "
                    f"{getattr(self.settings, name)!r}: keep that, or feed a new stream"
                )
        start = self.corpus.window_start(settings, wall_time)
        lost = start - self.corpus.window_start(self.settings, wall_time)
        if lost > 0 and not discard:
            raise MotifdError(
                f"that window would discard {lost:,} of the records for good: "
                "if you mean that, set it with --discard"
            )

    def change(self, settings: Settings) -> None:
        """Take new settings. Only a miner whose own settings differ starts afresh."""
        old = self.settings
        if _differing(old, settings, READING):
            Stream.__init__(self, settings)
            return
        biases = self._miners_for(settings)
        self.corpus.settings = settings
        if _differing(old, settings, ("occurrences", "max_length", "min_length")):
            self.renew_msps()
        same_search = not _differing(old, settings, ("max_gap", "report", "min_length"))
        for source in settings.bias:
            if same_search and source in old.bias:
                biases[source.name] = self.biases[source.name]
        self.biases = biases

    def renew_msps(self) -> None:
        """Have the next `advance` mine the window afresh, in no more memory than it needs."""
        told = self.msps.patterns() if self.msps.told is None else self.msps.told
        self.msps = MspMiner(self.corpus)
        self.msps.told = told

    def find(self, phrase: Phrase, bias: str | None) -> tuple[int, int, Int64s]:
        """A phrase's support and occurrences, and the numbers of the records that hold it."""
        if bias:
            support, numbers = self.biases[bias].find(phrase.names)
            return support, support, numbers
        if phrase.tokens is None:
            return 0, 0, np.empty(0, np.int64)
        return self.msps.find(phrase.tokens)

    def save(self, biases: list[str]) -> Snapshot:
        """The stream's state, with that of the named biases. All must have caught up."""
        snapshot = nested("corpus", self.corpus.save()) | nested("msps", self.msps.save())
        for name in biases:
            snapshot |= nested(f"bias/{name}", self.biases[name].save())
        return snapshot

    def _miners_for(self, settings: Settings) -> "dict[str, BiasMiner]":
        if not settings.bias:
            return {}
        from motifd.daemon.streams.grammars import BiasMiner, read_biases

        pairs = zip(settings.bias, read_biases(settings), strict=True)
        return {source.name: BiasMiner(self.corpus, bias, settings) for source, bias in pairs}


def parts_for(bias: str | None) -> tuple[str, ...]:
    """The prefixes of a snapshot's arrays that hold the corpus, and one bias if it is named."""
    return ("corpus/", f"bias/{bias}/") if bias else ("corpus/",)


def _differing(old: Any, new: Any, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if getattr(old, name) != getattr(new, name)]
