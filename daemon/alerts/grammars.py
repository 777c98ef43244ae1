"""Alerts on a bias's grammars.

A bias knows its supports only now and then, and has far too many grammars to follow each record
by record. So a few suspects are picked: those whose support has moved most, those that have just
become frequent, and those that fit an incident seen in the tokens. The records that support a
suspect are then put through the same detector as any cue.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from motifd.daemon.alerts.lookout import Sighting
from motifd.daemon.alerts.model import Alert, example_text
from motifd.daemon.streams.corpus import Corpus, Span
from motifd.kernels.alerts import STANDARDS, Detector, Finding, Observations
from motifd.kernels.arrays import Int64s
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import NO_PATTERNS, Pattern, Patterns

if TYPE_CHECKING:
    from motifd.daemon.streams.grammars import BiasMiner

FEWEST_RECORDS = 50  # between two reviews; in a large window, a twentieth of it
SUSPICIOUS = 3  # standard deviations
SAME_ONSET = 1000  # records
SETTLED_RECORDS = 1000  # before this, supports in open sequences grow as they please
REMEMBERED = 64


class Review(NamedTuple):
    patterns: Patterns = NO_PATTERNS
    span: Span = Span()
    threshold: int = 0


class GrammarLookout:
    def __init__(self, miner: "BiasMiner", corpus: Corpus, told_before: int) -> None:
        """What came before the record `told_before` is no news."""
        self.miner = miner
        self._corpus = corpus
        self._told_before = told_before
        self._last = Review()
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

    def review(self, record_of: Callable[[int], Any]) -> Iterator[Alert]:
        """The miner must be at rest."""
        reached, last = self.miner.reached, self._last
        self._last = now = Review(self.miner.patterns(), reached.span, reached.threshold)
        for grammar in list(self._suspects(last, now)):
            try:
                holders = self.miner.find(list(grammar.pattern))[1]
            except MotifdError:  # its bias shows it in a way that cannot be read back
                continue
            holders = holders[holders >= self._corpus.span.first]
            findings, linked = list(self._findings(holders, now.span)), self._corpus.settings.linked
            per = "sequences" if linked else "records"
            if linked and not findings and len(holders):
                findings, per = self._leap(grammar, int(holders[-1]), last, now), "records"
            for finding in findings:
                if finding.record >= self._told_before:
                    text = example_text(record_of(finding.example))
                    alert = Alert.of(finding, grammar, text, per)
                    sighting = Sighting(finding, alert, frozenset(grammar.pattern))
                    if self._is_news(sighting):
                        yield alert

    def _is_news(self, sighting: Sighting) -> bool:
        if _match(sighting, self._told):
            return False
        if cause := _match(sighting, self._incidents):
            sighting.alert.incident = cause.alert.incident
            sighting = sighting._replace(tokens=sighting.tokens | cause.tokens)
        self._told.append(sighting)
        return True

    def _suspects(self, last: Review, now: Review) -> Iterator[Pattern]:
        patterns = now.patterns
        known, hints = np.isin(patterns.ids, last.patterns.ids), []
        while self._hints and self._hints[0].finding.record < now.span.next:
            hints.append(self._hints.popleft())
        for hint in hints:
            yield from _fitting(patterns, hint) or _fitting(last.patterns, hint)
        if not last.span.next:
            return
        fresh = patterns.where(~known)
        yield from fresh.top(1)
        yield from _best(fresh, fresh.lengths * fresh.supports)
        everything = Patterns.joined(
            [patterns, last.patterns.where(~np.isin(last.patterns.ids, patterns.ids))]
        )
        usual, gain = _expected_and_gained(everything, last, now)
        deviations = (gain - usual) / np.sqrt(usual + 1)
        for signed in (deviations, -deviations):  # of near equals, the longer says more
            yield from _best(everything, (signed > SUSPICIOUS) * signed * (20 + everything.lengths))

    def _findings(self, holders: Int64s, span: Span) -> Iterator[Finding]:
        """Each sequence counts once, where it starts."""
        corpus, first = self._corpus, self._corpus.span.first
        links = corpus.sequences.links_from(first)[: max(0, span.next - first)]
        starts = first + np.flatnonzero(links == 0)
        held = np.isin(starts, holders)
        keys, ends = np.ones(np.count_nonzero(held), np.uint64), held.cumsum(dtype=np.int64)
        records = Observations(0, 0, keys, ends, corpus.clock.stamps(first)[starts - first])
        for each in Detector().observe(records, STANDARDS[corpus.settings.sensitivity])[0]:
            record, example, onset = starts[[each.record, each.example, each.onset]].tolist()
            # The newest sequences may be unfinished, so that they lack it proves nothing alone.
            in_doubt = corpus.settings.linked and each.kind == "silent"
            if each.span and (not in_doubt or self._tokens_stopped_near(onset)):
                yield each._replace(record=record, example=example, onset=onset)

    def _tokens_stopped_near(self, record: int) -> bool:
        return any(
            each.finding.kind == "silent" and abs(each.finding.onset - record) <= SAME_ONSET
            for each in self._incidents
        )

    def _leap(self, grammar: Pattern, example: int, last: Review, now: Review) -> list[Finding]:
        """Sequences that began long ago can take up a grammar too. Only its support shows that."""
        corpus, came = self._corpus, now.span.next - last.span.next
        standard = STANDARDS[corpus.settings.sensitivity]
        alone = now.patterns.where(now.patterns.ids == int(grammar.id, 16))
        if last.span.next - last.span.first < SETTLED_RECORDS or not came or not len(alone):
            return []
        usual, gain = (float(each[0]) for each in _expected_and_gained(alone, last, now))
        if gain < max(2 * standard.factor * usual, standard.repeats):
            return []
        surprise = gain * math.log(gain / usual) - gain + usual
        if surprise < math.log(len(now.patterns) / standard.chance):
            return []
        onset, record = max(last.span.next, corpus.span.first), now.span.next - 1
        oldest, since, time = (
            int(corpus.clock.stamps(min(number, record))[0])
            for number in (corpus.span.first, onset, record)
        )
        is_new = alone.ids[0] not in last.patterns.ids
        finding = Finding(
            kind="new" if is_new else "surging",
            record=record,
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
        return [finding]


def _expected_and_gained(patterns: Patterns, last: Review, now: Review) -> tuple[Any, Any]:
    """The support that the new records would usually bring, and what they brought."""
    before = _supports_in(last, patterns)
    share = before / max(1, last.span.next - last.span.first)
    left = np.minimum(before, share * (now.span.first - last.span.first))
    came = now.span.next - max(last.span.next, now.span.first)
    return share * came, _supports_in(now, patterns) - before + left


def _supports_in(review: Review, patterns: Patterns) -> Int64s:
    """One that was not frequent is taken to have come close."""
    supports = np.full(len(patterns), max(1, review.threshold - 1))
    _, ours, theirs = np.intersect1d(patterns.ids, review.patterns.ids, True, True)
    supports[ours] = review.patterns.supports[theirs]
    return supports


def _best(patterns: Patterns, merits: Any) -> list[Pattern]:
    if not len(patterns) or merits.max() <= 0:
        return []
    return list(patterns.take(merits.argmax(keepdims=True)))


def _fitting(patterns: Patterns, hint: Sighting) -> list[Pattern]:
    """Of the grammars made of the example's tokens alone, the rarest, and then the longest."""
    foreign = np.array([name not in hint.tokens for name in patterns.names], np.bool_)
    so_far = np.concatenate([[0], np.cumsum(foreign[patterns.tokens])])
    fits = (so_far[patterns.ends] == so_far[patterns.ends - patterns.lengths]) & (
        patterns.lengths > 0
    )
    return _best(patterns, fits * (1 + patterns.lengths / 100) / patterns.supports)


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
