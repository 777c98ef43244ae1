"""Counts every cue of every record, and hands on those that pass a test.

A cue's score is a CUSUM of the evidence that its odds have grown by SHIFT. The records since the
score was last 0 are its run. A run that passes the test is a rise; one whose score falls back to
0 joins what is usual. Silence is looked for in sweeps over the table.
"""

cimport cython
from libc.math cimport exp, log
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from motifd.kernels.alerts.cues cimport MOST_CUES, Outline, outline_record
from motifd.kernels.alerts.evidence cimport (
    add_gap, add_gaps, fade, surprise_of_debut, surprise_of_run
)
from motifd.kernels.alerts.incidents cimport TOP_SCORE, drop_run, mask, review
from motifd.kernels.alerts.pulse cimport (
    MEMORY_SECONDS, SECOND, Pulse, beat, expect_backlog, outage, swell, usual_rate
)
from motifd.kernels.alerts.rises cimport consider_rise
from motifd.kernels.alerts.silence cimport EXAMPLE_TOKENS, keep_example, sweep
from motifd.kernels.alerts.table cimport KNOWN, NOVEL, RISEN, SILENT, UNSEEN, Cue, enter
from motifd.kernels.alerts.watch cimport (
    RAISED_SCORE, REGULAR, SHIFT, State, Watch, drag_of, is_raised
)
from motifd.kernels.memory cimport data_of, to_array

import msgspec
import numpy as np

from motifd.kernels.alerts.model import Finding

cdef enum:
    MEMORY = 1 << 17  # records
    LONGEST_DEBUT = 64  # occurrences
    DEBUT_TRIES = 8  # a debut is tested at each occurrence, which is worth about so many trials
    REVIEW_RECORDS = 16
    REPLAY_RATE = 2000  # records a second. A stream this fast may be a file, which is meant to end
    LONGEST_REPLAY = 60  # seconds

cdef double LOG_SHIFT = log(SHIFT)


