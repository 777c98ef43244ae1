"""The newest records behind one pattern, with the match marked."""

import asyncio
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from motifd.daemon import requests
from motifd.daemon.engine import Engine
from motifd.daemon.protocol import timestamp
from motifd.daemon.requests import Answer
from motifd.daemon.settings import Settings
from motifd.daemon.streams.corpus import Corpus
from motifd.daemon.web import excerpts, matching
from motifd.daemon.web.errands import ask
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Pattern, Patterns
from motifd.store import Store

if TYPE_CHECKING:
    from motifd.kernels.grammar import Bias

PASSAGES = 8
SEEDS = 100  # a grammar's search names every record of a sequence, so ask for more
PASSAGE_RECORDS, PASSAGE_TOKENS = 300, 30_000  # searched for the match
SHOWN_RECORDS = 10
SHOWN_PRODUCTIONS = 60


class Line(NamedTuple):
    number: int
    tokens: list[str]
    marked: list[int]
    skipped: int = 0
    """How many records of the sequence are left out before this one."""


class Evidence:
    def __init__(
        self, engine: Engine, store: Store, stream: str, bias: str | None, pattern: Pattern
    ) -> None:
        self._engine, self._store, self._stream, self._bias = engine, store, stream, bias
        self._id, self._pattern = int(pattern.id, 16), pattern.pattern

    async def gather(self, settings: Settings) -> Answer:
        """The engine only copies things out. Matching and marking happen on another thread."""
        if not self._pattern:
            raise MotifdError("this grammar names no token to look for")
        many = self._bias and settings.linked
        find = requests.Find(
            _typed(self._pattern, settings), self._bias, SEEDS if many else PASSAGES
        )
        answer, bias, found = await ask(self._engine, self._stream, find, self._copy_out)
        passages = await asyncio.to_thread(lambda: [self._marked(each, bias) for each in found])
        numbers = sorted({line.number for line in chain.from_iterable(passages)})
        records = await ask(
            self._engine, self._stream, requests.Status(), lambda _: self._records(numbers)
        )
        return answer | {"passages": await asyncio.to_thread(_shown, passages, records, settings)}

    def _copy_out(self, found: Answer) -> "tuple[Answer, Bias | None, list[list[Line]]]":
        stream = self._engine.roster.get(self._stream).stream
        miner = stream.biases[self._bias] if self._bias else None
        answer = {"support": found["support"]}
        if miner and "fault" not in found:  # then the miner is at rest
            with suppress(KeyError):  # it is a preview's, or has left the result
                one = miner.with_productions(Patterns(ids=np.array([self._id], np.uint64)))
                answer["productions"] = (one.productions or [[]])[0][:SHOWN_PRODUCTIONS]
        seeds = [record["number"] for record in reversed(found["records"])]
        # A grammar's seeds are whole sequences, so the newest need not be part of a match.
        if (
            seeds
            and seeds[0] >= stream.corpus.span.first
            and not (miner and stream.settings.linked)
        ):
            answer["last_seen"] = timestamp(int(stream.corpus.clock.stamps(seeds[0])[0]))
        reach = None if miner else len(self._pattern)
        return answer, miner.bias if miner else None, list(_passages(stream.corpus, seeds, reach))

    def _marked(self, lines: list[Line], bias: "Bias | None") -> list[Line]:
        records = [line.tokens for line in lines]
        if bias:
            places = matching.in_grammar(self._pattern, records, bias)
        else:
            places = matching.adjacent(self._pattern, list(chain.from_iterable(records)))
        starts = [0, *accumulate(map(len, records))]
        for line, start, stop in zip(lines, starts, starts[1:], strict=False):
            own = places[bisect_left(places, start) : bisect_left(places, stop)]
            line.marked.extend(place - start for place in own)
        return _abridged(lines)

    def _records(self, numbers: list[int]) -> dict[int, Any]:
        with self._store.read() as view:
            head = view.head(self._stream)
            held = [number for number in numbers if head and head.first <= number < head.next]
            return dict(zip(held, view.records(self._stream, held), strict=True))


def _typed(pattern: tuple[str, ...], settings: Settings) -> str:
    """The pattern as a person would give it to `motifd find`."""
    separators = {} if settings.symbols else {"chars": "", "template": "\n"}
    return separators.get(settings.tokens, " ").join(pattern)


def _passages(corpus: Corpus, seeds: list[int], reach: int | None) -> Iterator[list[Line]]:
    """From each seed, its sequence onwards for `reach` more tokens; with no reach, backwards."""
    first, window = corpus.span.first, corpus.since()
    ends = np.cumsum(window.lengths, dtype=np.int64)
    later = np.flatnonzero(window.links)
    earlier = later - window.links[later]
    step = np.full(len(ends), -1)
    step[later if reach is None else earlier] = earlier if reach is None else later
    seen: set[int] = set()
    count = 0
    for index in (seed - first for seed in seeds):
        if index in seen or not 0 <= index < len(ends) or (count := count + 1) > PASSAGES:
            continue
        lines: list[Line] = []
        room = PASSAGE_TOKENS if reach is None else int(window.lengths[index]) + reach - 1
        while index >= 0 and len(lines) < PASSAGE_RECORDS and (room > 0 or not lines):
            tokens = window.tokens[ends[index] - window.lengths[index] : ends[index]]
            names, places = corpus.tokenizer.vocabulary.spell(tokens[:PASSAGE_TOKENS])
            lines.append(Line(first + index, [names[place] for place in places.tolist()], []))
            seen.add(index)
            index, room = int(step[index]), room - len(tokens)
        yield lines[::-1] if reach is None else lines


def _abridged(lines: list[Line]) -> list[Line]:
    """The records from the match's first to its last, or only the marked ones if they are many."""
    marked = [index for index, line in enumerate(lines) if line.marked]
    if not marked:
        return lines[-3:]
    if marked[-1] - marked[0] < SHOWN_RECORDS:
        return lines[marked[0] : marked[-1] + 1]
    kept = marked[: SHOWN_RECORDS - 1] + marked[SHOWN_RECORDS - 1 :][-1:]
    return [
        lines[index]._replace(skipped=index - before - 1)
        for before, index in zip([kept[0] - 1, *kept], kept, strict=False)
    ]


def _shown(
    passages: list[list[Line]], records: dict[int, Any], settings: Settings
) -> list[list[Answer]]:
    return [
        [
            {"number": line.number, "skipped": line.skipped}
            | excerpts.shown(records[line.number], line.tokens, line.marked, settings)
            for line in lines
        ]
        for lines in sorted(passages, key=lambda lines: -lines[-1].number)
        if lines[0].number in records  # it may have just left the window
    ]
