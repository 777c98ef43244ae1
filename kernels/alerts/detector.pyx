"""The tests, applied to every cue of every record.

A cue's score is a CUSUM of the evidence that its odds have grown by SHIFT. The records since the
score was last 0 are its run; once the score is back at 0 the run joins what is usual. A run that
passes the test opens an incident, which takes in the record's other raised cues. Silence is
looked for in sweeps over the table.
"""

from libc.math cimport exp, log, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from motifd.kernels.alerts.cues cimport (
    MOST_CUES, PAIR, WHOLE, WORD, Outline, outline_record, telling_span
)
from motifd.kernels.alerts.evidence cimport (
    add_gap,
    add_gaps,
    dispersion,
    fade,
    odds_ratio,
    rate,
    surprise_of_debut,
    surprise_of_run,
    surprise_of_silence,
)
from motifd.kernels.alerts.incidents cimport (
    TOP_SCORE, Incidents, drop_run, note_unrest, open_incident, review, unrest_factor
)
from motifd.kernels.alerts.pulse cimport (
    MEMORY_SECONDS, SECOND, Pulse, Volume, beat, outage, swell
)
from motifd.kernels.alerts.table cimport KNOWN, NOVEL, RISEN, SILENT, UNSEEN, WAYS, Cue, Table
from motifd.kernels.memory cimport data_of, to_array

import msgspec
import numpy as np

from motifd.kernels.alerts.model import Finding

cdef enum:
    SHIFT = 4
    MEMORY = 1 << 17  # records
    LONGEST_DEBUT = 64  # occurrences
    RAISED_SCORE = 4
    REGULAR = 12  # gaps, from which on a cue can fall silent
    SHORTEST_PRESENCE = 200  # records over which those must be spread
    SHORTEST_SILENCE = 5  # seconds, of a cue that keeps time
    MOST_EXAMPLES = 2048
    EXAMPLE_TOKENS = 64
    REVIEW_RECORDS = 16

cdef double LOG_SHIFT = log(SHIFT)
cdef double LEAST_RISE = 1.25  # of a share: near 1, odds can soar with nothing to tell


ctypedef struct State:
    Incidents incidents
    Pulse stamps
    Pulse arrivals
    Volume volume
    int64_t records
    int64_t trials  # the cues of all those records
    double bar_excess  # the log of the trials for each record
    int64_t record  # the present one
    int64_t time  # its stamp
    int64_t swept  # the record of the last sweep
    int64_t swept_arrival
    int64_t examples
    int64_t pruned  # the record at which unused examples were last let go
    int64_t last_masked  # the time of the last record that was put down to an incident