@cython.final
cdef class Detector(Watch):
    def __init__(self, snapshot=None):
        if snapshot:
            if len(snapshot["state"]) != sizeof(State):
                raise ValueError("the saved state has another layout")
            memcpy(&self.state, data_of(snapshot["state"], 1), sizeof(State))
            self.table.restore(snapshot)
            self.kept = msgspec.msgpack.decode(snapshot["examples"].data)

    def save(self):
        examples = np.frombuffer(msgspec.msgpack.encode(self.kept), np.uint8)
        state = to_array(&self.state, sizeof(State), "uint8")
        return self.table.save() | {"state": state, "examples": examples}

    @property
    def nbytes(self):
        return self.table.size() + 4 * EXAMPLE_TOKENS * self.state.examples

    @property
    def examples(self):
        return list(self.kept)

    @property
    def last_arrival(self):
        return self.state.arrivals.last

    def quiet(self, int64_t wall_time, standard):
        cdef double seconds = self.state.arrivals.active
        if seconds < LONGEST_REPLAY and self.state.records > REPLAY_RATE * seconds:
            return None
        if outage(&self.state.arrivals, wall_time) < -log(standard.chance):
            return None
        return self.outage_finding(&self.state.arrivals, wall_time, self.state.record)

    def observe(self, records, standard):
        cdef const uint64_t* keys = <uint64_t*>data_of(records.keys, 8)
        cdef const int64_t* ends = <int64_t*>data_of(records.ends, 8)
        cdef const int64_t* stamps = <int64_t*>data_of(records.stamps, 8)
        cdef const uint64_t* contexts = NULL
        cdef int64_t i, start = 0, count = len(records.ends), tokens = len(records.keys)
        cdef int64_t first = records.first, arrival = records.arrival
        cdef Outline outline
        cdef Cue* held[MOST_CUES]
        if records.contexts is not None:
            contexts = <uint64_t*>data_of(records.contexts, 8)
        if len(records.stamps) != count or (contexts and len(records.contexts) != count):
            raise ValueError("each record needs one stamp and one context")
        self.outline, self.held, self.findings, self.fresh_examples = &outline, held, [], []
        self.stream_bar = -log(standard.chance)
        self.factor, self.repeats = standard.factor, standard.repeats
        with nogil:
            beat(&self.state.arrivals, arrival, self.stream_bar)
            for i in range(count):
                if not start <= ends[i] <= tokens:
                    raise ValueError("the ends of records must rise, and stay within the keys")
                self.advance(first + i, stamps[i], stamps[i] != arrival)
                self.take(keys + start, ends[i] - start, contexts[i] if contexts else 0)
                self.look_around(arrival)
                start = ends[i]
        return self.findings, self.fresh_examples

    # The stream as a whole

    cdef int advance(self, int64_t record, int64_t time, bint has_own_time) except -1 nogil:
        """A gap between arrivals may be the daemon's own absence, so only `quiet` judges those."""
        cdef State* state = &self.state
        if not state.records:
            state.incidents.origin = state.incidents.unrest_at = record
        if outage(&state.stamps, time) >= self.stream_bar:
            if has_own_time:
                with gil:
                    self.findings.append(self.outage_finding(&state.stamps, time, record))
            else:
                expect_backlog(&state.volume)
        state.record, state.time, state.records = record, time, state.records + 1
        beat(&state.stamps, time, self.stream_bar)
        cdef double surprise = swell(&state.volume, time, self.factor + 1, self.stream_bar)
        if surprise and state.last_masked < state.volume.loud_since:  # else an incident did it
            with gil:
                self.findings.append(self.swell_finding(surprise))
        if state.records < 64 or state.records % 64 == 0:  # each cue is a trial of its own
            state.bar_excess = log(1 + <double>state.trials / state.records)
            state.debut_credit = log(1 + state.trials / (DEBUT_TRIES * state.debuts + 1.0))
        self.bar = self.stream_bar + state.bar_excess
        return 0

    cdef object outage_finding(self, const Pulse* pulse, int64_t time, int64_t example):
        return Finding(
            kind="silent",
            record=self.state.record,
            time=time,
            example=example,
            span=None,
            before=usual_rate(pulse, &self.state.volume, self.state.records),
            now=0.0,
            by_time=True,
            first_seen=pulse.first,
            last_seen=pulse.last,
            since=pulse.last,
            onset=self.state.record,
            surprise=outage(pulse, time),
        )

    cdef object swell_finding(self, double surprise):
        return Finding(
            kind="surging",
            record=self.state.record,
            time=self.state.time,
            example=self.state.record,
            span=None,
            before=exp(self.state.volume.mean),
            now=exp(self.state.volume.loud_level),
            by_time=True,
            first_seen=self.state.stamps.first,
            last_seen=self.state.time,
            since=self.state.volume.loud_since,
            onset=self.state.record,
            surprise=surprise,
        )

    cdef int look_around(self, int64_t arrival) except -1 nogil:
        """A sweep takes time in proportion to the table, so a large table gets fewer."""
        cdef State* state = &self.state
        if state.incidents.count and state.records % REVIEW_RECORDS == 0:
            review(&state.incidents, self.table, state.record)
        if state.record - state.swept >= max(REVIEW_RECORDS, <int64_t>self.table.width // 4):
            state.swept = state.record
            sweep(self)
        elif arrival - state.swept_arrival >= SECOND:  # a slow stream should not have to wait
            state.swept_arrival = arrival
            sweep(self)
        return 0

    # One record

    cdef int take(self, const uint64_t* keys, int64_t count, uint64_t context) except -1 nogil:
        cdef State* state = &self.state
        cdef Outline* outline = self.outline
        cdef size_t i, strongest = 0
        cdef double surprise, most = 0
        cdef bint wants_example = False
        cdef Cue* cue
        outline_record(outline, keys, count, context)
        enter(self.table, outline.keys, outline.count, state.record, self.held)
        cdef Cue* risen = self.risen_cue() if state.incidents.count else NULL
        state.trials += outline.count
        state.linked += outline.own
        state.linked_lately += (outline.own - state.linked_lately) / 128
        if risen:
            state.incidents.places[risen.incident].masked += 1
            state.last_masked = state.time
        else:
            state.incidents.clock += 1 / (1 - state.incidents.absent)
        for i in range(outline.own, outline.count):
            cue = self.held[i]
            if cue.last != state.record or cue.standing == UNSEEN:
                surprise = self.count_in(cue, risen)
                if surprise > most:
                    most, strongest = surprise, i
                if cue.example < 0 and cue.usual.count >= REGULAR:
                    wants_example |= outline.places[i] < EXAMPLE_TOKENS
        if wants_example:
            keep_example(self, keys, min(count, <int64_t>EXAMPLE_TOKENS), context)
        if most >= self.bar:
            consider_rise(self, strongest, most, risen)
        return 0

    cdef inline Cue* risen_cue(self) noexcept nogil:
        """Any among the record's own. Merely to follow an incident's record is not enough."""
        cdef size_t i
        for i in range(2 * self.outline.own, self.outline.count):
            if self.held[i].standing == RISEN:
                return self.held[i]
        return NULL

    cdef inline double count_in(self, Cue* cue, const Cue* risen) noexcept nogil:
        """Add an occurrence. Returns the surprise of the cue's run, if that is worth a look."""
        cdef State* state = &self.state
        cdef double surprise = 0
        if cue.standing == KNOWN:
            if risen:
                mask(cue, risen.incident)
            elif not cue.is_masked:
                surprise = self.count_known(cue, max(1, state.incidents.clock - cue.seen_at))
        elif cue.standing == UNSEEN:
            self.introduce(cue)
        elif cue.standing == NOVEL:
            surprise = self.count_novel(cue, state.record - cue.last)
        elif cue.standing == RISEN:
            add_gap(&cue.run, state.record - cue.last)
            cue.score += LOG_SHIFT - (state.record - cue.last) * cue.drag
            cue.score = min(TOP_SCORE, max(0, cue.score))
        elif cue.standing == SILENT:  # it is back, and may stay away for longer the next time
            cue.standing, cue.usual.longest = KNOWN, 1.5 * cue.usual.longest
            drop_run(cue)
        cue.last, cue.last_time, cue.is_missed = state.record, state.time, False
        cue.seen_at, cue.active_at = state.incidents.clock, state.stamps.active
        return surprise

    cdef inline void introduce(self, Cue* cue) noexcept nogil:
        cue.onset, cue.first_time = self.state.record, self.state.time
        cue.onset_time = cue.first_time
        if cue.usual.count:  # the table had forgotten it
            cue.standing = KNOWN
        else:
            cue.standing = NOVEL
            self.state.debuts += 1
            add_gap(&cue.usual, self.state.records)

    cdef inline double count_novel(self, Cue* cue, double gap) noexcept nogil:
        add_gap(&cue.run, gap)
        if cue.run.total > cue.usual.total or cue.run.count >= LONGEST_DEBUT:
            cue.standing = KNOWN
            settle(cue)
        elif cue.run.count + 1 >= self.repeats:
            return surprise_of_debut(cue.usual.total, &cue.run) + self.state.debut_credit
        return 0

    cdef inline double count_known(self, Cue* cue, double gap) noexcept nogil:
        cdef double seconds = self.state.stamps.active - cue.active_at
        if seconds > 0:
            add_gap(&cue.seconds, seconds)
            fade(&cue.seconds, MEMORY_SECONDS)
        if not cue.run.count:
            cue.onset, cue.onset_time = cue.last, cue.last_time
        add_gap(&cue.run, gap)
        if not cue.drag:
            cue.drag = drag_of(cue)
        cue.score += LOG_SHIFT - gap * cue.drag
        if cue.score <= 0 or cue.run.count > max(LONGEST_DEBUT, 16 * cue.usual.count):
            settle(cue)
        elif cue.score >= RAISED_SCORE and is_raised(self, cue):
            return surprise_of_run(&cue.usual, &cue.run) / (1 + cue.strikes / 4.0)
        return 0


cdef inline void settle(Cue* cue) noexcept nogil:
    """The run was nothing unusual."""
    cdef int64_t before = <int64_t>cue.usual.count
    add_gaps(&cue.usual, &cue.run)
    drop_run(cue)
    if fade(&cue.usual, MEMORY):
        cue.strikes //= 2
    if before < 8 or (before ^ <int64_t>cue.usual.count) > min(255, before // 4):
        cue.drag = 0  # the count has moved on by a part worth a logarithm
