"""The records in a stream's window, as tokens."""

from copy import copy
from itertools import compress, groupby, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from motifd.daemon.limits import RECORD_TOKENS
from motifd.daemon.records import Batch, Extractor, Fields, Rejection
from motifd.daemon.settings import Settings
from motifd.daemon.streams.clock import Clock
from motifd.daemon.streams.column import Column
from motifd.daemon.streams.sequences import Sequences
from motifd.kernels.arrays import Delta, Flags, Int64s, Snapshot, UInt32s
from motifd.kernels.errors import MotifdError
from motifd.kernels.text import Tokenizer

SLOW_RECORDS = 3


class Span(NamedTuple):
    """The records numbered from `first` up to `next`. Records are numbered as they come."""

    first: int = 0
    next: int = 0


class Corpus:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.extractor = Extractor(settings)
        self.tokenizer = Tokenizer(settings.tokens, settings.stop_words, settings.masks)
        self.clock = Clock()
        self.sequences = Sequences(settings)
        self.spelling = 0
        """Counts up whenever a template in the vocabulary takes a new text."""
        self.misfit: str | None = None
        """Set while no record has the key. Each may lack it, but all is most likely a mistake."""
        self._respelled: set[int] = set()
        self._tokens = Column(np.uint32)
        self._ends = Column(np.int64)  # for each record, the number of the token after its last
        self._expired: list[UInt32s] = []

    def __len__(self) -> int:
        return self._ends.next - self._ends.first

    @property
    def span(self) -> Span:
        return Span(self._ends.first, self._ends.next)

    @property
    def tokens(self) -> UInt32s:
        return self._tokens.view()

    @property
    def nbytes(self) -> int:
        parts = (self.tokenizer, self.clock, self.sequences, self._tokens, self._ends)
        return sum(part.nbytes for part in parts)

    def add(self, records: list[Any], arrival: int, *, replay: bool = False) -> Batch:
        """Take in what can be read. Returns those records, and the rejections of the rest."""
        fields = self.extractor.extract(records, now=arrival, timed=not replay)
        try:
            tokens, lengths = self._encode(fields)
        except MotifdError as error:
            if replay:
                raise
            quick, slow = self._screen(fields, error)
            accepted, rejections = self.add(quick, arrival)
            return Batch(accepted, fields.rejections + slow + rejections)
        if not replay and len(tokens) > RECORD_TOKENS and lengths.max() > RECORD_TOKENS:
            fits = lengths <= RECORD_TOKENS
            kept = np.repeat(fits, lengths)
            self.tokenizer.release(tokens[~kept])
            fields, tokens, lengths = _rejecting_long(fields, fits), tokens[kept], lengths[fits]
        if len(respelled := self.tokenizer.take_respelled()):
            self.spelling += 1
            self._respelled.update(respelled.tolist())
        self._ends.extend(self._tokens.next + np.add.accumulate(lengths, dtype=np.int64))
        self._tokens.extend(tokens)
        if fields.times is None:
            self.clock.add_untimed(len(lengths), arrival)
        else:
            self.clock.add(fields.times, arrival, self.settings.window_microseconds or 0)
        times = arrival if fields.times is None else fields.times
        self.sequences.add(len(lengths), fields.keys, times)
        if self.sequences.has_keys:
            self.misfit = None
        elif fields.keys:
            reason = self.extractor.misfit(fields.records[:1])
            self.misfit = f"no record has the key, so each is a sequence of its own: {reason}"
        return Batch(fields.records, fields.rejections)

    def window_start(self, settings: Settings, wall_time: int | None) -> int:
        """The number of the oldest record that a window with these settings would keep."""
        if (records := settings.window_records) is not None:
            return max(self._ends.first, self._ends.next - records)
        if (duration := settings.window_microseconds) is not None and len(self):
            return self.clock.first_after(self.clock.read(wall_time) - duration)
        return self._ends.first

    def expire(self, wall_time: int | None) -> None:
        self.drop_before(self.window_start(self.settings, wall_time))

    def drop_before(self, number: int) -> None:
        if number > self._ends.first:
            self._expired.append(self._tokens.drop_before(int(self._ends.drop_before(number)[-1])))
            self.clock.drop_before(number)
            self.sequences.drop_before(number)

    def renumber(self, by: int) -> None:
        """Count the records as if `by` others had come first. No miner may have seen them."""
        for numbered in (self._ends, self.clock, self.sequences):
            numbered.renumber(by)

    def release(self) -> None:
        """Let the vocabulary forget expired tokens, once the patterns they held are spelt."""
        while self._expired:
            self.tokenizer.release(self._expired.pop())

    def take_respelled(self) -> UInt32s:
        """The templates whose text has changed since the last call."""
        respelled = np.array(list(self._respelled), np.uint32)
        self._respelled.clear()
        return respelled

    def since(self, seen: Span = Span()) -> Delta:  # noqa: B008
        """What a miner that holds the records `seen` needs in order to catch up."""
        first = self._ends.first
        start = max(seen.next, first)
        offset = self._start_of(start)
        ends = self._ends.view(start)
        lengths = ends - offset
        if len(ends) > 1:
            lengths[1:] = ends[1:] - ends[:-1]
        return Delta(
            expired=min(first, seen.next) - seen.first,
            links=self.sequences.links_from(start),
            lengths=lengths.astype(np.uint32),
            tokens=self._tokens.view(offset),
        )

    def as_of(self, moment: int) -> Self:
        """The window without the records that came after the moment. It is only for mining."""
        past, number = copy(self), self.clock.first_after(moment)
        past._ends, past.sequences = self._ends.before(number), self.sequences.before(number)
        past._tokens = self._tokens.before(self._start_of(number))
        return past

    def tokens_of(self, number: int) -> UInt32s:
        return self._tokens.view(self._start_of(number), self._start_of(number + 1))

    def last_tokens(self, numbers: Int64s) -> tuple[Flags, UInt32s]:
        """Which of the records have tokens, and the last token of each that has."""
        ends, rows = self._ends.view(), numbers - self._ends.first
        has_tokens = ends[rows] > np.where(rows, ends[rows - 1], self._tokens.first)
        return has_tokens, self.tokens[ends[rows[has_tokens]] - self._tokens.first - 1]

    def spelt_records(self) -> list[list[str]]:
        names, places = self.tokenizer.vocabulary.spell(self.tokens)
        spelt = [names[place] for place in places.tolist()]
        ends = (self._ends.view() - self._tokens.first).tolist()
        return [spelt[start:end] for start, end in pairwise([0, *ends])]

    def save(self) -> Snapshot:
        columns = self._tokens.save("tokens") | self._ends.save("ends")
        vocabulary = nested("tokenizer", self.tokenizer.save())
        return columns | vocabulary | self.clock.save() | self.sequences.save()

    def restore(self, snapshot: Snapshot) -> None:
        self._tokens.restore("tokens", snapshot)
        self._ends.restore("ends", snapshot)
        self.tokenizer.restore(part("tokenizer", snapshot))
        self.clock.restore(snapshot)
        self.sequences.restore(snapshot)

    def _start_of(self, number: int) -> int:
        """The number of a record's first token."""
        is_oldest = number == self._ends.first
        return self._tokens.first if is_oldest else int(self._ends.view(number - 1)[0])

    def _screen(self, fields: Fields, fault: MotifdError) -> Batch:
        """Set apart the records on which a mask runs out of time. A few condemn their batch."""
        quick, slow = Batch([], [])
        for record, content in zip(fields.records, fields.content, strict=True):
            try:
                if len(slow) >= SLOW_RECORDS:
                    raise MotifdError(slow[-1].reason)
                if isinstance(content, str):
                    self.tokenizer.lookup(content)
                quick.append(record)
            except MotifdError as error:
                slow.append(Rejection.of(record, error))
        if not slow:  # it is not one record's fault
            return Batch([], [Rejection.of(record, fault) for record in quick])
        return Batch(quick, slow)

    def _encode(self, fields: Fields) -> tuple[UInt32s, UInt32s]:
        content: list[Any] = fields.content
        if fields.all_text:
            return self.tokenizer.encode(content)
        encode, encode_symbols = self.tokenizer.encode, self.tokenizer.encode_symbols
        runs = [
            encode(list(run)) if kind is str else encode_symbols(list(run))
            for kind, run in groupby(content, type)
        ]
        tokens, lengths = zip(*runs, strict=True)
        return np.concatenate(tokens), np.concatenate(lengths)


def _rejecting_long(fields: Fields, fits: Flags) -> Fields:
    reason = f"the record has over {RECORD_TOKENS:,} tokens; split it"
    long = [Rejection.of(record, reason) for record in compress(fields.records, ~fits)]
    return fields._replace(
        records=list(compress(fields.records, fits)),
        keys=None if fields.keys is None else list(compress(fields.keys, fits)),
        times=None if fields.times is None else fields.times[fits],
        rejections=fields.rejections + long,
    )


def nested(name: str, snapshot: Snapshot) -> Snapshot:
    return {f"{name}/{key}": array for key, array in snapshot.items()}


def part(name: str, snapshot: Snapshot) -> Snapshot:
    """The inverse of `nested`. It takes the arrays out, so that each is freed once it is used."""
    prefix = f"{name}/"
    keys = [key for key in snapshot if key.startswith(prefix)]
    return {key.removeprefix(prefix): snapshot.pop(key) for key in keys}
