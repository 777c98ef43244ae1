"""Alerts on a bias's grammars.

A bias knows its supports only now and then, and has far too many grammars to follow each record
by record. So a review picks a few suspects, and puts the records that support each through the
same detector as any cue.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from motifd.daemon.alerts.lookout import Sighting
from motifd.daemon.alerts.model import Alert, example_text
from motifd.daemon.alerts.suspects import Result, expected_and_gained, suspects
from motifd.daemon.streams.corpus import Corpus
from motifd.kernels.alerts import STANDARDS, Detector, Finding, Observations, Standard
from motifd.kernels.arrays import Int64s, UInt32s
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Pattern

if TYPE_CHECKING:
    from motifd.daemon.streams.grammars import BiasMiner

FEWEST_RECORDS = 50  # between two reviews; in a large window, a twentieth of it
SAME_ONSET = 1000  # records
SETTLED_RECORDS = 1000  # before this, supports in open sequences grow as they please
REMEMBERED = 64
NEARBY_RECORDS = 2000  # how far from a sequence's start or end its example is looked for


class Scene(NamedTuple):
    """What a review needs of the window. It stays good while the corpus moves on."""

    first: int
    links: UInt32s
    stamps: Int64s
    linked: bool
    standard: Standard
    stops: list[int]
    """The records at which something in the tokens fell silent."""


class GrammarLookout:
    def __init__(self, miner: "BiasMiner", corpus: Corpus, told_before: int) -> None:
        """What came before the record `told_before` is no news."""
        self.miner = miner
        self._corpus = corpus
        self._told_before = told_before
        self._last = Result()
        self._found: deque[tuple[Pattern, Finding, str]] = deque()  # with what its rates are per
        self._hints: deque[Sighting] = deque(maxlen=REMEMBERED)
        self._incidents: deque[Sighting] = deque(maxlen=REMEMBERED)  # seen in the tokens
        self._told: deque[Sighting] = deque(maxlen=REMEMBERED)

    @property
    def is_due(self) -> bool:
        first, next_ = self.miner.reached.span
        enough = max(FEWEST_RECORDS, (next_ - first) // 20)
        hinted = bool(self._hints) and self._hints[0].finding.record < next_
        return hinted or next_ - self._last.span.next >= enough

    def hint(self, sighting: Sighting) -> None:
        """An incident was seen in the tokens. A grammar may describe it too."""
        self._hints.append(sighting)
        self._incidents.append(sighting)

    def plan_review(self) -> Callable[[], None]:
        """The work may run on another thread, so long as it has the miner to itself."""
        corpus, reached, hints = self._corpus, self.miner.reached, []
        while self._hints and self._hints[0].finding.record < reached.span.next:
            hints.append(self._hints.popleft().tokens)
        first, count = corpus.span.first, max(0, reached.span.next - corpus.span.first)
        scene = Scene(
            first,
            corpus.sequences.links_from(first)[:count],
            corpus.clock.stamps(first)[:count],
            corpus.settings.linked,
            STANDARDS[corpus.settings.sensitivity],
            [each.finding.onset for each in self._incidents if each.finding.kind == "silent"],
        )

        def review() -> None:
            last, now = self._last, Result(self.miner.patterns(), reached.span, reached.threshold)
            self._last = now
            for grammar in dict.fromkeys(suspects(last, now, hints)):
                self._examine(grammar, scene, last, now)

        return review

    def take_alerts(self, record_of: Callable[[int], Any]) -> Iterator[Alert]:
        """What the reviews have found, less what has been told."""
        while self._found:
            grammar, finding, per = self._found.popleft()
            record = ""
            if finding.example >= self._corpus.span.first:
                finding = finding._replace(example=self._most_telling(finding.example, grammar))
                record = record_of(finding.example)
            alert = Alert.of(finding, grammar, example_text(record), per)
            sighting = Sighting(finding, alert, frozenset(grammar.pattern))
            if finding.record < self._told_before or _match(sighting, self._told):
                continue
            if cause := _match(sighting, self._incidents):
                alert.incident = cause.alert.incident
                sighting = sighting._replace(tokens=sighting.tokens | cause.tokens)
            self._told.append(sighting)
            yield alert

    def _most_telling(self, number: int, grammar: Pattern) -> int:
        """Of the records near this one in its sequence, the last with most of the grammar."""
        corpus, wanted = self._corpus, set(grammar.pattern)
        start = max(corpus.span.first, number - NEARBY_RECORDS)
        links = corpus.sequences.links_from(start)[: number - start + NEARBY_RECORDS].tolist()
        heads = list(range(len(links)))
        for place, link in enumerate(links):
            if 0 < link <= place:
                heads[place] = heads[place - link]

        def shared(record: int) -> int:
            names, _ = corpus.tokenizer.vocabulary.spell(corpus.tokens_of(record))
            return len(wanted.intersection(names))

        own = heads[number - start]
        members = [start + place for place, head in enumerate(heads) if head == own]
        return max(reversed(members), key=shared)

    def _examine(self, grammar: Pattern, scene: Scene, last: Result, now: Result) -> None:
        try:
            holders = self.miner.find(list(grammar.pattern))[1]
        except MotifdError:  # its bias shows it in a way that cannot be read back
            return
        holders = holders[holders >= scene.first]
        per = "sequences" if scene.linked else "records"
        found = [(grammar, finding, per) for finding in _findings(holders, scene)]
        if scene.linked and len(holders) and not found:
            leaps = _leaps(grammar, int(holders[-1]), scene, last, now)
            found = [(grammar, finding, "records") for finding in leaps]
        self._found += found


def _findings(holders: Int64s, scene: Scene) -> Iterator[Finding]:
    """Each sequence counts once, where it starts."""
    starts = scene.first + np.flatnonzero(scene.links == 0)
    held = np.isin(starts, holders)
    keys, ends = np.ones(np.count_nonzero(held), np.uint64), held.cumsum(dtype=np.int64)
    sequences = Observations(0, 0, keys, ends, scene.stamps[starts - scene.first])
    for each in Detector().observe(sequences, scene.standard)[0]:
        record, example, onset = starts[[each.record, each.example, each.onset]].tolist()
        # The newest sequences may be unfinished, so that they lack it proves nothing alone.
        in_doubt = scene.linked and each.kind == "silent"
        if each.span and (not in_doubt or any(abs(s - onset) <= SAME_ONSET for s in scene.stops)):
            yield each._replace(record=record, example=example, onset=onset)


def _leaps(
    grammar: Pattern, example: int, scene: Scene, last: Result, now: Result
) -> Iterator[Finding]:
    """Sequences that began long ago can take up a grammar too. Only its support shows that."""
    came, standard = now.span.next - last.span.next, scene.standard
    alone = now.patterns.where(now.patterns.ids == int(grammar.id, 16))
    if last.span.next - last.span.first < SETTLED_RECORDS or not came or not len(alone):
        return
    usual, gain = (float(each[0]) for each in expected_and_gained(alone, last, now))
    if gain < max(2 * standard.factor * usual, standard.repeats):
        return
    surprise = gain * math.log(gain / usual) - gain + usual  # the G-test of a Poisson count
    if surprise >= math.log(len(now.patterns) / standard.chance):
        onset = max(last.span.next, scene.first)
        oldest, since, time = scene.stamps[[0, onset - scene.first, -1]].tolist()
        is_new = alone.ids[0] not in last.patterns.ids
        yield Finding(
            kind="new" if is_new else "surging",
            record=now.span.next - 1,
            time=time,
            example=example,
            span=(0, len(grammar.pattern)),
            before=usual / came,
            now=gain / came,
            by_time=False,
            first_seen=since if is_new else oldest,
            last_seen=time,
            since=since,
            onset=onset,
            surprise=surprise,
        )


def _match(sighting: Sighting, others: deque[Sighting]) -> Sighting | None:
    """One that goes the same way, began at about the same record, and has a token in common."""
    ours = sighting.finding
    for other in reversed(others):
        theirs = other.finding
        slack = max(SAME_ONSET, theirs.record - theirs.onset)
        if (
            (ours.kind == "silent") == (theirs.kind == "silent")
            and ours.onset - slack <= theirs.record
            and theirs.onset - slack <= ours.record
            and sighting.tokens & other.tokens
        ):
            return other
    return None
