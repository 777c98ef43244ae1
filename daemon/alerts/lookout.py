"""Shows a stream's records to the detector, and names what it finds."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from motifd.daemon.alerts.model import Alert, example_text
from motifd.daemon.streams.corpus import Corpus, Span
from motifd.kernels.alerts import STANDARDS, Detector, Finding, Observations, keys_of, pattern_id
from motifd.kernels.arrays import Snapshot, UInt32s, UInt64s
from motifd.kernels.patterns import Pattern

KEPT_TOKENS = 64  # of a record kept for a silence that may come; the detector names no later one
KEPT_NAME_CHARACTERS = 1000
SPARE_EXAMPLES = 3072


class Example(NamedTuple):
    """A record that can be shown once the window has let it go."""

    text: str
    names: list[str]
    """The token before it in its sequence, or "", and then its own."""
    hashes: list[int]


class Sighting(NamedTuple):
    finding: Finding
    alert: Alert
    tokens: frozenset[str]
    """All those of the example."""


class Lookout:
    """Its state follows from the records alone, so a restart rebuilds it by replaying them."""

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self._detector = Detector(snapshot)
        self._examples: dict[int, Example] = {}
        self._latest: Any = ""
        if snapshot:
            kind = tuple[dict[int, Example], str]
            self._examples, self._latest = msgspec.msgpack.decode(snapshot["shown"].data, type=kind)

    @property
    def nbytes(self) -> int:
        return self._detector.nbytes + 1024 * len(self._examples)

    @property
    def last_arrival(self) -> int:
        return self._detector.last_arrival

    def observe(self, corpus: Corpus, records: list[Any], arrival: int) -> list[Sighting]:
        """The records must be the last that the corpus took."""
        first = corpus.span.next - len(records)
        delta = corpus.since(Span(corpus.span.first, first))
        observations = Observations(
            first,
            arrival,
            _keys(corpus, delta.tokens),
            delta.lengths.cumsum(dtype=np.int64),
            corpus.clock.stamps(first),
            _contexts(corpus, first, delta.links) if corpus.settings.linked else None,
        )
        standard = STANDARDS[corpus.settings.sensitivity]
        findings, kept = self._detector.observe(observations, standard)

        def example(number: int, tokens: int | None = None) -> Example:
            place = number - first
            return _example(corpus, number, int(delta.links[place]), records[place], tokens)

        self._latest = records[-1]
        self._examples.update((number, example(number, KEPT_TOKENS)) for number in kept)
        sightings = [
            _sighting(
                each,
                self._examples[each.example] if each.example < first else example(each.example),
            )
            for each in findings
        ]
        if len(self._examples) > SPARE_EXAMPLES:
            self._examples = {number: self._examples[number] for number in self._detector.examples}
        return sightings

    def quiet(self, wall_time: int, sensitivity: str) -> Alert | None:
        """An alert if the whole stream has stopped."""
        finding = self._detector.quiet(wall_time, STANDARDS[sensitivity])
        return finding and Alert.of(finding, None, example_text(self._latest))

    def save(self) -> Snapshot:
        shown = msgspec.msgpack.encode((self._examples, example_text(self._latest)))
        return self._detector.save() | {"shown": np.frombuffer(shown, np.uint8)}


def _keys(corpus: Corpus, tokens: UInt32s) -> UInt64s:
    """The other tokenizers mask values themselves, or mean every token as it stands."""
    has_values = corpus.settings.tokens in ("words", "split") and not corpus.settings.symbols
    return keys_of(corpus.tokenizer.vocabulary, tokens, has_values)


def _contexts(corpus: Corpus, first: int, links: UInt32s) -> UInt64s:
    linked = np.flatnonzero(links)
    has_tokens, tokens = corpus.last_tokens(first + linked - links[linked])
    contexts = np.zeros(len(links), np.uint64)
    contexts[linked[has_tokens]] = _keys(corpus, tokens)
    return contexts


def _example(corpus: Corpus, number: int, link: int, record: Any, most: int | None) -> Example:
    tokens = corpus.tokens_of(number)[:most]
    context = corpus.tokens_of(number - link)[-1:] if link else tokens[:0]
    tokens = np.concatenate([context, tokens])
    spelt, places = corpus.tokenizer.vocabulary.spell(tokens)
    names = [spelt[place][:KEPT_NAME_CHARACTERS] for place in places.tolist()]
    hashes = corpus.tokenizer.vocabulary.hashes(tokens).tolist()
    if not len(context):
        names, hashes = ["", *names], [0, *hashes]
    return Example(example_text(record), names, hashes)


def _sighting(finding: Finding, example: Example) -> Sighting:
    pattern = None
    if finding.span:
        span = slice(finding.span[0] + 1, finding.span[1] + 1)
        pattern = Pattern(f"{pattern_id(example.hashes[span]):016x}", tuple(example.names[span]), 0)
    tokens = frozenset(example.names[1:]).union(pattern.pattern if pattern else ())
    return Sighting(finding, Alert.of(finding, pattern, example.text), tokens)