cdef class Detector:
    cdef State state
    cdef Table table
    cdef dict _examples  # record -> its context and first keys, as bytes
    cdef list fresh_examples
    cdef list findings
    cdef double bar  # the surprise that a cue needs
    cdef double stream_bar
    cdef double factor
    cdef double repeats
    cdef Outline* outline  # of the present record
    cdef Cue** held  # its cues

    def __init__(self, snapshot=None):
        self.table, self._examples = Table(), {}
        if snapshot:
            if len(snapshot["state"]) != sizeof(State):
                raise ValueError("the saved state has another layout")
            memcpy(&self.state, data_of(snapshot["state"], 1), sizeof(State))
            self.table.restore(snapshot)
            self._examples = msgspec.msgpack.decode(snapshot["examples"].data)

    def save(self):
        examples = np.frombuffer(msgspec.msgpack.encode(self._examples), np.uint8)
        state = to_array(&self.state, sizeof(State), "uint8")
        return self.table.save() | {"state": state, "examples": examples}

    @property
    def nbytes(self):
        return self.table.size() + 4 * EXAMPLE_TOKENS * self.state.examples

    @property
    def examples(self):
        return list(self._examples)

    @property
    def last_arrival(self):
        return self.state.arrivals.last

    def quiet(self, int64_t wall_time, standard):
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
        if has_own_time and outage(&state.stamps, time) >= self.stream_bar:
            with gil:
                self.findings.append(self.outage_finding(&state.stamps, time, record))
        state.record, state.time, state.records = record, time, state.records + 1
        beat(&state.stamps, time, self.stream_bar)
        cdef double surprise = swell(&state.volume, time, self.factor + 1, self.stream_bar)
        if surprise and not self.is_rising():
            with gil:
                self.findings.append(Finding(
                    "surging", record, time, record, None,
                    exp(state.volume.mean), exp(state.volume.loud_level), True,
                    state.stamps.first, time, state.volume.loud_since, record, surprise,
                ))
        if state.records < 64 or state.records % 64 == 0:  # each cue is a trial of its own
            state.bar_excess = log(1 + <double>state.trials / state.records)
        self.bar = self.stream_bar + state.bar_excess
        return 0

    cdef bint is_rising(self) noexcept nogil:
        """Whether an incident may account for the stream's volume."""
        return self.state.incidents.count and self.state.last_masked >= self.state.volume.loud_since

    cdef object outage_finding(self, const Pulse* pulse, int64_t time, int64_t example):
        return Finding(
            "silent", self.state.record, time, example, None,
            self.state.records / pulse.active, 0.0, True,
            pulse.first, pulse.last, pulse.last, self.state.record, outage(pulse, time),
        )

    cdef int look_around(self, int64_t arrival) except -1 nogil:
        """A sweep takes time in proportion to the table, so a large table gets fewer."""
        cdef State* state = &self.state
        if state.incidents.count and state.records % REVIEW_RECORDS == 0:
            review(&state.incidents, self.table, state.record)
        if state.record - state.swept >= max(REVIEW_RECORDS, <int64_t>self.table.width // 4):
            state.swept = state.record
            self.sweep()
        elif arrival - state.swept_arrival >= SECOND:  # a slow stream should not have to wait
            state.swept_arrival = arrival
            self.sweep()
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
        cdef Cue* risen = self.enter_cues()
        state.trials += outline.count
        if risen:
            state.incidents.places[risen.incident].masked += 1
            state.last_masked = state.time
        else:
            state.incidents.clock += 1 / (1 - state.incidents.absent)
        for i in range(outline.own, outline.count):
            cue = self.held[i]
            if cue.last != state.record or cue.standing == UNSEEN:
                surprise = self.count_in(cue, risen != NULL or self.follows_risen(i))
                if surprise > most:
                    most, strongest = surprise, i
                if cue.example < 0 and cue.usual.count >= REGULAR:
                    wants_example |= outline.places[i] < EXAMPLE_TOKENS
        if wants_example:
            self.keep_example(keys, min(count, EXAMPLE_TOKENS), context)
        if most >= self.bar:
            self.consider_rise(strongest, most, risen)
        return 0

    cdef Cue* enter_cues(self) except? NULL nogil:
        """Fill `held`. Returns a cue of the record's own that has risen, if there is one."""
        cdef size_t i = 0
        while i < self.outline.count:
            if self.table.enter(self.outline.keys[i], self.state.record, &self.held[i]):
                i += 1
            else:
                i = 0
        for i in range(self.outline.own, self.outline.count if self.state.incidents.count else 0):
            if self.held[i].standing == RISEN:
                return self.held[i]
        return NULL

    cdef inline bint follows_risen(self, size_t i) noexcept nogil:
        return i == 1 and self.outline.own and self.held[0].standing == RISEN

    cdef inline double count_in(self, Cue* cue, bint is_masked) noexcept nogil:
        """Add an occurrence. Returns the surprise of the cue's run, if that is worth a look."""
        cdef State* state = &self.state
        cdef double surprise = 0, gap = max(1, state.incidents.clock - cue.seen_at)
        if cue.standing == UNSEEN:
            self.introduce(cue)
        elif cue.standing == RISEN:
            gap = state.record - cue.last
            add_gap(&cue.run, gap)
            cue.score = min(TOP_SCORE, max(0, cue.score + LOG_SHIFT - gap * cue.drag))
        elif cue.standing == NOVEL:
            surprise = self.count_novel(cue, gap if not is_masked else state.record - cue.last)
        elif cue.standing == SILENT:  # it is back, and may stay away for longer the next time
            cue.standing, cue.usual.longest = KNOWN, 1.5 * cue.usual.longest
            drop_run(cue)
        elif is_masked:
            cue.is_masked = True
        else:
            surprise = self.count_known(cue, gap)
        cue.last, cue.last_time, cue.is_missed = state.record, state.time, False
        cue.seen_at, cue.active_at = state.incidents.clock, state.stamps.active
        return surprise

    cdef inline void introduce(self, Cue* cue) noexcept nogil:
        cue.onset, cue.first_time = self.state.record, self.state.time
        cue.onset_time = cue.first_time
        if cue.usual.count:
            cue.standing, cue.drag = KNOWN, drag_of(cue)
        else:
            cue.standing = NOVEL
            add_gap(&cue.usual, self.state.records)

    cdef inline double count_novel(self, Cue* cue, double gap) noexcept nogil:
        add_gap(&cue.run, gap)
        if cue.run.total > cue.usual.total or cue.run.count >= LONGEST_DEBUT:
            cue.standing = KNOWN
            settle(cue)
        elif cue.run.count + 1 >= self.repeats:
            return surprise_of_debut(cue.usual.total, &cue.run)
        return 0

    cdef inline double count_known(self, Cue* cue, double gap) noexcept nogil:
        cdef double seconds = self.state.stamps.active - cue.active_at
        if seconds > 0:
            add_gap(&cue.seconds, seconds)
            fade(&cue.seconds, MEMORY_SECONDS)
        if not cue.run.count:
            cue.onset, cue.onset_time = cue.last, cue.last_time
        add_gap(&cue.run, gap)
        cue.score += LOG_SHIFT - gap * cue.drag
        if cue.score <= 0 or cue.run.count > max(LONGEST_DEBUT, 16 * cue.usual.count):
            settle(cue)
        elif cue.score >= RAISED_SCORE and self.is_raised(cue):
            return surprise_of_run(&cue.usual, &cue.run) / (1 + cue.strikes / 4.0)
        return 0

    cdef bint is_raised(self, const Cue* cue) noexcept nogil:
        if cue.standing == NOVEL:
            return cue.run.total < cue.usual.total
        if cue.standing != KNOWN or cue.score < RAISED_SCORE or cue.run.count < self.repeats:
            return False
        cdef double seconds = <double>(self.state.time - cue.onset_time) / SECOND
        if self.keeps_time(cue) and cue.run.count < 2 * seconds * rate(&cue.seconds):
            return False  # it is the rest that has slowed down
        return (
            odds_ratio(&cue.usual, &cue.run) >= self.factor
            and rate(&cue.run) >= LEAST_RISE * rate(&cue.usual)
        )

    cdef inline bint keeps_time(self, const Cue* cue) noexcept nogil:
        """Whether it comes by a timer of its own, not merely whenever records do."""
        return (
            cue.seconds.count >= REGULAR
            and dispersion(&cue.seconds) < 0.1
            and 1.5 * rate(&cue.seconds) < rate(&self.state.stamps.gaps)
        )

    # Rises

    cdef int consider_rise(self, size_t strongest, double surprise, Cue* risen) except -1 nogil:
        cdef State* state = &self.state
        cdef Cue* cue = self.held[strongest]
        cdef uint8_t involved[MOST_CUES]
        cdef size_t i, place
        if cue.standing == KNOWN and not cue.is_noted:
            self.sweep()  # a share also rises when something else has stopped
            if not self.is_raised(cue):
                return 0
        cdef size_t leader = self.gather(strongest, involved)
        if self.follows_risen(strongest) and risen == NULL:
            risen = self.held[0]
        if risen and self.is_variant(involved):
            place = risen.incident
        elif cue.is_kin and state.incidents.places[cue.incident].key:
            place = cue.incident
        else:
            if not cue.is_noted:
                note_unrest(&state.incidents, state.record)
            for i in range(self.outline.count):
                if involved[i] or self.held[i].score > 0:
                    self.held[i].is_noted = True
            if surprise < self.bar * unrest_factor(&state.incidents, state.record):
                return 0
            place = self.open_rise(leader, involved, surprise)
        for i in range(self.outline.count):
            cue = self.held[i]
            if involved[i]:
                cue.standing, cue.incident, cue.score = RISEN, place, TOP_SCORE
                cue.drag = drag_of(cue)
            elif cue.standing == KNOWN and cue.score > 0:
                cue.is_kin, cue.incident = True, place
        return 0

    cdef size_t gather(self, size_t strongest, uint8_t* involved) noexcept nogil:
        """Mark the cues that rose with the strongest. Returns the one that best stands for all."""
        cdef const Cue* first = self.held[strongest]
        cdef const Cue* cue
        cdef size_t i, leader = strongest
        for i in range(self.outline.count):
            cue = self.held[i]
            involved[i] = 2 * cue.run.count >= first.run.count and self.is_raised(cue)
            if involved[i] and self.outline.roles[i] == WORD and self.is_beside_context(leader):
                leader = i
        involved[strongest] = True
        return leader

    cdef inline bint is_beside_context(self, size_t i) noexcept nogil:
        return i == 1 and self.outline.own

    cdef bint is_variant(self, const uint8_t* involved) noexcept nogil:
        """Whether the record is an open incident's message again, but for a name or two."""
        cdef size_t i, told = 0, untold = 0
        for i in range(self.outline.count):
            if self.held[i].standing == RISEN:
                told += 1
            elif involved[i] and self.outline.roles[i] != WHOLE:
                untold += self.outline.roles[i] != PAIR or (
                    self.held[i - 1].standing != RISEN and self.held[i + 1].standing != RISEN
                )
        return untold <= max(1, told // 4)

    cdef int64_t open_rise(
        self, size_t leader, const uint8_t* involved, double surprise
    ) except -1 nogil:
        cdef State* state = &self.state
        cdef const Cue* cue = self.held[leader]
        cdef bint is_new = cue.standing == NOVEL
        cdef double share = 0
        cdef size_t i
        for i in range(self.outline.count):
            if involved[i] and self.held[i].standing == KNOWN:
                share = max(share, rate(&self.held[i].usual))
        with gil:
            self.findings.append(Finding(
                "new" if is_new else "surging", state.record, state.time, state.record,
                telling_span(self.outline, involved),
                0.0 if is_new else rate(&cue.usual), rate(&cue.run), False,
                cue.first_time, state.time, cue.onset_time, cue.onset, surprise,
            ))
        return open_incident(
            &state.incidents, self.table, self.outline.keys[leader],
            NOVEL if is_new else KNOWN, share, state.record,
        )

    # Silence

    cdef int keep_example(
        self, const uint64_t* keys, int64_t count, uint64_t context
    ) except -1 nogil:
        """By the time a cue is found silent, its records may have left the window."""
        cdef State* state = &self.state
        cdef size_t i
        if state.examples >= MOST_EXAMPLES and state.record - state.pruned > 8 * MOST_EXAMPLES:
            with gil:
                self.prune_examples()
        if state.examples >= MOST_EXAMPLES:
            return 0
        for i in range(self.outline.own, self.outline.count):
            if self.held[i].example < 0 and self.outline.places[i] < count:
                if 2 * self.held[i].usual.count >= REGULAR:
                    self.held[i].example = state.record
        state.examples += 1
        with gil:
            self._examples[state.record] = (<char*>&context)[:8] + (<char*>keys)[:8 * count]
            self.fresh_examples.append(state.record)
        return 0

    cdef int prune_examples(self) except -1:
        cdef size_t i
        cdef set used = set()
        for i in range(self.table.width * WAYS):
            if self.table.cues[i].standing == KNOWN:
                used.add(self.table.cues[i].example)
            else:
                self.table.cues[i].example = -1
        self._examples = {record: keys for record, keys in self._examples.items() if record in used}
        self.state.examples, self.state.pruned = len(self._examples), self.state.record
        return 0

    cdef int sweep(self) except -1 nogil:
        """Take the overdue cues one by one, the most surprising first."""
        cdef size_t i, strongest
        cdef double surprise, most = self.bar
        while most >= self.bar:
            most, strongest = 0, 0
            for i in range(self.table.width * WAYS):
                if self.table.cues[i].standing == KNOWN and self.table.cues[i].example >= 0:
                    surprise = self.silence_of(&self.table.cues[i])
                    if surprise >= max(most, self.bar):
                        if self.is_worth_telling(&self.table.cues[i], surprise):
                            most, strongest = surprise, i
            if most:
                with gil:
                    self.consider_silence(strongest, most)
        return 0

    cdef inline bint is_worth_telling(self, const Cue* cue, double surprise) noexcept nogil:
        cdef double factor = unrest_factor(&self.state.incidents, self.state.record)
        return not cue.is_missed or surprise >= self.bar * factor

    cdef inline double silence_of(self, const Cue* cue) noexcept nogil:
        cdef double gap = self.state.incidents.clock - cue.seen_at
        cdef double seconds = self.state.stamps.active - cue.active_at
        if self.keeps_time(cue):  # then a rush of other records proves nothing
            seconds -= self.state.stamps.gaps.longest
            if seconds >= SHORTEST_SILENCE:
                return surprise_of_silence(&cue.seconds, seconds)
            if seconds * rate(&cue.seconds) < 2:
                return 0
        if cue.usual.count < REGULAR or cue.usual.total < SHORTEST_PRESENCE:
            return 0
        return surprise_of_silence(&cue.usual, gap) if gap >= 2 * self.bar else 0

    cdef int consider_silence(self, size_t slot, double surprise) except -1:
        cdef State* state = &self.state
        cdef Cue* cue = &self.table.cues[slot]
        cdef const Cue* narrowest = cue
        cdef Cue* other
        cdef size_t i
        cdef bint is_told = self.goes_with_silent(cue)
        if not (is_told or cue.is_missed):
            note_unrest(&state.incidents, state.record)
        cdef double factor = unrest_factor(&state.incidents, state.record)
        cdef bint is_enough = is_told or self.keeps_time(cue) or surprise >= self.bar * factor
        for i in range(self.table.width * WAYS):  # those that were last seen in the same record
            other = &self.table.cues[i]
            if other.standing == KNOWN and other.last == cue.last:
                other.is_missed = True
                if is_enough:
                    other.standing, other.onset = SILENT, state.record
                if other.example >= 0 and (
                    rate(&cue.usual) / 2 < rate(&other.usual) < rate(&narrowest.usual)
                ):
                    narrowest = other
        if is_enough and not is_told:
            self.findings.append(self.silence_finding(cue, narrowest.example, surprise))
            open_incident(
                &state.incidents, self.table, self.table.buckets[slot // WAYS].keys[slot % WAYS],
                SILENT, rate(&cue.usual), state.record,
            )
        return 0

    cdef bint goes_with_silent(self, const Cue* cue) except -1:
        """Whether a part of its example was found silent, and it has not been seen since."""
        cdef Outline outline
        cdef const Cue* other
        cdef size_t i
        self.outline_example(&outline, cue.example)
        for i in range(outline.count):
            other = self.table.find(outline.keys[i])
            if other and other.standing == SILENT and other.onset >= cue.last:
                return True
        return False

    cdef object silence_finding(self, const Cue* cue, int64_t example, double surprise):
        cdef Outline outline
        cdef uint8_t involved[MOST_CUES]
        cdef const Cue* other
        cdef size_t i
        self.outline_example(&outline, example)
        for i in range(outline.count):
            other = self.table.find(outline.keys[i])
            involved[i] = other != NULL and other.standing == SILENT
        cdef bint by_time = self.keeps_time(cue)
        return Finding(
            "silent", self.state.record, self.state.time, example, telling_span(&outline, involved),
            rate(&cue.seconds if by_time else &cue.usual), 0.0, by_time,
            cue.first_time, cue.last_time, cue.last_time, cue.last, surprise,
        )

    cdef int outline_example(self, Outline* outline, int64_t record) except -1:
        keys = np.frombuffer(self._examples[record], np.uint64).copy()
        cdef const uint64_t* context = <uint64_t*>data_of(keys, 8)
        outline_record(outline, context + 1, len(keys) - 1, context[0])
        return 0


cdef inline float drag_of(const Cue* cue) noexcept nogil:
    """From the high end of the shares that the usual gaps allow."""
    cdef double share = (cue.usual.count + sqrt(cue.usual.count) + 1) / cue.usual.total
    return log(1 + (SHIFT - 1) * min(1, share)) + 1e-6


cdef inline void settle(Cue* cue) noexcept nogil:
    """The run was nothing unusual."""
    cdef int64_t before = <int64_t>cue.usual.count
    add_gaps(&cue.usual, &cue.run)
    drop_run(cue)
    if fade(&cue.usual, MEMORY):
        cue.strikes //= 2
    if before < 32 or before // 32 != <int64_t>cue.usual.count // 32:
        cue.drag = drag_of(cue)
