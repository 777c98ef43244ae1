"""Mining in this process: no daemon, broker or store."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from motifd.clients.files import read_batches
from motifd.daemon.records import Batch
from motifd.daemon.settings import Settings, given_settings
from motifd.daemon.streams.clock import now
from motifd.daemon.streams.corpus import Corpus
from motifd.daemon.streams.msps import MspMiner, mine_msps
from motifd.daemon.streams.phrases import spell_phrase
from motifd.daemon.streams.stream import Stream
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import NO_CHANGES, Changes, Patterns

RECORDS_AT_A_TIME = 20_000

Records: TypeAlias = Iterable[Any] | Path
"""Strings, lists of ready tokens, or mappings of fields; or a file that holds records."""


class Tally:
    """How many records were read, and how many could not be."""

    def __init__(self, accepted: int = 0, rejected: int = 0, first_reason: str | None = None):
        self.accepted, self.rejected, self.first_reason = accepted, rejected, first_reason
        self.warning: str | None = None

    def __repr__(self) -> str:
        return f"Tally(accepted={self.accepted}, rejected={self.rejected})"

    def count(self, batch: Batch) -> None:
        self.accepted += len(batch.records)
        self.rejected += len(batch.rejections)
        if batch.rejections and self.first_reason is None:
            self.first_reason = batch.rejections[0].reason

    def report(self, warn: Callable[[str], object]) -> None:
        """Warn of rejected records. If there were no others, raise."""
        if self.rejected and not self.accepted:
            raise MotifdError(f"no record could be read: {self.first_reason}")
        if self.rejected:
            records = "1 record was" if self.rejected == 1 else f"{self.rejected:,} records were"
            warn(f"{records} rejected; the first: {self.first_reason}")
        if self.warning:
            warn(self.warning)


class Found(NamedTuple):
    support: int
    occurrences: int
    records: list[int]
    """The numbers of the records that hold it. The first record ever added is 0."""


def mine(
    documents: Records, *, productions: bool = False, encoding: str | None = None, **settings: Any
) -> Patterns:
    """The maximal sequential patterns of the documents or, given a `bias`, the frequent grammars.

    >>> mine(["to be or not", "let it be or not"], min_support=2)
    <Patterns 'be or not': 2>
    """
    if isinstance(documents, str):
        raise MotifdError("give a list of documents, or a pathlib.Path, not one string")
    checked = settings_from(settings)
    return mine_batches(
        batches_of(documents, checked, encoding), checked, _warn, productions=productions
    )


def mine_batches(
    batches: Iterable[Batch],
    settings: Settings,
    warn: Callable[[str], object],
    *,
    productions: bool = False,
) -> Patterns:
    _check_one_bias(settings)
    if settings.time is None and (settings.idle or settings.window_microseconds):
        warn("these records all arrive at once, so a duration has no effect: name their time too")
    if not settings.bias:
        if productions or settings.max_gap is not None or settings.report != "all":
            raise MotifdError("productions, max_gap and report are for grammars: name a bias too")
        return mine_msps(_windowed(batches, settings, warn), settings, live=False)
    from motifd.daemon.streams.grammars import misfit, plan_mining, read_biases

    [bias] = read_biases(settings)
    if settings.max_gap is not None and "max_gap" not in bias.parameters:
        raise MotifdError(f"the bias {bias.name} has no max_gap: leave that out")
    corpus = _windowed(batches, settings, warn)
    found = plan_mining(corpus, bias, settings, productions=productions)()
    if not found and len(corpus) and (reason := misfit(corpus, bias)):
        warn(reason)
    return found


class Miner:
    """Keeps a result up to date as records come, at a cost that follows the new records.

    >>> miner = Miner(min_support=2)
    >>> miner.add(["to be or not", "let it be or not"]).added
    <Patterns 'be or not': 2>
    """

    def __init__(self, **settings: Any) -> None:
        self._stream = Stream(_check_one_bias(settings_from(settings)))

    def __len__(self) -> int:
        """The number of records in the window."""
        return len(self._stream.corpus)

    def add(self, records: Records | str | Mapping[str, Any]) -> Changes:
        """Take in some records, or one string or mapping, and return what that changed."""
        tally = Tally()
        for _ in fill(self._stream.corpus, batches_of(records, self._stream.settings), tally):
            pass
        tally.report(_warn)
        return self._catch_up()

    def set(self, **settings: Any) -> Changes:
        """Change the threshold, the window or the bias, and return what that changed."""
        stream, before = self._stream, self.patterns()
        changed = _check_one_bias(stream.settings.changed(given_settings(settings)))
        stream.check_change(changed, self._wall_time(), discard=True)
        if stream.biases:  # the MSPs were left behind, with tokens that have gone
            stream.msps = MspMiner(stream.corpus)
        stream.change(changed)
        self._catch_up()
        return Changes.between(before, self.patterns())

    def patterns(self, top: int | None = None) -> Patterns:
        return next(iter(self._stream.biases.values()), self._stream.msps).patterns(top)

    def find(self, text: str) -> Found:
        """The support of any phrase, frequent or not."""
        stream = self._stream
        phrase = spell_phrase(text, stream.settings, stream.corpus)
        support, occurrences, numbers = stream.find(phrase, next(iter(stream.biases), None))
        return Found(support, occurrences, numbers.tolist())

    def _wall_time(self) -> int | None:
        return None if self._stream.settings.time else now()

    def _catch_up(self) -> Changes:
        stream, changes = self._stream, NO_CHANGES
        if not stream.biases:
            return stream.advance(self._wall_time())
        stream.corpus.expire(self._wall_time())
        stream.corpus.release()
        for miner in stream.biases.values():
            try:
                changes = miner.plan()()
            except BaseException:
                miner.forget(told=Patterns())
                raise
        return changes


def settings_from(given: Mapping[str, Any]) -> Settings:
    return Settings().changed(given_settings(given))


def batches_of(
    records: Records | str | Mapping[str, Any], settings: Settings, encoding: str | None = None
) -> Iterator[Batch]:
    if isinstance(records, Path):
        yield from read_batches(records, settings, encoding=encoding)
        return
    remaining: Iterator[Any]
    if isinstance(records, str | Mapping):
        remaining = iter([records])
    elif hasattr(records, "columns") and hasattr(records, "to_dict"):  # a frame yields its header
        remaining = iter(records.to_dict("records"))
    else:
        remaining = iter(records)
    while chunk := list(islice(remaining, RECORDS_AT_A_TIME)):
        yield Batch(chunk, [])


def fill(corpus: Corpus, batches: Iterable[Batch], tally: Tally) -> Iterator[None]:
    """Add the batches to the corpus, pausing after each."""
    arrival = now()
    for batch in batches:
        accepted, rejections = corpus.add(batch.records, arrival)
        tally.count(Batch(accepted, batch.rejections + rejections))
        tally.warning = corpus.misfit
        yield


def _windowed(
    batches: Iterable[Batch], settings: Settings, warn: Callable[[str], object]
) -> Corpus:
    corpus, tally = Corpus(settings), Tally()
    for _ in fill(corpus, batches, tally):
        corpus.expire(None)
        corpus.release()
    tally.report(warn)
    return corpus


def _check_one_bias(settings: Settings) -> Settings:
    if len(settings.bias) > 1:
        raise MotifdError("only a live stream takes several biases: mine with one at a time")
    return settings


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
